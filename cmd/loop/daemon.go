package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"loop/dispatch/deliver"
	"loop/dispatch/engine"
	"loop/ingress/control"
	"loop/ingress/webhook"
	"loop/store"
)

// daemon is what lasts through reloads: the ledger, the session workers and the sockets.
type daemon struct {
	*app
	flags   *runCmd
	log     *slog.Logger
	started time.Time

	store   *store.Store
	engine  *engine.Engine
	workers deliver.Workers
	control *socket[*control.Server]
	webhook *socket[*webhook.Server] // nil if there is none
	failed  chan error               // why a socket is no longer served
}

func (d *daemon) run(reloads <-chan os.Signal) error {
	current, err := d.start()
	if err != nil {
		return err
	}
	current.host.Recover(d.ctx)
	working, stopWorkers := context.WithCancel(d.ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stopWorkers()
	workers.Go(func() { _ = d.workers.Run(working) }) // it only ends
	if d.flags.Once {
		return d.once(current)
	}
	for {
		ctx, stop := context.WithCancel(d.ctx)
		done := make(chan error, 1)
		group := d.serve(ctx, d.continuous(current)...)
		go func() { done <- group.Wait() }()
		d.announce(current)

		var next *services
		for next == nil {
			select {
			case err := <-done:
				stop()
				return err
			case <-reloads:
				if next, err = d.reload(current); err != nil {
					d.log.Error("the new configuration is refused, and the old one stays", "err", err)
				}
			}
		}
		stop()
		if err := <-done; err != nil {
			return err
		}
		current = next
		d.log.Info("reloaded the configuration")
	}
}

func (d *daemon) start() (*services, error) {
	settings, err := d.loadSettings()
	if err != nil {
		return nil, err
	}
	if d.store, err = store.Open(d.ctx, settings.config.StateDir); err != nil {
		return nil, err
	}
	if d.engine, err = engine.New(d.ctx, d.store, engine.Options{Log: d.log}); err != nil {
		return nil, err
	}
	listener, err := control.Listen(settings.config.StateDir)
	if err != nil {
		return nil, err
	}
	d.control, d.failed = &socket[*control.Server]{listener: listener}, make(chan error, 1)
	return d.adopt(settings, nil)
}

func (d *daemon) reload(current *services) (*services, error) {
	settings, err := d.loadSettings()
	if err != nil {
		return nil, err
	}
	if settings.config.StateDir != current.config.StateDir {
		return nil, errors.New("stateDir cannot change while the daemon runs: restart it")
	}
	return d.adopt(settings, current)
}

// adopt puts settings into effect. If it fails, it has changed nothing.
func (d *daemon) adopt(settings *settings, current *services) (*services, error) {
	next, err := d.build(settings, current)
	if err != nil {
		return nil, err
	}
	policy, err := d.policy(settings)
	if err != nil {
		return nil, err
	}
	hooks := d.webhook
	if hook := settings.config.Webhook; next.webhook == nil {
		hooks = nil
	} else if hooks == nil || hooks.address != hook.Listen {
		listener, err := net.Listen("tcp", hook.Listen)
		if err != nil {
			return nil, fmt.Errorf("%w: set webhook.listen to a free address", err)
		}
		hooks = &socket[*webhook.Server]{listener: listener, address: hook.Listen}
	}
	unused := hooks
	if err = d.engine.SetPolicy(d.ctx, policy); err == nil {
		unused, d.webhook = d.webhook, hooks
		// Running agents use these too, and this loop may not be where the last one was.
		if _, err := next.host.InstallTools(settings.boundary.Getenv("PATH")); err != nil {
			d.log.Warn("sessions may not find loop", "error", err)
		}
		err = d.workers.Configure(deliver.Options{
			Ledger: d.engine, Host: next.host, Config: settings.config, Pull: settings.github.Ticket, Redact: settings.boundary.Redact, Log: d.log,
		})
		d.answer(next)
	}
	if unused != d.webhook {
		unused.close()
	}
	return next, err
}

// answer hands the sockets' requests to s.
func (d *daemon) answer(s *services) {
	fail := func(err error) {
		select {
		case d.failed <- err:
		default: // the first is enough to end the daemon
		}
	}
	d.control.answerAs(d.ctx, s.control, fail)
	if d.webhook != nil {
		d.webhook.answerAs(d.ctx, s.webhook, fail)
	}
}

func (d *daemon) announce(s *services) {
	p := d.engine.Global().Policy
	attrs := []any{"repos", strings.Join(p.Repos, ","), "label", p.Label, "users", strings.Join(p.AuthorizedUsers, ","), "poll", s.config.Poll.Interval.Duration}
	if d.webhook != nil {
		attrs = append(attrs, "webhook", "http://"+d.webhook.listener.Addr().String()+"/webhook")
	}
	if _, err := exec.LookPath(s.config.Agent.Command[0]); err != nil {
		d.log.Warn("no agent can start: install it, or choose another with `loop init`", "err", err)
	}
	d.log.Info("ready", attrs...)
	if len(p.AuthorizedUsers) == 0 {
		d.log.Warn("authorizedUsers is empty, so nobody can start or steer an agent from GitHub")
	}
	if d.webhook == nil && s.config.Poll.Interval.Duration == 0 {
		d.log.Warn("polling is off and there is no webhook, so nothing will come from GitHub")
	}
}

// job runs until its context ends. An error ends the daemon.
type job = func(context.Context) error

// serve starts the jobs that every run needs, and more.
func (d *daemon) serve(ctx context.Context, more ...job) *errgroup.Group {
	group, ctx := errgroup.WithContext(ctx)
	for _, run := range append(more, d.engine.Run, d.watchSockets) {
		group.Go(func() error { return run(ctx) })
	}
	return group
}

func (d *daemon) watchSockets(ctx context.Context) error {
	select {
	case err := <-d.failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

// pruneEvery is often enough that each round is small.
const pruneEvery = time.Hour

// continuous returns the jobs that --once does without, or does once.
func (d *daemon) continuous(s *services) []job {
	jobs := []job{s.outbox.Run, func(ctx context.Context) error {
		repeat(ctx, pruneEvery, func() bool { d.prune(ctx, s); return true })
		return nil
	}}
	jobs = append(jobs, func(ctx context.Context) error { return d.checkBranches(ctx, s) })
	if s.config.Poll.Interval.Duration > 0 {
		jobs = append(jobs, s.poller.Run)
	}
	return jobs
}

// repeat calls again now and after each pause, until it returns false or ctx ends.
func repeat(ctx context.Context, pause time.Duration, again func() bool) {
	for again() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (d *daemon) prune(ctx context.Context, s *services) {
	keep := s.config.Ledger.KeepPayloads.Duration
	// A deletion cannot be undone, so both clocks must say that it is due.
	now, known := s.github.Clock()
	if keep == 0 || !known {
		return
	}
	if local := time.Now(); local.Before(now) {
		now = local
	}
	if n, err := store.Prune(ctx, s.config.StateDir, now.Add(-keep)); err != nil && ctx.Err() == nil {
		d.log.Warn("old payloads were not pruned", "err", err)
	} else if n > 0 {
		d.log.Info("pruned old payloads", "count", n)
	}
}

func (d *daemon) close() {
	d.webhook.close()
	d.control.close()
	if d.store != nil {
		if err := d.store.Close(); err != nil {
			d.log.Warn("close the ledger", "err", err)
		}
	}
}
