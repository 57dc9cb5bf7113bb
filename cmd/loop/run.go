package main

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"loop/tmux/environ"
)

type daemonCommands struct {
	Run runCmd `cmd:"" help:"Watch GitHub and keep the agents informed."`
}

type runCmd struct {
	Repo    []string `help:"Repository to watch, in place of the configured ones. May be repeated." placeholder:"OWNER/NAME"`
	Once    bool     `help:"Poll, finish the work that is due, and exit. Agents keep running."`
	Verbose bool     `short:"v" help:"Log every decision."`
}

func (runCmd) Help() string {
	return "SIGTERM or Ctrl-C stops it and leaves the agents running; the next run adopts them. " +
		"SIGHUP reloads the configuration, or keeps the old one if the new one is bad.\n\n" +
		"Examples:\n\n\tloop run --repo octo/app\n\tloop run --once"
}

func (c *runCmd) Run(a *app) error {
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	defer signal.Stop(reloads)
	// Without this, a log reader that goes away would end the daemon. Ignoring
	// the signal would do too, but agents would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	limitMemory()
	d := &daemon{app: a, flags: c, log: c.logger(a), started: time.Now()}
	if err := environ.Protect(); err != nil {
		d.log.Warn("other processes of this user can read the daemon's environment", "err", err)
	}
	defer d.close()
	err := d.run(reloads)
	if a.ctx.Err() != nil {
		d.log.Info("stopped; the agents keep running")
		return nil
	}
	return err
}

func (c *runCmd) logger(a *app) *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.LevelInfo}
	if c.Verbose {
		options.Level = slog.LevelDebug
	}
	return slog.New(slog.NewTextHandler(a.stderr, options))
}
