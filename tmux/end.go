package tmux

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"loop/spec"
	"loop/tmux/environ"
	"loop/tmux/process"
)

const (
	// endGrace is how long an agent has to save its conversation after SIGHUP.
	endGrace = 3 * time.Second
	endPoll  = 25 * time.Millisecond
)

// End sends the agent SIGHUP, kills it if it does not exit in time, ends all that it started, and removes
// its pane. Panes that a person made beside it remain. It is not an error if the pane is already gone.
func (s *Servers) End(ctx context.Context, t Target) error {
	server := s.serverOf(t)
	family, err := server.family(ctx, t.Nonce)
	if err != nil {
		return err
	}
	pane, _, err := server.inspect(ctx, t, t.describe())
	if err == nil && !pane.Dead {
		_ = family.Survey() // endFamily reports the same failure
		pane.signal(syscall.SIGHUP)
	}
	for deadline := time.Now().Add(endGrace); err == nil && !pane.Dead; {
		if time.Now().After(deadline) {
			pane.signal(syscall.SIGKILL)
			break
		}
		time.Sleep(endPoll)
		pane, _, err = server.inspect(ctx, t, t.describe())
	}
	if ignoreMissing(err) != nil {
		return err
	}
	if err := s.endFamily(ctx, family); err != nil {
		return err
	}
	if err == nil {
		_, err = server.call(ctx, t.onlyIf(t.hasNonce(), command{"kill-pane", "-t", t.inServer()}))
	}
	return ignoreMissing(err)
}

// signal signals the agent's process group, unless the pane is dead: by then another process may have its pid.
func (p Pane) signal(sig syscall.Signal) {
	if p.pid > 1 && !p.Dead {
		_ = syscall.Kill(-p.pid, sig) // it may just have exited
	}
}

// EndProcesses ends all that a launch has left running, unless its agent still runs. It keeps a dead pane.
// marked says that the launch is known to have had a mark, which a pane that has gone cannot tell.
func (s *Servers) EndProcesses(ctx context.Context, item spec.Ref, nonce string, marked bool) error {
	panes, err := s.Panes(ctx)
	own, _ := FindPane(panes, nonce) // if it has gone, no server knows anything of it
	agents := slices.DeleteFunc(panes, func(p Pane) bool { return p.Item != item || p.Dead })
	if err != nil || slices.ContainsFunc(agents, func(p Pane) bool { return p.Nonce == nonce }) {
		return err
	}
	family, err := s.serverOf(own.Target).family(ctx, nonce)
	if err != nil {
		return err
	}
	if !marked && len(agents) == 0 { // an environment names only the item, so another agent's would match too
		family.Owns = func(env []string) bool { return s.isAgentsEnvironment(env, string(item)) }
	}
	return s.endFamily(ctx, family)
}

// endFamily fails only if ctx ends. A process that cannot be ended must not hold its item for ever.
func (s *Servers) endFamily(ctx context.Context, family *process.Family) error {
	if err := family.End(ctx); err != nil && ctx.Err() == nil {
		s.warn("a session may have left processes running", err)
	}
	return ctx.Err()
}

func (s *server) family(ctx context.Context, nonce string) (*process.Family, error) {
	families, err := s.families(ctx, equals(optionLaunch, nonce))
	if len(families) == 0 {
		return &process.Family{Mark: process.MarkOf(s.StateDir, nonce)}, err
	}
	return families[0], nil
}

// families returns the processes of each agent's pane for which the tmux format filter is true.
func (s *server) families(ctx context.Context, filter string) ([]*process.Family, error) {
	format := "#{pid}|#{?pane_dead,0,#{pane_pid}}|#{" + optionLaunch + "}|#{" + optionMarked + "}|#{" + optionItem + "}"
	out, err := s.query(ctx, command{"list-panes", "-a", "-f", filter, "-F", format})
	var families []*process.Family
	for line := range strings.FieldsSeq(out) {
		f := strings.Split(line, "|")
		if len(f) != 5 || f[2] == "" {
			continue
		}
		family := &process.Family{Mark: process.MarkOf(s.StateDir, f[2])}
		family.Server, _ = strconv.Atoi(f[0]) // tmux wrote both
		family.Leader, _ = strconv.Atoi(f[1])
		if f[3] == "" {
			family.Owns = func(env []string) bool { return s.isAgentsEnvironment(env, f[4]) }
		}
		families = append(families, family)
	}
	return families, ignoreMissing(err)
}

// isAgentsEnvironment knows the processes of a pane from the first release, which gave no mark.
// A pane that a person opens beside an agent's has the same variables, and TMUX_PANE as well.
func (s *Servers) isAgentsEnvironment(env []string, item string) bool {
	return slices.Contains(env, environ.WorkItem+"="+item) && slices.Contains(env, environ.StateDir+"="+s.StateDir) &&
		slices.Contains(env, "TERM_PROGRAM=tmux") && !slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "TMUX_PANE=") })
}

// adoptUnmarked marks the processes of the first release's panes, so that what they start from now on cannot get away.
func (s *server) adoptUnmarked(ctx context.Context) error {
	families, err := s.families(ctx, equals(optionMarked, ""))
	for _, family := range families {
		err = errors.Join(err, family.Adopt())
	}
	return err
}
