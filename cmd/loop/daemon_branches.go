package main

import (
	"context"
	"errors"

	"loop/spec/host"
)

// checkBranches warns of each repository in which no item could start. Any other trouble is a launch's to report.
func (d *daemon) checkBranches(ctx context.Context, s *services) error {
	if s.config.Workspace.Mode == "dir" {
		return nil
	}
	for _, repo := range s.config.Repos {
		if _, err := s.workspaces.Check(ctx, repo); errors.Is(err, host.ErrBranchClash) || errors.Is(err, host.ErrNoBase) {
			d.log.Warn("no new item can start in this repository", "err", err)
		}
	}
	return nil
}
