package remote

import (
	"context"
	"fmt"

	"loop/spec"
	"loop/spec/host"
)

// route calls do with the host of an item, or of one of its launches. A launch that
// a restored ledger lacks can be somewhere else than that ledger would put it.
func route[T any](ctx context.Context, h *Hosts, item spec.Ref, nonce string, do func(itemHost) (T, error)) (T, error) {
	p, err := h.assignedPlace(ctx, item)
	if err != nil {
		return *new(T), fmt.Errorf("%w: %w", host.ErrNoAnswer, err)
	}
	for _, other := range h.placesOf(item) {
		if other != p && other.hasLaunch(nonce) {
			return do(other)
		}
	}
	if local := h.settings.Load().Local; p == nil || h.isLocalStray(item, nonce) {
		return do(local)
	}
	return do(p)
}

func (h *Hosts) routeNoResult(ctx context.Context, item spec.Ref, nonce string, do func(itemHost) error) error {
	_, err := route(ctx, h, item, nonce, func(to itemHost) (struct{}, error) { return struct{}{}, do(to) })
	return err
}

func (h *Hosts) Prepare(ctx context.Context, plan spec.CheckoutPlan) (host.Workspace, error) {
	return route(ctx, h, plan.Item, "", func(to itemHost) (host.Workspace, error) { return to.Prepare(ctx, plan) })
}

func (h *Hosts) Save(ctx context.Context, item spec.Ref) error {
	return h.routeNoResult(ctx, item, "", func(to itemHost) error { return to.Save(ctx, item) })
}

func (h *Hosts) Remove(ctx context.Context, item spec.Ref, force bool) error {
	return h.routeNoResult(ctx, item, "", func(to itemHost) error { return to.Remove(ctx, item, force) })
}

func (h *Hosts) Find(ctx context.Context, id host.LaunchID) (*host.Started, error) {
	return route(ctx, h, id.Item, "", func(to itemHost) (*host.Started, error) { return to.Find(ctx, id) })
}

func (h *Hosts) Launch(ctx context.Context, id host.LaunchID, in host.Workspace, how host.LaunchSpec) (*host.Started, error) {
	return route(ctx, h, id.Item, "", func(to itemHost) (*host.Started, error) { return to.Launch(ctx, id, in, how) })
}

func (h *Hosts) Run(ctx context.Context, script host.Script) (host.Result, error) {
	return route(ctx, h, script.Item, "", func(to itemHost) (host.Result, error) { return to.Run(ctx, script) })
}

func (h *Hosts) Look(ctx context.Context, a host.Agent) (host.Observation, error) {
	return route(ctx, h, a.Item, a.Nonce, func(to itemHost) (host.Observation, error) { return to.Look(ctx, a) })
}

func (h *Hosts) Deliver(ctx context.Context, a host.Agent) (host.Observation, error) {
	return route(ctx, h, a.Item, a.Nonce, func(to itemHost) (host.Observation, error) { return to.Deliver(ctx, a) })
}

func (h *Hosts) Answer(ctx context.Context, a host.Agent, answer host.Answer) error {
	return h.routeNoResult(ctx, a.Item, a.Nonce, func(to itemHost) error { return to.Answer(ctx, a, answer) })
}

func (h *Hosts) Interrupt(ctx context.Context, a host.Agent) (host.Observation, error) {
	return route(ctx, h, a.Item, a.Nonce, func(to itemHost) (host.Observation, error) { return to.Interrupt(ctx, a) })
}

func (h *Hosts) End(ctx context.Context, a host.Agent) (host.Observation, error) {
	return route(ctx, h, a.Item, a.Nonce, func(to itemHost) (host.Observation, error) { return to.End(ctx, a) })
}

func (h *Hosts) Release(ctx context.Context, a host.Agent) error {
	return h.routeNoResult(ctx, a.Item, a.Nonce, func(to itemHost) error { return to.Release(ctx, a) })
}

// RunningFor is Running for one item. Only the failure of that item's own host is an error.
func (h *Hosts) RunningFor(ctx context.Context, item spec.Ref) ([]host.Found, error) {
	own, err := h.assignedPlace(ctx, item)
	if err != nil {
		return nil, err
	}
	running, err := h.runningLocally(ctx)
	if own != nil {
		var there []host.Found
		there, err = own.Running(ctx)
		running = append(running, there...)
	}
	for _, p := range h.placesOf(item) {
		if listing := p.listing(); p != own && listing != nil {
			running = append(running, listing.Running...)
		}
	}
	return running, err
}

// itemHost is the part of a Host that concerns one item.
type itemHost interface {
	host.Logs
	Prepare(context.Context, spec.CheckoutPlan) (host.Workspace, error)
	Save(context.Context, spec.Ref) error
	Remove(ctx context.Context, item spec.Ref, force bool) error
	Find(context.Context, host.LaunchID) (*host.Started, error)
	Launch(context.Context, host.LaunchID, host.Workspace, host.LaunchSpec) (*host.Started, error)
	Run(context.Context, host.Script) (host.Result, error)
	Running(context.Context) ([]host.Found, error)
	Look(context.Context, host.Agent) (host.Observation, error)
	Deliver(context.Context, host.Agent) (host.Observation, error)
	Answer(context.Context, host.Agent, host.Answer) error
	Interrupt(context.Context, host.Agent) (host.Observation, error)
	End(context.Context, host.Agent) (host.Observation, error)
	Release(context.Context, host.Agent) error
}
