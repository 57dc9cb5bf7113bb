package remote

import (
	"context"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux/remote/wire"
)

func (h *Hosts) Log(ctx context.Context, t host.Transcript) (spec.Log, error) {
	return route(ctx, h, t.Item, "", func(to itemHost) (spec.Log, error) { return to.Log(ctx, t) })
}

func (h *Hosts) Screen(ctx context.Context, id host.LaunchID) (string, error) {
	return route(ctx, h, id.Item, id.Nonce, func(to itemHost) (string, error) { return to.Screen(ctx, id) })
}

// Log brings up a place that is down, since only its files have the transcript. It makes none that was erased.
func (p *place) Log(ctx context.Context, t host.Transcript) (spec.Log, error) {
	if p.isNew() {
		return spec.Log{}, nil
	}
	log, err := withLink(ctx, p, func(l *link) (spec.Log, error) { return timeLimited(wire.Log)(ctx, l.client, t) })
	return boundLog(log, t), err
}

// Screen brings no place up: what an ended agent showed has been copied to the daemon's machine.
func (p *place) Screen(ctx context.Context, id host.LaunchID) (string, error) {
	if p.isNew() || p.isVacant() {
		return p.hosts.settings.Load().Local.Screen(ctx, id)
	}
	text, err := withLink(ctx, p, func(l *link) (string, error) { return timeLimited(wire.Scrollback)(ctx, l.client, id) })
	return boundScrollback(text), err
}
