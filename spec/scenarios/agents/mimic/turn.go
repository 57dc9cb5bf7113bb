package mimic

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"os/exec"
	"strings"
	"syscall"

	"github.com/tidwall/gjson"

	"loop/spec"
	"loop/spec/scenarios/agents/model"
)

// Script is a prompt for an agent that has no model server. The agent takes these
// for its model's replies, and then ends its turn by saying what its last tool returned.
func Script(replies ...model.Reply) string {
	return marshal(replies) + strings.Repeat(" ", foldAbove) // the box cannot wrap a line
}

type turn struct {
	context.Context
	cancel     func()
	id, prompt string
	answered   bool          // the model has replied in it
	script     []model.Reply // what is left of it
}

// later runs work in the background, and then what that returns, unless the turn is over by then.
func (a *agent) later(work func(t *turn) (then func())) {
	t := a.turn
	go func() {
		then := work(t)
		a.steps <- func() {
			if a.turn == t {
				then()
			}
		}
	}()
}

func (a *agent) startTurn() {
	t := &turn{id: rand.Text(), prompt: a.queue[0]}
	t.Context, t.cancel = context.WithCancel(context.Background())
	_ = json.Unmarshal([]byte(t.prompt), &t.script) // most prompts are no Script
	a.queue, a.turn = a.queue[1:], t
	a.draw()
	if !a.queues {
		a.runHooks(t, a.prompt, fields{"prompt": t.prompt})
	}
	line := a.promptLine(t)
	line["said"] = t.prompt
	a.note(line)
	a.ask(t.prompt)
}

func (a *agent) endTurn() {
	a.turn.cancel()
	a.turn, a.dialog = nil, nil
}

// interrupt is the Escape key. Claude Code takes back a prompt that has had no answer, if its box is free.
func (a *agent) interrupt() {
	switch t := a.turn; {
	case t == nil:
		return
	case a.queues && !t.answered && a.box == "" && len(a.queue) == 0:
		a.box, a.shown, a.history = t.prompt, "the prompt", a.history[:len(a.history)-1]
	default:
		a.note(a.interruptedLine())
	}
	a.endTurn()
}

// ask sends the conversation, with one more message, to the model.
func (a *agent) ask(message string) {
	a.history = append(a.history, message)
	body, reply := marshal(a.history), model.Reply{Text: message}
	if t := a.turn; len(t.script) > 0 {
		reply, t.script = t.script[0], t.script[1:]
	}
	a.later(func(t *turn) func() {
		if a.modelURL != "" {
			reply = fetch(t, a.modelURL+model.ScriptedRoute, body)
		}
		return func() { a.onReply(reply) }
	})
}

func fetch(ctx context.Context, url, body string) (reply model.Reply) {
	lost := model.Reply{Status: http.StatusBadGateway}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return lost
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return lost
	}
	defer response.Body.Close()
	if json.NewDecoder(response.Body).Decode(&reply) != nil {
		return lost
	}
	return reply
}

// toolCall is the use of a tool, in Claude Code's terms.
type toolCall struct {
	id, tool string
	input    fields
}

func callOf(r model.Reply) *toolCall {
	var questions []fields
	for _, q := range r.Ask {
		questions = append(questions, fields{"question": q.Text, "multiSelect": q.Multiple, "options": q.Options})
	}
	switch {
	case r.Run != "":
		return &toolCall{rand.Text(), "Bash", fields{"command": r.Run}}
	case r.Plan != "":
		return &toolCall{rand.Text(), "ExitPlanMode", fields{"plan": r.Plan}}
	case questions != nil:
		return &toolCall{rand.Text(), "AskUserQuestion", fields{"questions": questions}}
	}
	return nil
}

func (a *agent) onReply(r model.Reply) {
	t, call := a.turn, callOf(r)
	t.answered = true
	if r.Status != 0 {
		a.note(a.failureLines(t, r)...)
		if event, input := a.failureHook(t, r); event != "" && !r.NoHook {
			a.runHooks(t, event, input)
		}
		a.endTurn()
		return
	}
	if r.Tokens = cmp.Or(r.Tokens, spec.Tokens{Input: 1, Output: 1}); call == nil {
		r.Text = cmp.Or(r.Text, "Noted.")
	}
	a.note(a.replyLines(r, call)...)
	switch {
	case call == nil:
		a.runHooks(t, a.stopped, a.stopInput(t, r.Text))
		a.note(fields{"type": "system"})
		a.answer = r.Text
		a.endTurn()
	case strings.HasPrefix(r.Run, "loop ") || strings.HasPrefix(r.Run, "sleep "):
		a.use(call, "")
	default:
		a.askPermission(call)
	}
}

// askPermission runs the request's hook beside its dialog, or before it. Whichever answers first decides.
func (a *agent) askPermission(call *toolCall) {
	d := &dialog{"Allow " + call.tool + "?", func() { a.use(call, "") }}
	if !a.hookHidesDialog {
		a.dialog = d
	}
	input := a.requestInput(a.turn, call)
	a.later(func(t *turn) func() {
		decision := gjson.Get(a.runHooks(t, a.request, input), "hookSpecificOutput.decision")
		return func() {
			switch {
			case !a.hookHidesDialog && a.dialog != d:
			case !decision.Exists():
				a.dialog = d
			case decision.Get("behavior").Str == "allow":
				a.dialog = nil
				a.use(call, decision.Get("updatedInput.answers").Raw)
			case decision.Get("interrupt").Bool():
				a.interrupt()
			default:
				a.dialog = nil
				a.note(a.settledLines(call)...)
				a.ask(decision.Get("message").Str)
			}
		}
	})
}

func (a *agent) use(call *toolCall, answers string) {
	a.note(a.settledLines(call)...)
	command, isShell := call.input["command"].(string)
	if !isShell {
		a.ask(cmp.Or(answers, "User has approved your plan."))
		return
	}
	a.later(func(t *turn) func() {
		shell := exec.CommandContext(t, "/bin/sh", "-c", command)
		shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
		output, _ := shell.CombinedOutput() // the model reads of a failure
		return func() { a.ask(string(output)) }
	})
}
