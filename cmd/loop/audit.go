package main

import (
	"errors"
	"time"

	"loop/cmd/loop/daemon"
	"loop/spec/api"
	"loop/spec/config"
	"loop/store"
	"loop/store/query"
)

type auditCommands struct {
	Status statusCmd `cmd:"" group:"Running" help:"Say what needs a person, and how the daemon and its sessions are."`
	Ledger ledgerCmd `cmd:"" help:"Read, back up and prune the ledger."`
	Replay replayCmd `cmd:"" help:"Decide the ledger's events again, and compare."`
}

type ledgerCmd struct {
	Show   ledgerShowCmd   `cmd:"" help:"Print the timeline of an issue and its pull requests."`
	Why    ledgerWhyCmd    `cmd:"" help:"Say what became of a comment or review, and what to do next."`
	Backup ledgerBackupCmd `cmd:"" help:"Copy the ledger to a new file, also while the daemon runs."`
	Prune  ledgerPruneCmd  `cmd:"" help:"Delete old raw payloads. Events and decisions stay."`
}

// ledger opens the configured ledger for reading. The caller closes it.
func (a *app) ledger() (*config.Config, *store.Reader, error) {
	cfg, err := a.config()
	if err != nil {
		return nil, nil, err
	}
	ledger, err := store.OpenReader(a.ctx, cfg.StateDir)
	return cfg, ledger, err
}

// query opens the ledger, calls ask with one snapshot of it, and closes it.
func (a *app) query(cfg *config.Config, ask func(*query.Snapshot) error) error {
	ledger, err := store.OpenReader(a.ctx, cfg.StateDir)
	if err != nil {
		return err
	}
	defer ledger.Close()
	return query.Read(a.ctx, ledger, ask)
}

// daemonDown reports whether it is certain that no daemon runs. The ledger then shows how things were left.
func (a *app) daemonDown(cfg *config.Config) bool {
	_, err := api.NewClient(cfg.StateDir).Health(a.ctx)
	return errors.Is(err, api.ErrNoDaemon)
}

// every calls f at once and again after each interval, until f fails or the user interrupts. An interrupt is not an error.
func (a *app) every(interval time.Duration, f func() error) error {
	var failure error
	daemon.Repeat(a.ctx, interval, func() bool {
		if err := f(); a.ctx.Err() == nil {
			failure = err
		}
		return failure == nil
	})
	return failure
}
