package main

import (
	"errors"

	"loop/spec/config"
	"loop/store"
)

type ledgerBackupCmd struct {
	File string `arg:"" type:"path" help:"Where to write it. It must not exist."`
	JSON bool   `help:"Print JSON."`
}

func (ledgerBackupCmd) Help() string {
	return "The copy is the ledger as of one moment, in one file that only you can read. " +
		"To restore it, stop the daemon, move ledger.db and its -wal and -shm files away, and copy it to ledger.db.\n\n" +
		"Examples:\n\n\tloop ledger backup ~/backups/ledger-$(date +%F).db"
}

func (c *ledgerBackupCmd) Run(a *app, cfg *config.Config, ledger *store.Reader) error {
	if c.File == "-" {
		return usageError{errors.New("a backup cannot go to standard output: name a new file")}
	}
	if err := ledger.Backup(a.ctx, c.File); err != nil {
		return err
	}
	return a.print(c.JSON, map[string]string{"file": c.File}, "Backed up %s to %s.\n", store.Path(cfg.StateDir), c.File)
}
