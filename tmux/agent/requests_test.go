package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
	"loop/spec/host"
)

// waitingHook is a request's hook. Its output comes when it ends.
type waitingHook struct {
	id     string
	kill   func()
	output chan string
}

func (r *run) ask(fields string) *waitingHook {
	ctx, kill := context.WithCancel(r.t.Context())
	h, nudged := &waitingHook{kill: kill, output: make(chan string, 1)}, make(chan struct{}, 2)
	go func() {
		var output strings.Builder
		input := fmt.Sprintf(`{%s,"transcript_path":%q}`, fields, r.transcript)
		if err := awaitVerdict(ctx, r.path, strings.NewReader(input), &output, func() { nudged <- struct{}{} }); err != nil {
			output.WriteString(err.Error())
		}
		h.output <- output.String()
	}()
	<-nudged
	r.ends()
	open := r.Requests()
	h.id = open[len(open)-1].ID
	return h
}

func shell(command string) string {
	return `"tool_name":"Bash","tool_input":{"command":` + quote(command) + `}`
}

// review returns the requests that are open after a look at a screen, some time from now.
func (r *run) review(picture string, later time.Duration) []spec.Asking {
	r.ends()
	_, err := r.Review(screen("", picture), time.Time{}, time.Now().Add(later))
	r.check(err)
	return r.Requests()
}

func TestARequestShowsAllThatItWouldAllow(t *testing.T) {
	t.Setenv("CLAUDE_PROJECT_DIR", "/work")
	for input, want := range map[string]string{
		`"cwd":"/work","tool_name":"Bash","tool_input":{"command":"a\nb","description":"Harmless","timeout":5,"run_in_background":false}`: "a\nb",
		`"cwd":"/work/sub","tool_name":"Bash","tool_input":{"command":"rm *","dangerouslyDisableSandbox":true}`:                           "rm *\n# cwd: \"sub\"\n# dangerouslyDisableSandbox: true",
		`"tool_name":"Write","tool_input":{"file_path":"/x","content":"<y>"}`:                                                             "{\n  \"file_path\": \"/x\",\n  \"content\": \"<y>\"\n}",
		`"details":{"type":"exec","command":"ls; id"}`:                                                                                    "ls; id",
		shell(strings.Repeat("x", maxText)):                                                                                               strings.Repeat("x", maxText),
	} {
		if a := askingOf(gjson.Parse("{" + input + "}")); a.Text != want || a.Flaw != "" || a.Kind != spec.RequestPermission {
			t.Errorf("%.200s: %.200v", input, fmt.Sprint(a))
		}
	}
	if a := askingOf(gjson.Parse("{" + shell(strings.Repeat("x", maxText+1)) + "}")); a.Flaw != spec.FlawTooLong || len(a.Text) != maxText {
		t.Errorf("past the limit: %d bytes, and the flaw %q", len(a.Text), a.Flaw)
	}
}

func TestARequestIsTheSameInEachCheckout(t *testing.T) {
	t.Setenv("CLAUDE_PROJECT_DIR", "")
	for workdir, want := range map[string]string{
		"/items/7": "ls", "/items/7/web/": "ls\n# workdir: \"web\"", "/items/7/../8": "ls\n# workdir: \"/items/7/../8\"", "/items/70": "ls\n# workdir: \"/items/70\"",
	} {
		if a := askingOf(gjson.Parse(`{"cwd":"/items/7","tool_name":"Bash","tool_input":{"command":"ls","workdir":"` + workdir + `"}}`)); a.Text != want {
			t.Errorf("in %s: %q, want %q", workdir, a.Text, want)
		}
	}
}

func TestCodexsRequestShowsWhatOnlyItsTranscriptHas(t *testing.T) {
	r := newRun(t, "codex")
	for _, payload := range []string{
		`"type":"function_call","call_id":"1","arguments":"{\"cmd\":\"rm *\",\"shell\":\"of a call that is over\"}"`,
		`"type":"function_call_output","call_id":"1"`,
		`"type":"function_call","call_id":"2","arguments":"{\"cmd\":\"rm *\",\"workdir\":\"/home\",\"sandbox_permissions\":\"require_escalated\",\"justification\":\"Why\"}"`,
		`"type":"function_call","call_id":"3","arguments":"{\"cmd\":\"rm *\",\"workdir\":\"/tmp\"}"`,
	} {
		r.line(r.transcript, `"type":"response_item","payload":{`+payload+`}`)
	}
	r.hook(host.SignalDialog, `"turn_id":"t",`+shell("rm *")+",")
	const want = "rm *\n# sandbox_permissions: \"require_escalated\"\n# workdir: [\"/home\",\"/tmp\"]"
	if open := r.review(codexTrust, 0); len(open) != 1 || open[0].Text != want || !open[0].TerminalOnly {
		t.Errorf("%+v", open)
	}
}

func TestOfTwoRequestsOnlyTheOneThatWasAnsweredCloses(t *testing.T) {
	r := newRun(t, "claude")
	r.hook(host.SignalPrompt, "")
	for _, command := range []string{"one", "two"} {
		r.line(r.transcript, `"type":"assistant","message":{"content":[{"type":"tool_use","id":"`+command+`","name":"Bash","input":{"command":"`+command+`"}}]}`)
	}
	one, two := r.ask(shell("one")), r.ask(shell("two"))
	r.line(r.transcript, `"type":"call-started","toolUseId":"one"`) // a person has allowed it at the terminal
	r.restart()
	if open := r.review(claudeAsks, 0); len(open) != 1 || open[0].ID != two.id || open[0].TerminalOnly || <-one.output != "" {
		t.Fatalf("%+v", open)
	}
	if err := r.Answer(t.Context(), host.Answer{Request: one.id, Verdict: spec.VerdictAllow}); !errors.Is(err, host.ErrRequestClosed) {
		t.Errorf("a verdict on the first: %v", err)
	}
	r.check(r.Answer(t.Context(), host.Answer{Request: two.id, Verdict: spec.VerdictDeny, Reason: "No."}))
	const denial = `{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"deny","message":"No."}}}`
	if output := <-two.output; output != denial || len(r.review(claudeAsks, 0)) > 0 {
		t.Errorf("the hook printed %s, and %+v is open", output, r.Requests())
	}
}

func TestADeadHookApprovesNothingAndLeavesItsRequestToTheDialog(t *testing.T) {
	r := newRun(t, "claude")
	h := r.ask(shell("one"))
	if len(r.review(claudeIdle, 0))+len(r.review(claudeIdle, time.Hour)) != 2 {
		t.Fatal("a request whose dialog has yet to show was closed")
	}
	watch := r.Watch()
	before := watch.Stamp()
	h.kill()
	if output, open := <-h.output, r.review(claudeAsks, 0); output != "" || !open[0].TerminalOnly || watch.Stamp() == before {
		t.Errorf("it printed %q, and %+v is open", output, open)
	}
	if err := r.Answer(t.Context(), host.Answer{Request: h.id, Verdict: spec.VerdictAllow}); !errors.Is(err, host.ErrRequestClosed) {
		t.Errorf("a verdict: %v", err)
	}
	closed := len(r.review(claudeIdle, 0)) == 0
	if r.restart(); !closed || len(r.review(claudeAsks, 0)) > 0 {
		t.Error("it outlasts its dialog")
	}
}

func TestAHookEndsWithItsTurnOrItsLaunch(t *testing.T) {
	r := newRun(t, "claude")
	own, background := r.ask(shell("one")), r.ask(`"agent_id":"helper",`+shell("two"))
	r.hook(host.SignalStopped, "")
	if open := r.review(claudeIdle, time.Hour); len(open) != 1 || open[0].ID != background.id || <-own.output != "" {
		t.Errorf("after the turn: %+v", open)
	}
	r.check(Forget(r.StateDir, item, r.ID))
	if output := <-background.output; output != "" {
		t.Errorf("it printed %s", output)
	}
}
