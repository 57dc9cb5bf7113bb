package host_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"loop/spec"
	"loop/spec/host"
	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/agents/model"
	"loop/spec/scenarios/standin"
)

// turnChecks are about what an agent's hooks and transcript tell. Each runs on the scripted imitations that it names.
func turnChecks() map[string]func(*suite) {
	checks := map[string]func(*suite){
		"an agent without hooks has no turn to interrupt, and no request": func(s *suite) {
			a := s.start(1)
			s.equal("interrupted", s.ask(s.host.Interrupt, a).Interrupted, true)
			s.equal("an answer is refused", errors.Is(s.host.Answer(s.Context(), a, host.Answer{Request: "R", Verdict: spec.VerdictAllow}), host.ErrRequestClosed), true)
			s.deliver(a, host.Prompt{Receipt: 1, Text: "after"})
			s.equal("the keys", len(s.log(a).Of(standin.Typed)), 0)
		},
	}
	add := func(name string, check func(*talk), profiles ...string) {
		for _, profile := range profiles {
			checks[profile+": "+name] = func(s *suite) { check(s.talkTo(profile)) }
		}
	}
	add("each turn ends once, with its message or its fault, and is counted once", checkEnds, "claude", "codex", "gemini")
	checks["a terminal's text can be read, also once its agent is gone"] = checkScreen
	add("its log is read from where the last read ended", checkLog, "claude", "codex", "gemini")
	add("a verdict reaches its own request, and no other", checkVerdicts, "claude", "codex")
	add("a question is answered, and a plan approved", checkQuestionAndPlan, "claude")
	add("a request that no hook waits with is for the terminal", checkTerminalOnly, "codex", "gemini")
	add("an interruption ends the turn, and leaves nothing in the way", checkInterrupt, "claude", "codex")
	return checks
}

func checkEnds(t *talk) {
	before, resets := t.list()[t.agent.Nonce], time.Now().Add(2*time.Hour)
	used := spec.Tokens{Input: 100, Output: 20, CacheRead: 3000}
	t.equal("the last message", t.turn(model.Reply{Text: "A or B?", Tokens: used}).Message, "A or B?")
	t.wait("the listing to change", func() bool { return t.list()[t.agent.Nonce] != before })
	t.equal("an overload", t.turn(model.Reply{Status: model.StatusOverloaded, NoHook: true}).Fault, spec.Fault{Kind: spec.FaultPassing, Status: model.StatusOverloaded})
	limit := t.turn(model.Reply{Status: http.StatusTooManyRequests, Resets: resets}).Fault
	t.equal("a limit", limit.Kind, spec.FaultLimit)
	t.equal("its end is known", limit.Resets.Sub(resets).Abs() < time.Minute, t.agent.Profile != "gemini")
	t.turn(model.Reply{Tokens: used})

	told := t.ends
	t.restart()
	seen := t.call(t.host.Look)
	isSame := func(a, b host.Signal) bool {
		return a.ID == b.ID && a.Message == b.Message && a.Fault.Kind == b.Fault.Kind
	}
	t.equal("the same ends are told again", slices.EqualFunc(t.ends, told, isSame), true)
	t.equal("their number", len(t.ends), 4)
	t.equal("the usage", fmt.Sprint(seen.Usage), fmt.Sprint([]spec.Usage{{Conversation: seen.Conversation, Model: mimic.Model, Tokens: used.Plus(used)}}))
	t.equal("it was last active before its first end", seen.Active.Before(told[0].At), false)
	t.equal("the usage once it is gone", fmt.Sprint(t.call(t.host.End).Usage), fmt.Sprint(seen.Usage))
}

func checkVerdicts(t *talk) {
	t.send(model.Reply{Run: "echo first"}, model.Reply{Run: "echo second"})
	first := t.request("echo first")
	t.equal("the request", fmt.Sprint(first), fmt.Sprint(spec.Asking{ID: first.ID, Kind: spec.RequestPermission, Tool: "Bash", Text: "echo first"}))
	t.restart()
	t.equal("after a restart", t.request("echo first").ID, first.ID)
	t.equal("an answer to a permission is refused", t.answer(host.Answer{Request: first.ID, Verdict: spec.VerdictAnswer}) != nil, true)
	allow := host.Answer{Request: first.ID, Verdict: spec.VerdictAllow}
	t.check(t.answer(allow))

	second := t.request("echo second")
	t.check(t.answer(allow)) // as after a lost answer
	t.equal("another verdict is refused", errors.Is(t.answer(host.Answer{Request: first.ID, Verdict: spec.VerdictDeny}), host.ErrRequestClosed), true)
	t.equal("the next is still open", t.request("echo second").ID, second.ID)
	t.check(t.answer(host.Answer{Request: second.ID, Verdict: spec.VerdictDeny, Reason: "Not that one."}))
	t.equal("what the model was told", t.end().Message, "Not that one.")
}

func checkQuestionAndPlan(t *talk) {
	questions := []spec.Question{{Text: "Which?", Multiple: true, Options: []spec.Option{{Label: "A", Description: "The first"}, {Label: "B"}}}}
	t.send(model.Reply{Plan: "# The plan"}, model.Reply{Ask: questions})
	plan := t.request("# The plan")
	t.equal("the kind", plan.Kind, spec.RequestPlan)
	t.check(t.answer(host.Answer{Request: plan.ID, Verdict: spec.VerdictAllow}))
	question := t.request("")
	t.equal("the questions", fmt.Sprint(question.Kind, question.Questions), fmt.Sprint(spec.RequestQuestion, questions))
	t.check(t.answer(host.Answer{Request: question.ID, Verdict: spec.VerdictAnswer, Answers: []string{"Neither"}}))
	t.equal("what the model was told", t.end().Message, `{"Which?":"Neither"}`)
}

func checkTerminalOnly(t *talk) {
	t.send(model.Reply{Run: "echo never"})
	id := t.request("echo never").ID
	t.check(t.answer(host.Answer{Request: id, Verdict: spec.VerdictLeave}))
	t.equal("it is for the terminal", t.request("echo never").TerminalOnly, true)
	t.equal("a verdict is refused", errors.Is(t.answer(host.Answer{Request: id, Verdict: spec.VerdictAllow}), host.ErrRequestClosed), true)
	for range 3 {
		t.equal("interrupted at a dialog", t.call(t.host.Interrupt).Interrupted, false)
	}
	t.equal("it is still open", t.request("echo never").ID, id)
}

func checkInterrupt(t *talk) {
	for _, command := range []string{"sleep 600", "echo asks"} {
		t.send(model.Reply{Run: command}, model.Reply{Run: "sleep 600"})
		if command == "echo asks" {
			t.request(command)
		} else {
			t.wait("the turn", func() bool { return t.call(t.host.Look).Phase == spec.PhaseWorking })
		}
		var seen host.Observation
		t.wait("the interruption", func() bool { seen = t.call(t.host.Interrupt); return seen.Interrupted })
		if seen.Phase == spec.PhaseBlocked { // the transcript can tell of the end before the dialog has left the screen
			t.wait("the dialog to go", func() bool { seen = t.call(t.host.Look); return seen.Phase != spec.PhaseBlocked })
		}
		t.equal("what is left", fmt.Sprint(seen.Phase, seen.TakesPrompt, seen.Requests), fmt.Sprint(spec.PhaseIdle, true, []spec.Asking{}))
		t.equal("a repeat", t.call(t.host.Interrupt).Interrupted, true)
	}
	t.equal("the next turn", t.turn(model.Reply{Text: "Here."}).Message, "Here.")
	t.equal("the turns that ended", len(t.ends), 1)
}

// talk is a scripted agent, and what a worker would know of it.
type talk struct {
	*suite
	agent host.Agent
	ends  []host.Signal
	told  int // how many of them end has returned
}

func (s *suite) talkTo(profile string) *talk {
	how := host.LaunchSpec{Profile: profile, Command: mimic.Command(profile, "")}
	started := must[*host.Started](s)(s.host.Launch(s.Context(), launchID(1), s.prepare(1), how))
	t := &talk{suite: s, agent: host.Agent{LaunchID: launchID(1), Pane: started.Pane, Profile: started.Profile, Limits: spec.WatchLimits{CRTries: 20}}}
	s.wait("the agent to be idle", func() bool { return t.call(s.host.Look).Phase == spec.PhaseIdle })
	t.agent.Ready = true
	return t
}

func (t *talk) restart() { t.host, t.agent.Cursor, t.ends = t.Connect(), "", nil }

// call makes a call, and takes in what it saw.
func (t *talk) call(call func(context.Context, host.Agent) (host.Observation, error)) host.Observation {
	t.Helper()
	seen := t.ask(call, t.agent)
	if t.agent.Cursor = seen.Cursor; seen.Phase != "" {
		t.agent.Phase = seen.Phase
	}
	for _, signal := range seen.Signals {
		isEnd := signal.Name == host.SignalStopped || signal.Name == host.SignalFailed
		if isEnd && !slices.ContainsFunc(t.ends, func(known host.Signal) bool { return known.ID == signal.ID }) {
			t.ends = append(t.ends, signal)
		}
	}
	return seen
}

func (t *talk) send(replies ...model.Reply) {
	t.Helper()
	t.agent.Prompt = &host.Prompt{Receipt: t.agent.Receipt + 1, Text: mimic.Script(replies...)}
	var seen host.Observation
	// A dialog can hide the input box before the Host has seen it empty. Then only the agent's own record tells.
	t.wait("an outcome", func() bool {
		seen = t.call(t.host.Deliver)
		return seen.Outcome != "" || slices.Contains(seen.Consumed, t.agent.Prompt.Text)
	})
	t.equal("the outcome", cmp.Or(seen.Outcome, host.Submitted), host.Submitted)
	t.agent.Prompt, t.agent.Receipt = nil, t.agent.Receipt+1
}

// end waits for the next end of a turn, after which the agent must be idle.
func (t *talk) end() host.Signal {
	t.Helper()
	t.wait("the end of the turn", func() bool {
		seen := t.call(t.host.Look)
		return seen.TakesPrompt && seen.Phase == spec.PhaseIdle && len(t.ends) > t.told
	})
	t.told++
	return t.ends[t.told-1]
}

func (t *talk) turn(replies ...model.Reply) host.Signal {
	t.Helper()
	t.send(replies...)
	return t.end()
}

// request waits until the one open request has this text.
func (t *talk) request(text string) spec.Asking {
	t.Helper()
	var seen host.Observation
	t.wait("the request "+text, func() bool {
		seen = t.call(t.host.Look)
		return len(seen.Requests) == 1 && seen.Requests[0].Text == text
	})
	t.equal("the state at a request", fmt.Sprint(seen.Phase, seen.TakesPrompt), fmt.Sprint(spec.PhaseBlocked, false))
	return seen.Requests[0]
}

func (t *talk) answer(answer host.Answer) error {
	return t.host.Answer(t.Context(), t.agent, must[host.Answer](t.suite)(answer, nil))
}
