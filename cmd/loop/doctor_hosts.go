package main

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"loop/spec/config"
	"loop/tmux/remote"
)

// checkHost tries the host on which a scope's agents run, if that is not this machine.
func (d *doctor) checkHost(scope config.Scope) {
	if scope.Agent.Host == config.HostLocal {
		return
	}
	ctx, cancel := context.WithTimeout(d.ctx, 2*checkLimit)
	defer cancel()
	self, err := os.Executable()
	found, failure := remote.Options{Config: scope.Config, Boundary: d.boundary, Executable: self}.Check(ctx)
	if !d.failIf("host", errors.Join(err, failure)) {
		d.pass("host", scope.Agent.Host+": "+found)
	}
}

// checkStrays warns of what a cluster holds for items that this state directory does not know.
// It skips a cluster that does not answer, which checkHost reports if it is in use.
func (d *doctor) checkStrays() {
	for _, name := range slices.Sorted(maps.Keys(d.cfg.Hosts)) {
		if d.cfg.Hosts[name].Kind != config.HostKubernetes {
			continue
		}
		strays, _ := remote.Options{Config: d.cfg, Boundary: d.boundary}.Strays(d.ctx, name)
		for _, stray := range strays {
			d.note(checkWarn, "host", name+" has "+stray+", which this state directory does not know",
				"start that item to take up its work again, or delete it with kubectl")
		}
	}
}
