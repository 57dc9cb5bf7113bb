package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux/remote/wire"
)

const (
	// roundWait bounds one host's part in a question to all of them.
	roundWait = 20 * time.Second
	// maxAsked is how many hosts such a question keeps busy at once.
	maxAsked = 16
)

// List uses the listing that each host has last sent, so that a slow host cannot hold it up.
func (h *Hosts) List(ctx context.Context) (map[string]string, error) {
	states, err := h.settings.Load().Local.List(ctx)
	if states == nil {
		states = map[string]string{}
	}
	for _, p := range h.allPlaces() {
		if listing := p.listing(); listing != nil {
			for nonce, state := range listing.States {
				states[nonce] += state // a host that names another's launch cannot hide its changes
			}
		} else if nonce := p.record.Load().Agent; nonce != "" {
			states[nonce] += "no link" // its worker tries again at its own pace
		}
	}
	return states, err
}

// Running returns what it knows beside its error, and goes on trying the hosts that have not answered.
func (h *Hosts) Running(ctx context.Context) ([]host.Found, error) {
	h.recovered.Do(func() { h.recover(ctx) })
	unknown := h.unsearched.Load()
	running, err := h.runningLocally(ctx)
	for _, p := range h.allPlaces() {
		if listing := p.listing(); listing != nil {
			running = append(running, listing.Running...)
		} else if !p.isVacant() {
			unknown++
			go p.reconnect()
		}
	}
	if unknown > 0 {
		err = errors.Join(err, fmt.Errorf("%w: %s did not answer", host.ErrNoAnswer, spec.Count(unknown, "host")))
	}
	return running, err
}

func (h *Hosts) runningLocally(ctx context.Context) ([]host.Found, error) {
	running, err := h.settings.Load().Local.Running(ctx)
	if err == nil {
		h.localAgents.Store(new(slices.Clone(running)))
	}
	return running, err
}

func (h *Hosts) isLocalStray(item spec.Ref, nonce string) bool {
	agents := h.localAgents.Load()
	return agents != nil && slices.ContainsFunc(*agents, func(a host.Found) bool { return a.ID.Item == item && a.ID.Nonce == nonce })
}

// Pushes asks GitHub once for each repository, and a host only if its item's branch has moved.
func (h *Hosts) Pushes(ctx context.Context, seen map[spec.Ref]string) ([]host.Push, error) {
	s, local, listed := h.settings.Load(), map[spec.Ref]string{}, map[string]map[string]string{}
	var moved []*place
	var failure error
	for item, last := range seen {
		p, err := h.assignedPlace(ctx, item)
		failure = errors.Join(failure, err)
		if p == nil {
			local[item] = last
			continue
		}
		if slices.ContainsFunc(p.ownBranches(), func(own branch) bool {
			if _, asked := listed[own.Repo]; !asked {
				listed[own.Repo], err = s.Workspaces.Branches(ctx, item, own.Repo)
				failure = errors.Join(failure, err)
			}
			commit := listed[own.Repo][own.Name]
			return commit != "" && commit != last
		}) {
			moved = append(moved, p)
		}
	}
	pushes, err := s.Local.Pushes(ctx, local)
	theirs, unheard := askAll(ctx, moved, func(ctx context.Context, p *place, l *link) ([]host.Push, error) {
		pushes, err := wire.Pushes.Do(ctx, l.client, wire.LastSeen(seen[p.item]))
		if len(pushes) == 0 || !slices.ContainsFunc(p.ownBranches(), func(own branch) bool {
			return pushes[0].Commit != "" && pushes[0].Commit == listed[own.Repo][own.Name]
		}) {
			return nil, err
		}
		return []host.Push{{Item: p.item, Commit: pushes[0].Commit, ByOthers: pushes[0].ByOthers}}, err
	})
	return append(pushes, theirs...), errors.Join(failure, err, unheard)
}

// staleWait keeps `loop status` quick.
const staleWait = 2 * time.Second

// Stale returns the remote sessions whose environment has drifted, as far as their hosts answer.
func (h *Hosts) Stale(ctx context.Context) []spec.Drift {
	ctx, cancel := context.WithTimeout(ctx, staleWait)
	defer cancel()
	stale, _ := askAll(ctx, h.allPlaces(), func(ctx context.Context, p *place, l *link) ([]spec.Drift, error) {
		if err := p.configure(ctx, l); err != nil { // env.file may have changed
			return nil, err
		}
		drifts, err := wire.Stale.Do(ctx, l.client, wire.None{})
		if len(drifts) == 0 {
			return nil, err
		}
		return []spec.Drift{{Item: p.item, Names: boundNames(drifts[0].Names)}}, nil
	})
	return stale
}

// askAll asks each of the places whose link is up.
func askAll[T any](ctx context.Context, places []*place, ask func(context.Context, *place, *link) ([]T, error)) (all []T, _ error) {
	var mu sync.Mutex
	var asking errgroup.Group
	asking.SetLimit(maxAsked)
	for _, p := range places {
		if l := p.currentLink(); l != nil {
			asking.Go(func() error {
				ctx, cancel := context.WithTimeout(ctx, roundWait)
				defer cancel()
				answers, err := ask(ctx, p, l)
				mu.Lock()
				defer mu.Unlock()
				all = append(all, answers...)
				return err
			})
		}
	}
	err := asking.Wait()
	return all, err
}
