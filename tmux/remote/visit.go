package remote

import (
	"context"
	"encoding/json"
	"io"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux/remote/wire"
)

// Keys is input for an attached terminal, or its new size.
type Keys = wire.Keys

// visit makes a link beside the daemon's, which need not be running.
func (o *Options) visit(ctx context.Context, name string, id host.LaunchID) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, dialWait)
	defer cancel()
	kind, _, err := o.placement(ctx, name, id.Item, Assignment{}, readRecord(placeDir(o.Config, name, id.Item)).address)
	if err != nil {
		return nil, &unreached{name, err}
	}
	l, err := open(ctx, kind, wire.Visit)
	if err != nil {
		return nil, &unreached{name, err}
	}
	return l, nil
}

// Screen returns the text of a launch's terminal on the named host, with its history. It is not masked.
func (o *Options) Screen(ctx context.Context, name string, id host.LaunchID) (string, error) {
	l, err := o.visit(ctx, name, id)
	if err != nil {
		return "", err
	}
	defer l.session.Close()
	text, err := timeLimited(wire.Scrollback)(ctx, l.client, id)
	return boundScrollback(text), err
}

// Attach shows a launch's terminal on screen until it is left. start has the terminal's kind and size.
func (o *Options) Attach(ctx context.Context, name string, id host.LaunchID, start Keys, keys <-chan Keys, screen io.Writer) error {
	l, err := o.visit(ctx, name, id)
	if err != nil {
		return err
	}
	defer l.session.Close()
	body, input := io.Pipe()
	defer body.Close()
	go func() {
		defer input.Close()
		start.Nonce = id.Nonce
		for next, more := start, true; more && json.NewEncoder(input).Encode(next) == nil; {
			select {
			case next, more = <-keys:
			case <-l.session.CloseChan():
				return
			}
		}
	}()
	output, err := l.client.Post(ctx, wire.AttachPath, body)
	if err != nil {
		return err
	}
	defer output.Close()
	_, err = io.Copy(screen, output)
	return err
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
	log, err := timeLimited(wire.Log)(ctx, l.client, t)
	return boundLog(log, t), err
}
