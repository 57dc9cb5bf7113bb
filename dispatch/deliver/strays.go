package deliver

import (
	"context"
	"slices"

	"loop/spec"
	"loop/spec/host"
)

// A stray is a running agent that the ledger does not have, because it was restored from before the launch.

func isOwn(it *spec.Item, agent host.Found) bool {
	return it.Session.HoldsSlot() && LaunchID(it).Nonce == agent.ID.Nonce
}

// findStrays hands each stray to its item's worker.
func (ws *Workers) findStrays(ctx context.Context) {
	s := ws.settings.Load()
	running, err := s.Host.Running(ctx)
	ws.straysUnknown.Store(err != nil)
	for _, agent := range running {
		if it, err := s.Ledger.Item(ctx, agent.ID.Item); err == nil && isOwn(it, agent) {
			continue
		}
		ws.mu.Lock()
		ws.worker(agent.ID.Item).strayDue.Store(true)
		ws.mu.Unlock()
		ws.Nudge(agent.ID.Item)
	}
}

// reportStray reports one of the item's strays, if it has any, and ends it unless the ledger adopts it.
func (w *worker) reportStray(ctx context.Context, it *spec.Item) (found bool, _ error) {
	running, err := w.RunningFor(ctx, w.ref)
	if err != nil {
		return false, err
	}
	i := slices.IndexFunc(running, func(agent host.Found) bool { return agent.ID.Item == w.ref && !isOwn(it, agent) })
	w.strayDue.Store(i >= 0)
	if i < 0 {
		return false, nil
	}
	id, started := running[i].ID, running[i].Started
	beside := slices.ContainsFunc(running, func(agent host.Found) bool { return isOwn(it, agent) })
	err = w.report(ctx, w.event(spec.SessionFound, spec.SessionReport{
		Process: started.Process, Resumed: started.Resumed, Checkout: started.Checkout,
		Adopted: spec.Adoption{Nonce: id.Nonce, Seq: id.Seq, Prompted: running[i].Prompted, Host: running[i].Host, Beside: beside},
	}))
	if err == nil {
		it, err = w.Ledger.Item(ctx, w.ref)
	}
	if err == nil && !isOwn(it, running[i]) {
		_, err = w.Host.End(ctx, host.Agent{LaunchID: id, Pane: started.Pane, Profile: started.Profile})
	}
	if err == nil {
		w.wake.Send() // there may be another
	}
	return true, err
}
