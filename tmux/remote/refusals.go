package remote

import (
	"context"
	"time"

	"loop/spec"
)

// proxied is a placement whose network is a proxy.
type proxied interface {
	Allow() error // tells the proxy its list
	Refused() []string
}

const refusalsEvery = 2 * time.Second

func (p *place) reportRefusals(ctx context.Context, proxy proxied) {
	for reported := 0; ; {
		for all, record := proxy.Refused(), p.hosts.settings.Load().Refused; record != nil && reported < len(all); reported++ {
			if record(ctx, p.item, all[reported]) != nil {
				break
			}
		}
		if spec.Sleep(ctx, refusalsEvery) != nil {
			return
		}
	}
}
