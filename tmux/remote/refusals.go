package remote

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"loop/spec"
	"loop/spec/config"
)

// proxied is a placement whose network is a proxy.
type proxied interface {
	Refused() []string
}

// updateProxy gives a sandbox's proxy its list. That needs no link, so an agent cannot keep an old list by silencing its host.
func (p *place) updateProxy() {
	if s := p.hosts.settings.Load(); s.Config.AllHosts()[p.name].Kind == config.HostSandbox {
		if err := s.sandbox(p.name, p.item, *p.assignment.Load()).Allow(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.Log.Warn("a sandbox keeps its earlier allowHosts", "item", p.item, "error", err)
		}
	}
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
