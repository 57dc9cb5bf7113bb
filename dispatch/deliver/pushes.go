package deliver

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"loop/spec"
)

const (
	// pushesEvery is how often branches are looked at when polling is off.
	pushesEvery = 30 * time.Second
	// pushesGap keeps a burst of news about pull requests from becoming a burst of git commands.
	pushesGap = time.Second
)

// watchPushes reports what others push to the branches of living agents, until ctx
// ends. It looks at intervals, and when woken because a pull request may have a new head.
func (ws *Workers) watchPushes(ctx context.Context, wake <-chan struct{}) {
	seen := map[spec.Ref]string{}
	for {
		every := max(pushesGap, cmp.Or(ws.settings.Load().Config.Poll.Interval.Duration, pushesEvery))
		select {
		case <-ctx.Done():
			return
		case <-time.After(every):
		case <-wake:
			_ = spec.Sleep(ctx, pushesGap) // the next round sees that ctx has ended
		}
		seen = ws.settings.Load().reportPushes(ctx, seen)
	}
}

// reportPushes takes and returns the commit at which each item's branch was last seen.
func (s *settings) reportPushes(ctx context.Context, before map[spec.Ref]string) map[spec.Ref]string {
	seen := map[spec.Ref]string{}
	for _, it := range s.Ledger.OpenItems() {
		if it.Active() && it.Session.Live() {
			seen[it.Ref] = before[it.Ref]
		}
	}
	pushes, err := s.Host.Pushes(ctx, seen)
	if err != nil {
		s.Log.Debug("cannot look for pushes", "error", err)
	}
	for _, push := range pushes {
		if push.ByOthers {
			_, err := s.Ledger.Submit(ctx, spec.Event{
				Source: spec.SourceLoop, Kind: spec.BranchPushed, Item: push.Item,
				Key:  fmt.Sprintf("pushed:%s:%s", push.Item, push.Commit), // a restart sees it again
				Data: spec.Data{Session: &spec.SessionReport{Head: push.Commit}},
			})
			if err != nil {
				continue
			}
		}
		seen[push.Item] = push.Commit
	}
	return seen
}
