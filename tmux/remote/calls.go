package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"loop/spec"
	"loop/spec/host"
	localhost "loop/tmux/host"
	"loop/tmux/remote/wire"
)

const (
	// prepareWait is above the limits of the git commands that make a checkout.
	prepareWait = 90 * time.Minute
	// diskWait is for saving or removing a very large one.
	diskWait = 20 * time.Minute
)

func (p *place) Prepare(ctx context.Context, plan spec.CheckoutPlan) (host.Workspace, error) {
	if plan.Dir != "" {
		return host.Workspace{}, errNoFolder(p.name)
	}
	if err := p.update(func(r *record) { r.allow(plan) }); err != nil {
		return host.Workspace{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, prepareWait)
	defer cancel()
	w, err := withLink(ctx, p, func(l *link) (host.Workspace, error) {
		l.offline.Store(false)
		w, err := wire.Prepare.Do(ctx, l.client, plan)
		if err != nil && l.offline.Load() && !errors.Is(err, host.ErrNoAnswer) {
			err = fmt.Errorf("%w (%w)", err, host.ErrOffline)
		}
		return w, err
	})
	if isUnreached(err) {
		return w, fmt.Errorf("%w: %s", host.ErrUnavailable, err.Error()) // not ErrNoAnswer: nothing was launched
	}
	w.Dir, w.Head, w.Checkout, w.Fork = boundLine(w.Dir), boundWord(w.Head), p.boundCheckout(w.Checkout), w.Fork || plan.Fork && !plan.PullUnread
	return w, err
}

// allow notes where a plan lets the item push. A checkout that exists keeps the branch of an earlier plan.
func (r *record) allow(plan spec.CheckoutPlan) {
	if r.Item == "" {
		r.Agent = "" // if there is one after all, Launch finds it
	}
	r.Pull = plan.Pull
	if plan.PullUnread { // the rest is a guess
		return
	}
	r.Fork = r.Fork || plan.Fork
	isFork := plan.Fork && plan.PullRepo != ""
	branches := []branch{{Repo: cmp.Or(plan.PullRepo, plan.Item.Repo()), Name: plan.PullBranch, Fork: isFork, Authors: plan.AuthorsFork}}
	if !isFork {
		branches = slices.Insert(branches, 0, branch{Repo: plan.Item.Repo(), Name: plan.Branch})
	}
	for _, own := range branches {
		if own.Name != "" && !slices.Contains(r.Pushable, own) {
			r.Pushable = append(r.Pushable, own)
		}
	}
}

// Save brings no place up: the commits of one that is down are in its files, and are saved before those are removed.
func (p *place) Save(ctx context.Context, _ spec.Ref) error {
	l := p.currentLink()
	if l == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, diskWait)
	defer cancel()
	_, err := wire.Save.Do(ctx, l.client, wire.None{})
	return err
}

// Remove erases the place too, unless it holds saved commits. A pod that has yet to start is no answer, so the call is made again.
func (p *place) Remove(ctx context.Context, _ spec.Ref, force bool) error {
	ctx, cancel := context.WithTimeout(ctx, diskWait)
	defer cancel()
	if !p.record.Load().Empty {
		removed, err := withLink(ctx, p, func(l *link) (wire.Removed, error) { return wire.Remove.Do(ctx, l.client, wire.Removal{Force: force}) })
		if err != nil || removed.HasSaved {
			return err
		}
	}
	return p.erase(ctx)
}

func (p *place) Find(ctx context.Context, id host.LaunchID) (*host.Started, error) {
	if p.isNew() || p.isVacant() && p.currentLink() == nil {
		return nil, nil // Prepare comes next, and can report a host that is down
	}
	started, err := withLink(ctx, p, func(l *link) (*host.Started, error) { return timeLimited(wire.Find)(ctx, l.client, id) })
	if errors.Is(err, wire.ErrAbsent) {
		return nil, nil
	}
	return p.boundStarted(started), err
}

func (p *place) Launch(ctx context.Context, id host.LaunchID, in host.Workspace, how host.LaunchSpec) (*host.Started, error) {
	return withLink(ctx, p, func(l *link) (*host.Started, error) {
		if err := errors.Join(p.configure(ctx, l), p.update(func(r *record) { r.Agent = unknownAgent })); err != nil {
			return nil, err
		}
		started, err := timeLimited(wire.Launch)(ctx, l.client, wire.Launching{ID: id, In: in, How: how})
		_ = p.survey(ctx, l, false) // if this fails, the host's next change updates the listing
		if err != nil {
			return nil, err
		} else if started == nil {
			return nil, fmt.Errorf("%w: host %s did not describe the agent", host.ErrNoAnswer, p.name)
		}
		_ = p.update(func(r *record) { r.Agent = id.Nonce }) // if this fails, the record still says that some agent may run
		return p.boundStarted(started), nil
	})
}

func (p *place) Run(ctx context.Context, script host.Script) (host.Result, error) {
	return withLink(ctx, p, func(l *link) (host.Result, error) {
		if err := p.configure(ctx, l); err != nil {
			return host.Result{}, err
		}
		if script.Timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, script.Timeout+callWait)
			defer cancel()
		}
		result, err := wire.Run.Do(ctx, l.client, script)
		result.Output = clip(result.Output, host.MaxOutput)
		return result, err
	})
}

func (p *place) Running(ctx context.Context) ([]host.Found, error) {
	if p.isVacant() && p.currentLink() == nil {
		return nil, nil
	}
	running, err := withLink(ctx, p, func(l *link) ([]host.Found, error) {
		err := p.survey(ctx, l, false)
		return l.listing.Load().Running, err
	})
	if errors.Is(err, wire.ErrAbsent) {
		return nil, nil
	}
	return running, err
}

func (p *place) Look(ctx context.Context, a host.Agent) (host.Observation, error) {
	return p.observe(ctx, wire.Look, a)
}

func (p *place) Deliver(ctx context.Context, a host.Agent) (host.Observation, error) {
	return p.observe(ctx, wire.Deliver, a)
}

func (p *place) Interrupt(ctx context.Context, a host.Agent) (host.Observation, error) {
	return p.observe(ctx, wire.Interrupt, a)
}

func (p *place) End(ctx context.Context, a host.Agent) (host.Observation, error) {
	seen, err := p.observe(ctx, wire.End, a)
	if isUnreached(err) && p.isVacant() || seen.Gone {
		seen.Gone, seen.Error, err = true, "", nil
	}
	return seen, err
}

// observe brings up a place that was lost, since its files have the agent's last news. The new host then says that the pane is gone.
func (p *place) observe(ctx context.Context, call wire.Call[host.Agent, host.Observation], a host.Agent) (host.Observation, error) {
	seen, err := withLink(ctx, p, func(l *link) (host.Observation, error) {
		seen, err := timeLimited(call)(ctx, l.client, a)
		if err == nil && seen.Gone {
			p.keepScrollback(ctx, l, a.LaunchID)
			_ = p.survey(ctx, l, false) // if this fails, the host's next change updates the listing
		}
		boundObservation(&seen, a, l.skew)
		seen.Signals = p.boundSignals(seen.Signals, time.Now())
		return seen, err
	})
	if errors.Is(err, wire.ErrAbsent) {
		return host.Observation{Gone: true, Error: "the agent's pod is gone", Cursor: a.Cursor}, p.update(func(r *record) { r.Agent = "" })
	}
	return seen, err
}

// keepScrollback copies a session's text to where those of local sessions are.
func (p *place) keepScrollback(ctx context.Context, l *link, id host.LaunchID) {
	s := p.hosts.settings.Load()
	if text, err := timeLimited(wire.Scrollback)(ctx, l.client, id); err == nil { // a pane that was lost has left none
		local := localhost.Options{Config: s.Config, Boundary: s.Boundary, Log: s.Log}
		local.KeepScrollback(id, boundScrollback(text))
	}
}

func (p *place) Answer(ctx context.Context, a host.Agent, answer host.Answer) error {
	_, err := withLink(ctx, p, func(l *link) (wire.None, error) {
		return timeLimited(wire.Answer)(ctx, l.client, wire.Answering{Agent: a, Answer: answer})
	})
	return err
}

// Release leaves the place vacant, and so to be taken down, whatever its host says still runs there.
func (p *place) Release(ctx context.Context, a host.Agent) error {
	if !p.isVacant() || p.currentLink() != nil {
		_, err := withLink(ctx, p, func(l *link) (wire.None, error) {
			_, err := timeLimited(wire.Release)(ctx, l.client, a)
			return wire.None{}, cmp.Or(err, p.survey(ctx, l, false))
		})
		if err != nil && p.record.Load().Agent != a.Nonce {
			return err
		}
	}
	p.idle.Reset(p.hosts.settings.Load().Linger)
	return p.update(func(r *record) {
		if r.Agent == a.Nonce {
			r.Agent = ""
		}
	})
}

// PutImage saves an image in the workspace of an item that is not local, and returns its path there.
func (h *Hosts) PutImage(ctx context.Context, item spec.Ref, dir, name string, data []byte) (string, error) {
	p, err := h.assignedPlace(ctx, item)
	if p == nil {
		return "", cmp.Or(err, errors.ErrUnsupported)
	}
	return withLink(ctx, p, func(l *link) (string, error) {
		path, err := timeLimited(wire.PutImage)(ctx, l.client, wire.Image{Dir: dir, Name: name, Data: data})
		return boundLine(path), err
	})
}
