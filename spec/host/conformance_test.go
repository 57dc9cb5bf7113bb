// This is the conformance suite. Each kind of Host has a test beside it that calls conform.
package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"loop/spec"
	"loop/spec/host"
	"loop/spec/scenarios/standin"
)

// machine is a new place to run agents, for one test.
type machine struct {
	// Connect returns its Host as a daemon that has just started would have it. The Host must
	// run Agent under the generic profile, with standin.DialogText as its blocked pattern.
	// It must also be able to launch this program as a scripted agent, and as the loop that its hooks run.
	Connect func() host.Host
	Agent   standin.Agent
	// Git runs git in a workspace, or in repo as GitHub has it if dir is empty, and returns its output.
	Git func(dir string, args ...string) string
}

// repo is the repository that a machine must be able to clone. Its default branch is main, and has a commit.
const repo = "octo/app"

// conform runs each check on a machine of its own.
func conform(t *testing.T, newMachine func(*testing.T) machine) {
	all := maps.Clone(checks)
	maps.Copy(all, turnChecks())
	maps.Copy(all, scriptChecks)
	for name, check := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &suite{T: t, machine: newMachine(t)}
			s.host = s.Connect()
			check(s)
		})
	}
}

var checks = map[string]func(*suite){
	"a launch is made once, and found again": func(s *suite) {
		id := launchID(1)
		s.equal("the agent before its launch", must[*host.Started](s)(s.host.Find(s.Context(), id)), (*host.Started)(nil))
		a := s.start(1)
		s.host = s.Connect()
		found := must[*host.Started](s)(s.host.Find(s.Context(), id))
		again := must[*host.Started](s)(s.host.Launch(s.Context(), id, s.prepare(1), host.LaunchSpec{}))
		s.equal("the pane that is found", found.Pane, a.Pane)
		s.equal("a repeated launch", *again, *found)
		s.equal("the starts", len(s.log(a).Of(standin.Started)), 1)
	},
	"a prompt arrives once and whole, at its own agent": func(s *suite) {
		a, other := s.start(1), s.start(2)
		text := "First line: \"é\" $HOME #{pane_id};\n" + strings.Repeat("long ", 10000) + "end"
		s.equal("the outcome", s.deliver(a, host.Prompt{Receipt: 1, Text: text, Fresh: true}).Outcome, host.Submitted)
		s.equal("after a lost answer", s.deliver(a, host.Prompt{Receipt: 1, Text: text}).Outcome, host.Submitted)
		s.host = s.Connect()
		s.equal("after a restart", s.deliver(a, host.Prompt{Receipt: 1, Text: text}).Outcome, host.Submitted)
		s.deliver(a, host.Prompt{Receipt: 2, Text: "second"})
		s.deliver(other, host.Prompt{Receipt: 1, Text: "the other's"})
		s.expectPrompts(a, text, "second")
		s.expectPrompts(other, "the other's")
	},
	"a dialog refuses a prompt, for good": func(s *suite) {
		a := s.start(1)
		s.tell(a, standin.OpenDialog, func(seen host.Observation) bool { return seen.Phase == spec.PhaseBlocked && !seen.TakesPrompt })
		s.equal("the outcome", s.deliver(a, host.Prompt{Receipt: 1, Text: "yes", Fresh: true}).Outcome, host.Refused)
		s.tell(a, standin.CloseDialog, func(seen host.Observation) bool { return seen.TakesPrompt })
		s.equal("a delayed copy", s.deliver(a, host.Prompt{Receipt: 1, Text: "yes"}).Outcome, host.Refused)
		s.deliver(a, host.Prompt{Receipt: 2, Text: "next"})
		s.expectPrompts(a, "next")
		s.equal("the dialogs that were answered", len(s.log(a).Of(standin.Approved)), 0)
	},
	"a death is listed and explained until it is released": func(s *suite) {
		a := s.start(1)
		before := s.list()[a.Nonce]
		s.tell(a, standin.Die, func(seen host.Observation) bool { return seen.Gone })
		s.equal("the listing has changed", before != "" && s.list()[a.Nonce] != before, true)
		s.host = s.Connect()
		seen := s.deliver(a, host.Prompt{Receipt: 1, Text: "too late"})
		s.equal("the outcome", seen.Outcome, host.Refused)
		s.equal("the cause", seen.Error, fmt.Sprint("the agent exited with status ", standin.ExitStatus))
		s.check(errors.Join(s.host.Release(s.Context(), a), s.host.Release(s.Context(), a)))
		s.equal("the listing", len(s.list()), 0)
	},
	"an end settles the prompt first, and spares other launches": func(s *suite) {
		a, other := s.start(1), s.start(2)
		prompt := host.Prompt{Receipt: 1, Text: "last words"}
		s.deliver(a, prompt)
		s.host, a.Prompt = s.Connect(), &prompt
		s.equal("the outcome", s.ask(s.host.End, a).Outcome, host.Submitted)
		a.Prompt, a.Pane = nil, "" // as if its start had never been recorded
		for range 2 {
			s.equal("gone", s.ask(s.host.End, a).Gone, true)
		}
		s.equal("the agent still takes orders", s.Agent.Tell(a.Item, standin.OpenDialog) == nil, false)
		earlier := other
		earlier.Nonce = "earlier"
		s.ask(s.host.End, earlier)
		s.check(s.host.Release(s.Context(), earlier))
		s.equal("the other agent", s.ask(s.host.Look, other).Phase, spec.PhaseIdle)
	},
	"prompts that the caller does not know are told of, and never taken for its own": func(s *suite) {
		a, noon := s.start(1), time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
		s.deliver(a, host.Prompt{Receipt: 1, Text: "one", Newest: noon})
		s.deliver(a, host.Prompt{Receipt: 2, Text: "two", Newest: noon.Add(-time.Hour)})
		ahead := host.Ahead{Receipt: 2, Newest: noon}
		for _, p := range []host.Prompt{{Receipt: 1, Text: "one"}, {Receipt: 2, Text: "other"}, {Receipt: 2, Text: "other", Fresh: true}} {
			s.host = s.Connect()
			seen := s.deliver(a, p)
			s.equal("the outcome", seen.Outcome, host.Outcome(""))
			s.equal("what is ahead", seen.Ahead, ahead)
		}
		a.Receipt = 1
		s.equal("what a look tells", s.ask(s.host.Look, a).Ahead, ahead)
		a.Receipt = 2
		s.equal("once that is known", s.ask(s.host.Look, a).Ahead, host.Ahead{})
		s.deliver(a, host.Prompt{Receipt: 3, Text: "three"})
		s.expectPrompts(a, "one", "two", "three")

		s.ask(s.host.End, a)
		s.check(s.host.Release(s.Context(), a))
		s.host, a.Nonce = s.Connect(), "next"
		s.equal("when the agent has gone", s.ask(s.host.Look, a).Ahead, host.Ahead{Receipt: 3, Newest: noon})
	},
	"an agent of another ledger is found, and none is launched beside it": func(s *suite) {
		a, id := s.start(1), launchID(1)
		s.deliver(a, host.Prompt{Receipt: 1, Text: "one"})
		started := must[*host.Started](s)(s.host.Find(s.Context(), id))
		s.host, id.Nonce = s.Connect(), "restored"
		_, err := s.host.Find(s.Context(), id)
		s.equal("Find gives ErrOtherAgent", errors.Is(err, host.ErrOtherAgent), true)
		_, err = s.host.Launch(s.Context(), id, s.prepare(1), host.LaunchSpec{})
		s.equal("Launch gives ErrOtherAgent", errors.Is(err, host.ErrOtherAgent), true)
		running := must[[]host.Found](s)(s.host.Running(s.Context()))
		if len(running) != 1 {
			s.Fatalf("the running agents: %+v", running)
		}
		found := running[0]
		s.equal("the agent", found, host.Found{ID: host.LaunchID{Item: id.Item, Seq: found.ID.Seq, Nonce: a.Nonce}, Started: *started, Prompted: true, Host: found.Host})

		a.LaunchID = found.ID
		s.deliver(a, host.Prompt{Receipt: 2, Text: "two"})
		s.expectPrompts(a, "one", "two")
		s.tell(a, standin.Die, func(seen host.Observation) bool { return seen.Gone })
		s.equal("the running agents", len(must[[]host.Found](s)(s.host.Running(s.Context()))), 0)
		must[*host.Started](s)(s.host.Launch(s.Context(), id, s.prepare(1), host.LaunchSpec{}))
	},
	"a workspace keeps unpushed work": func(s *suite) {
		w := s.prepare(1)
		s.equal("the checkout", w.Checkout, spec.Checkout{Branch: "loop/1", Base: "main"})
		s.Git(w.Dir, "commit", "--allow-empty", "--message", "Work")
		work, item := s.Git(w.Dir, "rev-parse", "HEAD"), launchID(1).Item
		s.check(s.host.Save(s.Context(), item))
		s.equal("why it is kept", strings.HasSuffix(fmt.Sprint(s.host.Remove(s.Context(), item, false)), "it has 1 unpushed commit"), true)
		s.check(errors.Join(s.host.Remove(s.Context(), item, true), s.host.Remove(s.Context(), item, true)))
		s.equal("its head when it is made again", s.prepare(1).Head, work)

		s.Git(w.Dir, "push")
		theirs := s.Git("", "commit-tree", "-p", work, "-m", "Theirs", work+"^{tree}")
		s.Git("", "update-ref", "refs/heads/loop/1", theirs)
		pushes := must[[]host.Push](s)(s.host.Pushes(s.Context(), map[spec.Ref]string{item: work}))
		s.equal("the pushes", fmt.Sprint(pushes), fmt.Sprint([]host.Push{{Item: item, Commit: theirs, ByOthers: true}}))
		s.check(s.host.Remove(s.Context(), item, false))
	},
	"a fault that needs a person is told apart": func(s *suite) {
		plan := spec.CheckoutPlan{Item: launchID(1).Item, Branch: "main/1"}
		_, err := s.host.Prepare(s.Context(), plan)
		s.equal("is ErrBranchClash", errors.Is(err, host.ErrBranchClash), true)
		plan.Branch, plan.Base = "loop/1", "missing"
		_, err = s.host.Prepare(s.Context(), plan)
		s.equal("is ErrNoBase", errors.Is(err, host.ErrNoBase), true)
	},
}

// suite is one check's use of a machine. What it hands the Host, and gets back, goes through JSON as if over a wire.
type suite struct {
	*testing.T
	machine
	host host.Host
}

func (s *suite) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *suite) equal(what string, got, want any) {
	s.Helper()
	if got != want {
		s.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func must[T any](s *suite) func(T, error) T {
	return func(value T, err error) (copied T) {
		s.Helper()
		s.check(err)
		data, err := json.Marshal(value)
		s.check(errors.Join(err, json.Unmarshal(data, &copied)))
		return copied
	}
}

func (s *suite) wait(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting for %s", what)
		}
	}
}

func launchID(n int) host.LaunchID {
	return host.LaunchID{Item: spec.NewRef(repo, n), Seq: int64(n), Nonce: fmt.Sprint("launch", n)}
}

func (s *suite) prepare(n int) host.Workspace {
	item := launchID(n).Item
	return must[host.Workspace](s)(s.host.Prepare(s.Context(), spec.CheckoutPlan{Item: item, Branch: item.Branch()}))
}

// start launches the agent of item n, and waits until it is idle.
func (s *suite) start(n int) host.Agent {
	started := must[*host.Started](s)(s.host.Launch(s.Context(), launchID(n), s.prepare(n), host.LaunchSpec{}))
	a := host.Agent{LaunchID: launchID(n), Pane: started.Pane, Profile: started.Profile}
	s.wait("the agent to be idle", func() bool { return s.ask(s.host.Look, a).Phase == spec.PhaseIdle })
	a.Phase, a.Ready = spec.PhaseIdle, true
	return a
}

func (s *suite) ask(call func(context.Context, host.Agent) (host.Observation, error), a host.Agent) host.Observation {
	s.Helper()
	return must[host.Observation](s)(call(s.Context(), must[host.Agent](s)(a, nil)))
}

func (s *suite) list() map[string]string { return must[map[string]string](s)(s.host.List(s.Context())) }

// deliver calls Deliver as a worker would, until there is an outcome.
func (s *suite) deliver(a host.Agent, p host.Prompt) (seen host.Observation) {
	s.Helper()
	s.wait("an outcome", func() bool {
		a.Prompt = &p
		seen = s.ask(s.host.Deliver, a)
		p.Fresh, a.Cursor = false, seen.Cursor
		if seen.Phase != "" {
			a.Phase = seen.Phase
		}
		return seen.Outcome != "" || seen.Gone || seen.Ahead.Receipt > 0
	})
	return seen
}

func (s *suite) tell(a host.Agent, order standin.Order, shows func(host.Observation) bool) {
	s.Helper()
	s.check(s.Agent.Tell(a.Item, order))
	s.wait(string(order), func() bool { return shows(s.ask(s.host.Look, a)) })
}

func (s *suite) log(a host.Agent) standin.Log {
	log, err := s.Agent.Log(a.Item)
	s.check(err)
	return log
}

func (s *suite) expectPrompts(a host.Agent, want ...string) {
	s.Helper()
	s.wait("the last prompt", func() bool { return len(s.log(a).Prompts()) >= len(want) })
	s.equal("the prompts", strings.Join(s.log(a).Prompts(), "\n--\n"), strings.Join(want, "\n--\n"))
}
