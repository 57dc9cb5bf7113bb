package remote

import (
	"context"
	"errors"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux/remote/wire"
)

func (h *Hosts) Log(ctx context.Context, t host.Transcript) (spec.Log, error) {
	return on(ctx, h, t.Item, "", func(to itemHost) (spec.Log, error) { return to.Log(ctx, t) })
}

func (h *Hosts) Screen(ctx context.Context, id host.LaunchID) (string, error) {
	return on(ctx, h, id.Item, id.Nonce, func(to itemHost) (string, error) { return to.Screen(ctx, id) })
}

// Log brings up a place that is down, since only its files have the transcript. It makes none that was erased.
func (p *place) Log(ctx context.Context, t host.Transcript) (spec.Log, error) {
	if p.isNew() {
		return spec.Log{}, nil
	}
	log, err := with(ctx, p, func(l *link) (spec.Log, error) { return brief(wire.Log)(ctx, l.client, t) })
	if errors.Is(err, wire.ErrAbsent) {
		return spec.Log{}, nil
	}
	return boundLog(log, t), err
}

// Screen brings no place up: what an ended agent showed has been copied to the daemon's machine.
func (p *place) Screen(ctx context.Context, id host.LaunchID) (string, error) {
	if p.isNew() || p.isVacant() {
		return p.hosts.settings.Load().Local.Screen(ctx, id)
	}
	text, err := with(ctx, p, func(l *link) (string, error) { return brief(wire.Scrollback)(ctx, l.client, id) })
	return boundScrollback(text), err
}

// Visitor reads from the named host with no daemon. The item's place has to be up.
type Visitor struct {
	Options
	Host string
}

func (v *Visitor) Screen(ctx context.Context, id host.LaunchID) (string, error) {
	return v.Options.Screen(ctx, v.Host, id)
}

func (v *Visitor) Log(ctx context.Context, t host.Transcript) (spec.Log, error) {
	l, err := v.visit(ctx, v.Host, host.LaunchID{Item: t.Item})
	if err != nil {
		return spec.Log{}, err
	}
	defer l.session.Close()
	log, err := brief(wire.Log)(ctx, l.client, t)
	return boundLog(log, t), err
}

func boundLog(log spec.Log, asked host.Transcript) spec.Log {
	bounded := spec.Log{Next: spec.LogPosition{Transcript: asked.Path, Offset: boundCount(log.Next.Offset)}}
	bounded.More = log.More && bounded.Next.Offset != asked.Offset
	for _, line := range first(log.Lines, host.MaxLogLines) {
		line.ID, line.Tool, line.Text = boundLine(line.ID), boundLine(line.Tool), clip(line.Text, host.MaxLogText)
		line.Kind = known(line.Kind, spec.LogPrompt, spec.LogSaid, spec.LogRan)
		bounded.Lines = append(bounded.Lines, line)
	}
	return bounded
}
