package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"golang.org/x/sync/errgroup"

	"loop/cmd/loop/daemon"
	"loop/dispatch/engine"
	"loop/dispatch/outbox"
	"loop/ingress/control"
	"loop/ingress/github"
	"loop/spec"
	"loop/spec/api"
	"loop/spec/config"
	"loop/store"
	"loop/tmux/environ"
)

// inProcess runs the daemon's own code for a verb in this process, with its own token.
func (a *app) inProcess(use func(*api.Client) error) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	boundary, err := environ.New(cfg, os.Environ(), nil)
	if err != nil {
		return usageError{err}
	}
	client, err := daemon.Connect(a.ctx, cfg, boundary, nil, slog.New(slog.NewTextHandler(a.stderr, nil)))
	if err != nil {
		return err
	}
	ledger, release, err := a.openLedgerForVerb(cfg, client)
	if err != nil {
		return err
	}
	defer release() //nolint:errcheck // what was recorded is durable by then
	cfg.Configured = func(repo string) string { return ledger.Global().Configured(repo) }
	box := outbox.New(outbox.Options{Ledger: ledger, GitHub: client, WebURL: cfg.WebURL})
	ctx, stop := context.WithCancel(a.ctx)
	var sender errgroup.Group
	sender.Go(func() error { return box.RunVerbs(ctx) })
	err = use(&api.Client{Transport: control.New(control.Options{Ledger: ledger, GitHub: client, Outbox: box, Config: cfg, Version: version, Redact: boundary.Redact})})
	stop()
	return errors.Join(err, sender.Wait())
}

// openLedgerForVerb opens the ledger for one verb. It keeps the recorded policy, which
// may have come from the daemon's flags, and only reads if another process is the writer.
func (a *app) openLedgerForVerb(cfg *config.Config, client *github.Client) (_ spec.Ledger, release func() error, err error) {
	st, err := store.Open(a.ctx, cfg.StateDir)
	if locked, ok := errors.AsType[*store.LockedError](err); ok {
		return a.readLedger(cfg, fmt.Errorf("another loop, pid %d, holds the ledger", locked.PID))
	} else if err != nil {
		return nil, nil, err
	}
	ledger, err := engine.New(a.ctx, st, engine.Options{})
	if err == nil && ledger.Global().Policy.Rules == 0 {
		err = a.firstPolicy(ledger, cfg, client)
	}
	if err != nil {
		return nil, nil, errors.Join(err, st.Close())
	}
	return ledger, st.Close, nil
}

func (a *app) firstPolicy(ledger *engine.Engine, cfg *config.Config, client *github.Client) error {
	if len(cfg.Repos) == 0 {
		return usageError{errors.New("no repository is configured: set `repos`, or run `loop init`")}
	}
	self, err := client.Login(a.ctx)
	if err != nil {
		return err
	}
	return ledger.SetPolicy(a.ctx, cfg.Policy(self))
}

func (a *app) readLedger(cfg *config.Config, why error) (_ spec.Ledger, release func() error, err error) {
	reader, err := store.OpenReader(a.ctx, cfg.StateDir)
	if err != nil {
		return nil, nil, err
	}
	work, err := reader.OpenWork(a.ctx)
	if err != nil {
		return nil, nil, errors.Join(err, reader.Close())
	}
	return readOnlyLedger{reader, work.Global, why}, reader.Close, nil
}

// readOnlyLedger is a ledger that another process writes.
type readOnlyLedger struct {
	*store.Reader
	global *spec.Global
	why    error
}

func (l readOnlyLedger) Global() *spec.Global               { return l.global }
func (l readOnlyLedger) OpenItems() []*spec.Item            { return nil }
func (l readOnlyLedger) Posts() []*spec.Post                { return nil }
func (l readOnlyLedger) Subscribe(func(spec.Change)) func() { return func() {} }

func (l readOnlyLedger) Submit(context.Context, ...spec.Event) ([]spec.Entry, error) {
	return nil, l.why
}

func (l readOnlyLedger) SubmitPoll(context.Context, spec.Poll, ...spec.Event) ([]spec.Entry, error) {
	return nil, l.why
}
