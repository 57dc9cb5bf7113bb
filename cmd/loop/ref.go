package main

import (
	"loop/spec"
	"loop/spec/config"
	"loop/store/query"
)

func asUsageError(err error) error {
	if err != nil {
		return usageError{err}
	}
	return nil
}

// recordedRef resolves <issue> as typed to the name that the ledger keeps it under. It gives a
// linked pull request's issue, and fails if the ledger has nothing on it.
func (a *app) recordedRef(cfg *config.Config, text string) (ref spec.Ref, err error) {
	err = a.query(cfg, func(s *query.Snapshot) error {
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
