//go:build agents

package agents

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"loop/spec"
	"loop/spec/host"
	"loop/spec/scenarios/agents/model"
	"loop/tmux/environ"
	localhost "loop/tmux/host"
)

// This drives the Host itself, with a loop that only writes down what a verb is given.
func TestAReadOnlyAgentSubmitsAnyTextAndWritesOnceResumed(t *testing.T) {
	each(t, all, func(r *rig) {
		r.write("bin/verbs", "#!/bin/sh\ncase $1 in hook) exec "+spec.ShellQuote(binary)+` "$@";; esac
case $2 in --file) cat "$3";; *) printf %s "$2";; esac >"$HOME/given-$1"`)
		r.Check(os.Chmod(r.Path("bin/verbs"), 0o700))
		if settings, err := os.ReadFile(r.Path(".codex/config.toml")); err == nil { // the whole world is in /tmp
			r.write(".codex/config.toml", string(settings)+"sandbox_workspace_write.exclude_slash_tmp = true\n")
		}
		command := r.Config.Agent.Command
		switch r.name { // only Gemini's mode is in its command
		case "claude":
			command = []string{command[0], "--allowedTools", "Write"}
		case "gemini":
			command = append(command, "--approval-mode", "auto_edit")
		}
		r.Check(os.MkdirAll(r.Config.StateDir, 0o700))
		boundary, err := environ.New(r.Config, r.Env, nil)
		r.Check(err)
		local, err := localhost.New(localhost.Options{Config: r.Config, Boundary: boundary, Executable: r.Path("bin/verbs")})
		r.Check(err)
		ctx, dir := r.T.(*testing.T).Context(), r.Path("remotes/octo/app.git")

		var a host.Agent
		var seen host.Observation
		stops := 0
		r.T.Cleanup(func() {
			if r.T.Failed() {
				screen, _ := r.TmuxCommand("capture-pane", "-p", "-t", a.Pane).CombinedOutput()
				r.T.Logf("after %d turns, the last look gave %+v, and the screen is:\n%s", stops, seen, screen)
			}
		})
		until := func(what string, call func(context.Context, host.Agent) (host.Observation, error), holds func() bool) {
			r.T.Helper()
			r.Wait(what, func() bool {
				seen, err = call(ctx, a)
				r.Check(err)
				if len(seen.Requests) > 0 || seen.Gone && seen.Error != "" {
					r.T.Fatalf("waiting for %s: %.300v %s", what, fmt.Sprint(seen.Requests), seen.Error)
				}
				a.Cursor, a.Phase = seen.Cursor, cmp.Or(seen.Phase, a.Phase)
				stops += len(slices.DeleteFunc(seen.Signals, func(s host.Signal) bool { return s.Name != host.SignalStopped }))
				return holds()
			})
		}
		// play launches the agent for one turn.
		play := func(cue string, how host.LaunchSpec, steps ...model.Reply) (conversation string) {
			id := host.LaunchID{Item: "octo/app#1", Seq: a.Seq + 1, Nonce: cue}
			how.Profile, how.Command = r.name, command
			started, err := local.Launch(ctx, id, host.Workspace{Dir: dir}, how)
			r.Check(err)
			a, stops = host.Agent{LaunchID: id, Pane: started.Pane, Profile: r.name, Receipt: a.Receipt + 1, Limits: spec.WatchLimits{CRTries: 20}}, 0
			until("the input box", local.Look, func() bool { return seen.Phase == spec.PhaseIdle })
			for _, step := range steps {
				r.model.On(cue, step)
			}
			if r.name == "claude" && strings.Contains(r.Tmux("capture-pane", "-p", "-t", a.Pane), "plan mode on") != how.ReadOnly {
				r.T.Fatalf("the %s is in the wrong mode", cue)
			}
			a.Ready, a.Prompt = true, &host.Prompt{Receipt: a.Receipt, Text: "Do the " + cue + " now."}
			until("the paste", local.Deliver, func() bool {
				if seen.Outcome == host.Refused { // as at a screen that is being redrawn; a receipt serves once
					a.Receipt++
					a.Prompt.Receipt = a.Receipt
				}
				return seen.Outcome == host.Submitted || strings.Contains(strings.Join(seen.Consumed, "\n"), cue) // a resumed agent's earlier prompts come too
			})
			a.Prompt = nil
			until("the turn", local.Look, func() bool { return stops > 0 && seen.Phase == spec.PhaseIdle })
			until("the end", local.End, func() bool { return seen.Gone })
			r.Check(local.Release(ctx, a))
			return seen.Conversation
		}

		const text = "## Plan\n\n1. It's `x` and \"y\" for $5, not $(z)\n# Then\n- (a) | b > c; é \\\n"
		long := strings.Repeat(text, 400)
		write := model.Reply{Write: model.File{Path: dir + "/made.txt", Text: "made\n"}}
		conversation := play("firstjob", host.LaunchSpec{})
		conversation = play("planningjob", host.LaunchSpec{ReadOnly: true, Resume: conversation},
			run("loop submit <<'EOF'\n"+long+"EOF"), run("loop ask "+spec.ShellQuote(text)), run("loop comment <<'EOF'\n"+text+"EOF"), run("loop ticket show"))
		for verb, want := range map[string]string{"submit": long, "ask": text, "comment": text, "ticket": "show"} {
			if given, _ := os.ReadFile(r.Path("given-" + verb)); string(given) != want {
				r.T.Errorf("loop %s was given %.200q", verb, given)
			}
		}
		requests := r.model.Requests()
		r.expectIn(requests[len(requests)-1].Body, map[string]string{"claude": "Plan mode is active", "codex": "`read-only`", "gemini": "Plan Mode"}[r.name])

		play("buildingjob", host.LaunchSpec{Resume: conversation}, write)
		if !r.exists("remotes/octo/app.git/made.txt") {
			r.T.Errorf("the resumed agent did not write")
		}
		if len(seen.Usage) != 1 || seen.Usage[0].Conversation != conversation || seen.Usage[0].Output != int64(len(r.model.Requests())) {
			r.T.Errorf("after %d replies in %s, the usage is %+v", len(r.model.Requests()), conversation, seen.Usage)
		}
	})
}
