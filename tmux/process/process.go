// Package process finds and ends all that an agent started, however it detached. Each launch
// has a Mark, which its processes inherit, so neither the agent nor the daemon has to be there to see them start.
package process

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"
	"time"

	"loop/spec"
)

const (
	// grace is how long processes have to exit after SIGTERM, and then after SIGKILL.
	grace     = 3 * time.Second
	pollEvery = 50 * time.Millisecond
)

// id names one process, even after another has its pid.
type id struct {
	pid     int
	started int64
}

// entry is a running process of this user.
type entry struct {
	id
	parent, session int
	hasTerminal     bool
}

// Family is the processes of one launch: those with its mark, and their descendants that have no other.
type Family struct {
	Mark Mark
	// Leader is the agent, if it is running, and Server is its parent. All in the agent's terminal session belong too.
	Leader, Server int
	// Owns is for a launch that got no mark. It judges, by its environment, a process with no terminal.
	Owns func(env []string) bool

	known map[id]bool // a member stays one when its parent exits
}

// Survey finds the members. Call it while the agent runs, since some can be recognised only by their parent.
func (f *Family) Survey() error {
	all, err := list()
	if err != nil {
		return fmt.Errorf("list the processes: %w", err)
	}
	if f.known == nil {
		f.known = map[id]bool{}
	}
	leaderRuns := f.Leader > 0 && f.Server > 0 && all[f.Leader].parent == f.Server
	verdicts := map[int]bool{}
	var belongs func(pid int) bool
	belongs = func(pid int) bool {
		p, runs := all[pid]
		if verdict, judged := verdicts[pid]; judged || !runs || pid == f.Server {
			return verdict
		}
		verdicts[pid] = false // the list is not of one moment, so parents may form a ring
		switch mark := markOf(pid); {
		case f.known[p.id], leaderRuns && p.session == f.Leader:
			verdicts[pid] = true
		case mark != 0:
			verdicts[pid] = mark == f.Mark
		default:
			verdicts[pid] = belongs(p.parent) || f.Owns != nil && !p.hasTerminal && f.Owns(environment(pid))
		}
		return verdicts[pid]
	}

	// If an agent started this daemon, then all that the daemon starts has the agent's mark.
	self, members := all[os.Getpid()], map[id]bool{}
	for pid, p := range all {
		if belongs(pid) && (!belongs(self.pid) || p.started < self.started) {
			members[p.id] = true
		}
	}
	f.known, f.Leader = members, 0 // from now on its pid may be another's
	return nil
}

// Adopt marks the members of a launch that got no mark, where that can be done to a running process.
func (f *Family) Adopt() error {
	err := f.Survey()
	for p := range f.known {
		f.Mark.giveTo(p)
	}
	return err
}

// ErrSurvivors says that processes outlasted SIGKILL, as one does that waits for a dead disk.
var ErrSurvivors = errors.New("some of the session's processes did not end")

// End sends each member SIGTERM, and SIGKILL if it does not exit in time. It returns when there is none.
func (f *Family) End(ctx context.Context) error {
	asked := map[id]bool{}
	for start, kills := time.Now(), 0; ; {
		if err := f.Survey(); err != nil || len(f.known) == 0 {
			return err
		}
		if kills > int(grace/pollEvery) {
			return fmt.Errorf("%w: pid %d is one", ErrSurvivors, slices.Collect(maps.Keys(f.known))[0].pid)
		}
		late := time.Since(start) > grace
		if late {
			kills++
		}
		for p := range f.known {
			if late {
				p.signal(syscall.SIGKILL)
			} else if !asked[p] {
				asked[p] = true
				p.signal(syscall.SIGTERM, syscall.SIGCONT) // a stopped process would not act on the first
			}
		}
		if err := spec.Sleep(ctx, pollEvery); err != nil {
			return err
		}
	}
}

// signal checks the start time after it has a handle, which on Linux cannot come to mean another process.
func (p id) signal(signals ...syscall.Signal) {
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return
	}
	defer handle.Release() //nolint:errcheck // it only closes the handle
	if p.runs() {
		for _, signal := range signals {
			_ = handle.Signal(signal) // it may just have exited
		}
	}
}

func (p id) runs() bool {
	now, ok := read(p.pid)
	return ok && now.id == p
}
