package main

import (
	"context"
	"errors"
	"slices"

	"loop/spec"
	"loop/spec/config"
	"loop/store"
)

// ref resolves <issue> as typed to the name that the ledger keeps it under. It needs no ledger.
func (a *app) ref(cfg *config.Config, text string) (spec.Ref, error) {
	ledger, err := store.OpenReader(a.ctx, cfg.StateDir)
	if errors.Is(err, store.ErrNoLedger) {
		object, err := parseObject(text, cfg.Repos)
		return object.On, err
	} else if err != nil {
		return "", err
	}
	defer ledger.Close()
	object, err := a.object(cfg, ledger, text)
	return object.On, err
}

// object is ref for what may also be a comment or review.
func (a *app) object(cfg *config.Config, ledger *store.Reader, text string) (spec.Object, error) {
	work, err := ledger.OpenWork(a.ctx)
	if err != nil {
		return spec.Object{}, err
	}
	repos, err := likelyRepos(a.ctx, ledger, work.Global, cfg.Repos, text)
	if err != nil {
		return spec.Object{}, err
	}
	object, err := parseObject(text, repos)
	object.On = work.Global.Canonical(object.On)
	return object, err
}

func parseObject(text string, repos []string) (spec.Object, error) {
	object, err := spec.ParseObject(text, repos)
	if err != nil {
		return object, usageError{err}
	}
	return object, nil
}

// likelyRepos returns the repositories that a bare number could be in: of those
// configured or given to `loop run --repo`, the ones where the ledger knows it, else all.
func likelyRepos(ctx context.Context, ledger *store.Reader, g *spec.Global, configured []string, text string) ([]string, error) {
	var all, known []string
	for _, name := range slices.Concat(configured, g.Policy.Repos) {
		if repo := g.FindRepo(name); repo != nil {
			name = repo.Name
		}
		ref, err := spec.ParseRef(text, []string{name})
		if err != nil || slices.Contains(all, name) {
			continue
		}
		all = append(all, name)
		if seen, err := ledger.Knows(ctx, ref); err != nil {
			return nil, err
		} else if seen {
			known = append(known, name)
		}
	}
	if len(known) > 0 {
		return known, nil
	}
	return all, nil
}

// recorded is ref, but gives a linked pull request's issue, and fails if the ledger has nothing on it.
func (a *app) recorded(cfg *config.Config, ledger *store.Reader, text string) (spec.Ref, error) {
	object, err := a.object(cfg, ledger, text)
	if err != nil {
		return "", err
	}
	it, err := ledger.Owner(a.ctx, object.On)
	if err != nil {
		return "", err
	}
	known, err := ledger.Knows(a.ctx, it.Ref)
	if err == nil && !known {
		err = unrecordedError(object.On)
	}
	return it.Ref, err
}

// unrecordedError is an item that no event was routed to.
type unrecordedError spec.Ref

func (e unrecordedError) Error() string {
	return "the ledger has nothing on " + string(e) + ": apply the label to start it, or see in `loop status` whether its repository is polled"
}
