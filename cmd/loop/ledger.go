package main

import (
	"loop/spec"
	"loop/spec/config"
	"loop/store/query"
)

type ledgerCmd struct {
	Show   ledgerShowCmd   `cmd:"" help:"Print the timeline of an issue and its pull requests."`
	Why    ledgerWhyCmd    `cmd:"" help:"Say what became of a comment or review, and what to do next."`
	Backup ledgerBackupCmd `cmd:"" help:"Copy the ledger to a new file, also while the daemon runs."`
	Prune  ledgerPruneCmd  `cmd:"" help:"Delete old raw payloads. Events and decisions stay."`
}

// recordedRef resolves <issue> as typed to the name that the ledger keeps it under. It gives a
// linked pull request's issue, and fails if the ledger has nothing on it.
func (a *app) recordedRef(cfg *config.Config, text string) (ref spec.Ref, err error) {
	err = query.ReadOnce(a.ctx, cfg.StateDir, func(s *query.Snapshot) error {
		object, err := s.Resolve(text, cfg.Repos)
		if err != nil {
			return usageError{err}
		}
		ref = s.Owner(object.On).Ref
		if !s.Knows(ref) {
			return unrecordedError(object.On)
		}
		return nil
	})
	return ref, err
}

// unrecordedError is an item that no event was routed to.
type unrecordedError spec.Ref

func (e unrecordedError) Error() string {
	return "the ledger has nothing on " + string(e) + ": apply the label to start it, or see in `loop status` whether its repository is polled"
}
