package prompt

import (
	"strings"
	"testing"

	"loop/spec"
	"loop/spec/config"
)

func TestAForgottenPromptIsRepeatedOnceHoweverOftenItFails(t *testing.T) {
	r, err := New(config.Prompt{})
	if err != nil {
		t.Fatal(err)
	}
	comment := func(seq int64, body string) []Part {
		return []Part{{Event: spec.Event{Seq: seq, Kind: "issue_comment.created", Data: spec.Data{Comment: &spec.Comment{Body: body}}}}}
	}
	text, _ := r.Render(Request{Item: "octo/app#1", First: true, Parts: comment(1, "use a cookie")})
	var sizes []int
	for seq := range int64(3) {
		text, _ = r.Render(Request{Item: "octo/app#1", Forgotten: text, Parts: []Part{{Event: spec.Event{Seq: seq + 2, Kind: spec.TimerDue}}}})
		sizes = append(sizes, len(text))
	}
	for _, part := range []string{"Standing rules:", "use a cookie", reminderStart, reminderEnd, "carry on with what you were asked", r.closing} {
		if strings.Count(text, part) != 1 || sizes[0] != sizes[2] {
			t.Fatalf("after prompts of %v bytes, %q is not once in:\n%s", sizes, part, text)
		}
	}

	for seq := range int64(100) {
		text, _ = r.Render(Request{Item: "octo/app#1", Forgotten: text, Parts: comment(seq+10, strings.Repeat("long ", 700))})
	}
	headings, excerpts := strings.Count(text, "Update from loop"), strings.Count(text, `{"comment":`)
	if len(text) > maxReminder+MaxBytes || headings != excerpts || !strings.Contains(text, "use a cookie") || !strings.Contains(text, `delivery "108"`) {
		t.Errorf("the prompt has %d bytes, %d headings and %d excerpts, or lacks the first or the latest", len(text), headings, excerpts)
	}
}
