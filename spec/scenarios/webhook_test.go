package scenarios

import (
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"loop/spec/scenarios/payloads"
	"loop/spec/scenarios/standin"
)

func TestEverySamplePayloadIsAcceptedAndDecided(t *testing.T) {
	all := payloads.All()
	w := newWorld(t)
	w.Start()
	var names []string
	for _, file := range all {
		names = append(names, file.Name)
		expect(w, "the status for "+file.Name, w.Post(file.Event, file.Body), http.StatusAccepted)
	}
	w.Kill()
	expect(w, "the events with a payload and a decision", w.Query(`
		SELECT kind FROM events e JOIN payloads p ON p.event_seq = e.seq
		WHERE EXISTS (SELECT 1 FROM decisions WHERE event_seq = e.seq AND reason NOT IN ('', 'malformed')) ORDER BY seq`), names)
}

func TestASampleLabelAndCommentReachTheAgent(t *testing.T) {
	label, comment := payloads.Get(t, "issues.labeled"), payloads.Get(t, "issue_comment.created")
	w := newWorld(t)
	w.Start()
	const item = "octo/app#1"
	w.Post(label.Event, label.Body)
	expectIn(w, "the first prompt", w.WaitPrompt(item, `"label":{"name":"loop"}`), "Standing rules")

	w.Post(comment.Event, comment.Body)
	expect(w, "the status of a redelivery", w.Post(comment.Event, comment.Body), http.StatusAccepted)
	prompt := w.WaitPrompt(item, "Please keep the cursor there too.")
	expectIn(w, "the prompt", prompt, strings.TrimSpace(w.Loop("render", "--event", comment.Event, "--excerpt", w.Write("comment.json", string(comment.Body)))))
	if n := utf8.RuneCountInString(prompt); n > 450 {
		t.Errorf("the prompt has %d characters:\n%s", n, prompt)
	}
	settle(w)
	var input []standin.Kind
	for _, record := range w.Log(item) {
		input = append(input, record.Kind)
	}
	expect(w, "what the agent got", input, []standin.Kind{standin.Started, standin.Pasted, standin.Prompt, standin.Pasted, standin.Prompt})
	expectNothingLeft(w)
}

func TestGatesReadPastTheCutAndLongTextArrivesWhole(t *testing.T) {
	w := newWorld(t)
	w.Start()
	issue := w.Started("Fix the login")
	long, chinese := strings.Repeat("word ", 2000)+"\n\n", strings.Repeat("漢字文", 1000)

	issue.Comment("outsider", tagged("outsider"))
	issue.Comment(user, tagged("marked")+long+"<!-- the-loop:agent-comment -->")
	issue.Comment(user, chinese+"\x1b[201~\rkeys\x03")
	w.WaitPrompt(issue.Ref(), `"body":"`+chinese+`\u001b[201~\rkeys\u0003"`)
	paused := issue.Comment(user, tagged("paused")+long+"/loop pause")
	expect(w, "the status", w.Query(`SELECT status FROM sessions`), []string{"paused"})
	issue.Comment(user, "/loop resume")

	expect(w, "what the agent heard", heard(w, issue.Ref(), "paused"), []string{"paused"})
	w.WaitPrompt(issue.Ref(), paused.URL())
	expect(w, "keys outside a paste", w.Log(issue.Ref()).Of(standin.Typed), nil)
	expect(w, "what was ignored", w.Query(`SELECT reason FROM timeline WHERE decision = 'ignore' AND event LIKE 'issue_comment%' AND url != ?`,
		awaitStatus(w, issue).URL()), []string{"unauthorized", "self-authored"})
}
