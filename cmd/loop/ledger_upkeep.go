package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"loop/spec"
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

type ledgerPruneCmd struct {
	OlderThan *ageFlag `placeholder:"AGE" help:"Such as 7d or 12h; 0s means all. Default: ledger.keepPayloads."`
	JSON      bool     `help:"Print JSON."`
}

type ageFlag config.Duration

func (f *ageFlag) UnmarshalText(text []byte) (err error) {
	f.Duration, err = config.ParseAge(string(text))
	return err
}

func (ledgerPruneCmd) Help() string {
	return "A payload is GitHub's raw JSON, kept for audit only: no command needs it. " +
		"It is safe beside the daemon, which does the same by itself. The file does not shrink; new events reuse the space.\n\n" +
		"Examples:\n\n\tloop ledger prune\n\tloop ledger prune --older-than 7d"
}

func (c *ledgerPruneCmd) Run(a *app, cfg *config.Config) error {
	if c.OlderThan == nil && cfg.Ledger.KeepPayloads.Duration == 0 {
		return usageError{errors.New("ledger.keepPayloads keeps payloads for ever: give an age, as in `loop ledger prune --older-than 30d`")}
	}
	age := cmp.Or((*config.Duration)(c.OlderThan), &cfg.Ledger.KeepPayloads)
	before := time.Now().Add(-age.Duration).UTC()
	pruned, err := store.Prune(a.ctx, cfg.StateDir, before)
	if err != nil && pruned > 0 {
		return fmt.Errorf("after %s: %w", spec.Count(pruned, "payload"), err)
	} else if err != nil {
		return err
	}
	result := struct {
		Pruned int64     `json:"pruned"`
		Before time.Time `json:"before"`
	}{pruned, before}
	return a.print(c.JSON, result, "Pruned %s older than %s.\n", spec.Count(pruned, "payload"), age)
}
