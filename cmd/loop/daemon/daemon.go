// Package daemon wires loop's parts together, and keeps them running through reloads.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"loop/dispatch/deliver"
	"loop/dispatch/engine"
	"loop/dispatch/outbox"
	"loop/ingress/control"
	"loop/ingress/github"
	"loop/spec"
	"loop/spec/config"
	"loop/store"
	"loop/tmux/remote"
)

type Options struct {
	Config  func() (*config.Config, error) // reads the configuration, at the start and at each reload
	Reloads <-chan os.Signal
	Once    bool // poll, finish the work that is due, and return
	Version string
	Log     *slog.Logger
}

// SetupError is a fault in the configuration or the environment, which the operator has to correct.
type SetupError struct{ error }

func (e SetupError) Unwrap() error { return e.error }

// daemon is what lasts through reloads.
type daemon struct {
	Options
	ctx     context.Context // ends when the daemon is to stop, or one of lasting has failed
	lasting *errgroup.Group
	started time.Time

	engine  *engine.Engine
	github  *github.Client
	outbox  *outbox.Outbox
	workers deliver.Workers
	hosts   remote.Hosts
	control *control.Server
	webhook *webhookListener // nil if there is none
	page    atomic.Pointer[page]
	current atomic.Pointer[services]
}

func Run(ctx context.Context, opts Options) error {
	limitMemory()
	d := &daemon{Options: opts, started: time.Now()}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	d.lasting, d.ctx = errgroup.WithContext(ctx)
	settings, err := d.loadSettings()
	if err != nil {
		return err
	}
	ledger, err := store.Open(ctx, settings.config.StateDir)
	if err != nil {
		return err
	}
	err = d.run(ledger, settings)
	stop()
	err = cmp.Or(d.lasting.Wait(), err)
	d.hosts.Close()
	if d.engine != nil {
		d.engine.Close()
	}
	if err := ledger.Close(); err != nil {
		d.Log.Warn("close the ledger", "err", err)
	}
	return err
}

func (d *daemon) run(ledger *store.Store, settings *settings) (err error) {
	if d.engine, err = engine.New(d.ctx, ledger, engine.Options{Log: d.Log}); err != nil {
		return err
	}
	listener, err := control.Listen(settings.config.StateDir)
	if err != nil {
		return err
	}
	if err := d.start(settings, listener); err != nil {
		listener.Close()
		return err
	}
	if d.Once {
		return d.once()
	}
	for d.ctx.Err() == nil && err == nil {
		err = d.runUntilReload()
	}
	return err
}

// start puts the first settings into effect, and starts all that lasts through reloads.
func (d *daemon) start(settings *settings, listener net.Listener) error {
	d.github = settings.github
	d.outbox = outbox.New(outbox.Options{
		Ledger: d.engine, GitHub: d.github, Notify: d.notify, Report: d.report, Log: d.Log,
		WebURL: func() string { return d.current.Load().config.WebURL() },
	})
	if err := d.apply(settings); err != nil {
		return err
	}
	d.control = d.current.Load().control
	serve, err := d.control.Open(listener)
	if err != nil {
		return err
	}
	send := d.outbox.Run
	if d.Once { // the rest is sent at the end
		send = d.outbox.RunVerbs
	}
	// The outbox stops after the control API, whose last callers may be waiting for it.
	sending, stopSending := context.WithCancel(context.WithoutCancel(d.ctx))
	d.lasting.Go(func() error { return send(sending) })
	d.lasting.Go(func() error { defer stopSending(); return serve(d.ctx) })
	d.current.Load().host.Recover(d.ctx)
	d.lasting.Go(func() error { return d.workers.Run(d.ctx) })
	d.lasting.Go(func() error { return d.engine.Run(d.ctx) })
	return nil
}

// runUntilReload runs what belongs to the current configuration, until another is in effect or the daemon stops.
func (d *daemon) runUntilReload() error {
	s := d.current.Load()
	ctx, stop := context.WithCancel(d.ctx)
	defer stop()
	jobs, ctx := errgroup.WithContext(ctx)
	jobs.Go(func() error {
		for ctx.Err() == nil {
			d.prune(ctx, s)
			_ = spec.Sleep(ctx, pruneEvery)
		}
		return nil
	})
	jobs.Go(func() error { return d.checkBranches(ctx, s) })
	jobs.Go(func() error { return s.poller.Run(ctx) })
	d.announce(s)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-d.Reloads:
			if err := d.reload(); err != nil {
				d.Log.Error("the new configuration is refused, and the old one stays", "err", err)
				continue
			}
			d.Log.Info("reloaded the configuration")
			stop()
		}
	}
	return jobs.Wait()
}

func (d *daemon) reload() error {
	settings, err := d.loadSettings()
	if err != nil {
		return err
	}
	if settings.config.StateDir != d.current.Load().config.StateDir {
		return errors.New("stateDir cannot change while the daemon runs: restart it")
	}
	if err := d.apply(settings); err != nil {
		return err
	}
	d.control.Follow(d.current.Load().control)
	return nil
}

// apply puts settings into effect. If it fails, it has changed nothing.
func (d *daemon) apply(settings *settings) error {
	next, err := d.build(settings)
	if err != nil {
		return err
	}
	policy, err := d.policy(settings)
	if err != nil {
		return err
	}
	listener, err := d.listenerFor(next)
	if err != nil {
		return err
	}
	if err := d.engine.SetPolicy(d.ctx, policy); err != nil {
		if listener != nil && listener != d.webhook {
			listener.Close()
		}
		return err
	}
	d.current.Store(next)
	d.github.SwitchTo(settings.github)
	// Running agents use these tools too, and the program may have moved since the last run.
	if _, err := next.host.InstallTools(settings.boundary.Getenv("PATH")); err != nil {
		d.Log.Warn("sessions may not find loop", "error", err)
	}
	d.configureHosts(next)
	d.serveWebhooks(listener, next.webhook)
	d.servePage(settings.config)
	return d.workers.Configure(deliver.Options{
		Ledger: d.engine, Host: &d.hosts, RunningFor: d.hosts.RunningFor, Config: settings.config, Pull: d.readPull, Blockers: d.github.OpenBlockers,
		Redact: settings.boundary.Redact, Log: d.Log,
	})
}
