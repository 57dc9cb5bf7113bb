package daemon

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"loop/dispatch"
	"loop/dispatch/deliver"
	"loop/spec"
	"loop/tmux/remote"
)

// configureHosts puts a configuration's hosts into effect.
func (d *daemon) configureHosts(s *services) {
	d.hosts.Configure(remote.Options{
		Config: s.config, Boundary: s.boundary, Local: s.host, Workspaces: s.workspaces, Executable: s.executable,
		Assigned: d.assignment, Nudge: d.workers.Nudge, Refused: d.recordRefusal, Log: d.Log,
	})
}

// assignment is what the ledger recorded when the item started, so that a reload moves no item.
func (d *daemon) assignment(ctx context.Context, item spec.Ref) (remote.Assignment, error) {
	it, err := d.engine.Item(ctx, item)
	if err != nil {
		return remote.Assignment{}, err
	}
	return remote.Assignment{Settings: it.Settings, Plan: dispatch.PlanCheckout(d.engine.Global(), it, spec.Ticket{}), Pulls: it.Pulls}, nil
}

func (d *daemon) recordRefusal(ctx context.Context, item spec.Ref, address string) error {
	_, err := d.engine.Submit(ctx, spec.Event{
		Source: spec.SourceLoop, Kind: spec.NetworkRefused, Item: item,
		Key:  fmt.Sprintf("refused:%s:%s", item, address), // a new link reports every refusal again, so the key drops repeats
		Data: spec.Data{Session: &spec.SessionReport{Error: address}},
	})
	return err
}

// stale returns the sessions that have drifted, on every host.
func (d *daemon) stale(ctx context.Context) ([]spec.Drift, error) {
	stale, err := d.current.Load().host.Stale(ctx)
	stale = append(stale, d.hosts.Stale(ctx)...)
	slices.SortFunc(stale, func(a, b spec.Drift) int { return cmp.Compare(a.Item, b.Item) })
	return stale, err
}

// readLog returns what an item's agent has said and run, on whichever host, with the secrets masked.
func (d *daemon) readLog(ctx context.Context, it *spec.Item, after spec.LogPosition, screen bool) (spec.Log, error) {
	return deliver.LogReader{Host: &d.hosts, Redact: d.current.Load().boundary.Redact}.Read(ctx, it, after, screen)
}
