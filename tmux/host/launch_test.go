package host_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loop/dispatch"
	"loop/spec"
	seam "loop/spec/host"
	"loop/spec/scenarios/standin"
	"loop/tmux/host"
)

func TestStartThatWasNeverReportedIsAdopted(t *testing.T) {
	r := newRig(t)
	r.control(spec.ControlStart, item)
	r.stepOnFullDisk()
	pane := r.pane()
	r.cfg.Agent.Profile, r.cfg.Agent.Command = "claude", []string{"no-such-agent"}
	r.restart()
	r.stepUntil("the first prompt", drained)
	r.prompts(item, 1)
	want := spec.Process{Name: "octo/a+js-1", Pane: pane.ID, Profile: "generic", Dir: r.cfg.Workspace.Dir, MidTurn: true}
	if got := r.item(item).Session.Process; got != want || r.pane().Target != pane.Target {
		t.Errorf("the session is %+v, want %+v", got, want)
	}
}

func TestStopEndsAStartThatWasNeverReported(t *testing.T) {
	r := newRig(t)
	r.control(spec.ControlStart, item)
	r.stepOnFullDisk()
	r.control(spec.ControlStop, item)
	r.restart()
	r.step()
	r.expectReports("ended")
	if panes := r.panes(); len(panes) > 0 {
		t.Errorf("still there: %+v", panes)
	}
}

func TestStopSettlesThePasteAndKeepsTheScrollback(t *testing.T) {
	r := newRig(t)
	r.start()
	r.prepare()
	r.stepOnFullDisk()
	r.prompts(item, 2)
	r.ledger.take()
	r.control(spec.ControlStop, item)
	r.restart()
	r.stepUntil("the end", inPhase(spec.PhaseEnded))
	r.expectReports("pasted ended")
	if text := r.scrollback(); !strings.Contains(text, standin.ReadyText) || r.agent.Tell(item, standin.Die) == nil {
		t.Errorf("the agent is running, or the scrollback is wrong:\n%s", text)
	}
}

func TestSlowAgentGetsNothingUntilItIsReady(t *testing.T) {
	for _, pattern := range []string{"", standin.ReadyText} {
		t.Run("pattern "+pattern, func(t *testing.T) {
			r := newRig(t, func(r *rig) { r.agent.StartDelay, r.cfg.Agent.ReadyPattern = 500*time.Millisecond, pattern })
			r.start() // an early paste would come unbracketed
			r.expectReports("started changed:idle prepared pasted")
		})
	}
}

func TestAgentThatCannotStartSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		setup func(*rig)
		kind  spec.Kind
		want  string
	}{
		"no such command": {
			func(r *rig) { r.cfg.Agent.Command = []string{"no-such-agent"} },
			spec.SessionFailed, `agent.command: "no-such-agent" is not an executable file`,
		},
		"exits": {
			func(r *rig) {
				r.env, r.cfg.Env.SessionPassthrough = append(r.env, "KEY=agents-own-key"), []string{"KEY"}
				r.cfg.Agent.Command = []string{"sh", "-c", `echo starting; echo "bad key $KEY"; ` + standin.Drain + `; exit 3`}
			},
			spec.SessionDied, "the agent exited with status 3 while starting: bad key [redacted]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.setup)
			r.control(spec.ControlStart, item)
			r.run()
			r.await(item, "the give-up", func(it *spec.Item) bool { return len(it.GaveUp) == 1 })
			if got := r.last(c.kind).Error; !strings.HasPrefix(got, c.want) {
				t.Errorf("the error is %q, want %q", got, c.want)
			}
			if text := r.scrollback(); strings.Contains(text, "agents-own-key") {
				t.Errorf("the scrollback is:\n%s", text)
			}
		})
	}
}

// workspaces stands for a git server that is slow or out of reach.
type workspaces struct {
	prepare func(context.Context) error
	remove  func(force bool) error
}

func (w workspaces) Prepare(ctx context.Context, _ spec.CheckoutPlan) (seam.Workspace, error) {
	return seam.Workspace{}, w.prepare(ctx)
}

func (workspaces) Save(context.Context, spec.Ref) error { return nil }

func (workspaces) Pushes(context.Context, map[spec.Ref]string) ([]seam.Push, error) {
	return nil, nil
}

func (w workspaces) Remove(_ context.Context, _ spec.Ref, force bool) error { return w.remove(force) }

func using(w workspaces) func(*rig) {
	return func(r *rig) { r.tweak = func(o *host.Options) { o.Workspaces = w } }
}

func TestNoNetworkSpendsNoAttempt(t *testing.T) {
	r := newRig(t, using(workspaces{prepare: func(context.Context) error { return fmt.Errorf("clone: %w", seam.ErrOffline) }}))
	r.control(spec.ControlStart, item)
	r.step()
	if it := r.item(item); it.Hold != spec.HoldOffline || it.Queue[0].Attempts != 0 {
		t.Errorf("the hold is %q and the queue %+v", it.Hold, it.Queue)
	}
}

func TestSlowCloneIsCancelledAndIsNoFailure(t *testing.T) {
	cloning := make(chan struct{})
	r := newRig(t, using(workspaces{prepare: func(ctx context.Context) error {
		cloning <- struct{}{}
		<-ctx.Done()
		return errors.New("git was killed")
	}}))
	r.control(spec.ControlStart, item)
	shutDown := r.run()
	<-cloning
	shutDown()
	r.expectReports("")

	r.restart()
	r.run()
	<-cloning
	r.comment(item, "this does not cancel it")
	r.control(spec.ControlStop, item)
	r.await(item, "the end", inPhase(spec.PhaseEnded))
	r.expectReports("ended")
}

func TestCleanupReportsWhyAWorkspaceWasKept(t *testing.T) {
	r := newRig(t)
	r.start()
	using(workspaces{remove: func(force bool) error { return fmt.Errorf("busy, with force %v", force) }})(r)
	r.restart()
	r.control(spec.ControlStop, item)
	r.step()
	r.control(spec.ControlCleanup, item)
	r.stepUntil("the cleanup", due(dispatch.Rest))
	if got := r.item(item).Leftover; got != "busy, with force true" {
		t.Errorf("the reason is %q", got)
	}
}

func TestAgentFindsLoopAndAGhThatOnlyServesGit(t *testing.T) {
	const script = `command -v loop; gh issue comment 1; echo "exit $?"; gh auth git-credential get
		echo url=https://example.invalid | git -c credential.helper='!gh auth git-credential' credential fill`
	for allow, want := range map[bool][]string{
		false: {"/bin/loop\n", "loop comment TEXT", "exit 1", "the user's gh: auth git-credential get", "password=from-gh"},
		true:  {"/bin/loop\n", "the user's gh: issue comment 1"},
	} {
		t.Run(fmt.Sprint("allowGh ", allow), func(t *testing.T) {
			r := newRig(t, func(r *rig) {
				bin := filepath.Join(t.TempDir(), "it's mine")
				r.check(os.Mkdir(bin, 0o700))
				r.check(os.WriteFile(filepath.Join(bin, "gh"), []byte("#!/bin/sh\necho username=me; echo password=from-gh; echo \"x=the user's gh: $*\"\n"), 0o700))
				r.env[0] = "PATH=" + bin + ":" + os.Getenv("PATH")
				r.agent.Script, r.cfg.Agent.AllowGh = script, allow
			})
			r.start()
			r.await(item, "the script", func(*spec.Item) bool { return len(r.records(item).Of(standin.Ran)) > 0 })
			output := r.records(item).Of(standin.Ran)[0].Text
			for _, text := range want {
				if !strings.Contains(output, text) {
					t.Errorf("%q is not in:\n%s", text, output)
				}
			}
		})
	}
}
