package prompt_test

import (
	"bytes"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	"loop/dispatch/prompt"
	"loop/spec"
)

func notice(reason spec.Notice, cause spec.Cause) spec.Post {
	return spec.Post{
		ID: "12.1", Created: time.Unix(1700000000, 5), Item: "octo/app#7", Notice: reason, Cause: cause, Attempts: 5,
		About: spec.Object{Kind: spec.ObjectInlineComment, On: "octo/app#9", ID: 44},
	}
}

func TestGaveUpNotice(t *testing.T) {
	want := "<!-- the-loop:agent-comment -->\n<!-- the-loop:notice 12.1 1700000000 -->\n\n" +
		"Could not deliver [this inline comment](https://git.example/octo/app/pull/9#discussion_r44) after 5 attempts: " +
		"the agent could not be started. Comment `/loop retry` to try again, or post it again. " +
		"The operator can see the details with `loop ledger show octo/app#7`.\n\n<sub>Posted automatically by loop.</sub>"
	if diff := cmp.Diff(want, prompt.Notice(notice(spec.NoticeGaveUp, spec.SpawnFailed.Cause()), "https://git.example")); diff != "" {
		t.Error(diff)
	}
}

func TestEveryNoticeHasItsOwnWordsAndNoCommand(t *testing.T) {
	command := regexp.MustCompile(`(?im)^\s*(/loop|the-loop)`)
	seen := map[string]bool{}
	// The empty reason and causes stand for the fallbacks, which no known one may use.
	for reason, causes := range map[spec.Notice][]spec.Cause{
		"": {""}, spec.NoticeWaiting: {""}, spec.NoticeUnconfirmed: {""}, spec.NoticeCIMuted: {""}, spec.NoticeUnhandled: {""},
		spec.NoticeReopened: {"", spec.StartLost},
		spec.NoticeBlocked:  {"", spec.StuckLaunching, spec.StuckUnreachable},
		spec.NoticeGaveUp:   {"", spec.SpawnFailed.Cause(), spec.PasteFailed.Cause(), spec.AgentDied.Cause(), spec.QueueFull.Cause()},
		spec.NoticeRefused: {
			"", spec.Ambiguous.Cause(), spec.NotStarted.Cause(), spec.AlreadyRunning.Cause(), spec.AlreadyPaused.Cause(),
			spec.NothingToResume.Cause(), spec.NothingToRetry.Cause(), spec.NothingToClean.Cause(), spec.StillRunning.Cause(), spec.Stale.Cause(),
		},
	} {
		for _, cause := range causes {
			post := notice(reason, cause)
			body := prompt.Notice(post, "https://github.com")
			if seen[body] || command.MatchString(body) || !strings.HasPrefix(body, spec.Marker+"\n"+prompt.NoticeID(post)) {
				t.Errorf("%s %s:\n%s", reason, cause, body)
			}
			seen[body] = true
		}
	}
	if body := prompt.Notice(notice(spec.NoticeBlocked, ""), ""); !strings.Contains(body, "`loop sessions attach octo/app#7`") {
		t.Errorf("no way to attach in\n%s", body)
	}
	if body := prompt.Notice(notice(spec.NoticeRefused, spec.NotStarted.Cause()), ""); strings.Contains(body, "Did not run") {
		t.Errorf("a late start runs the command after all, and yet\n%s", body)
	}
}

// checkSigned holds that the attribution is a paragraph of its own, and so visible.
func checkSigned(t rapid.TB, body string) {
	signed := prompt.Signed(body)
	source := []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(signed))
	last, ok := goldmark.DefaultParser().Parse(text.NewReader(source)).LastChild().(*ast.Paragraph)
	if !ok || !bytes.HasPrefix(last.Lines().Value(source), []byte("<sub>Posted by")) ||
		!strings.HasPrefix(signed, spec.Marker+"\n"+strings.TrimRight(body, " \t\r\n")) {
		t.Fatalf("%q", signed)
	}
}

func TestSignedClosesOnlyWhatIsOpen(t *testing.T) {
	for body, closer := range map[string]string{
		"done": "", "```\nx\n```": "", "> ```\n> x": "", "- a\n  ```\n  x": "",
		"```": "```\n", "a\n ~~~~go ~\n```\n~~~": "~~~~\n", "<!-- hidden": "-->\n", "<pre>": "</pre>\n",
	} {
		want := spec.Marker + "\n" + body + "\n" + closer + "\n<sub>Posted by a coding agent through loop.</sub>"
		if got := prompt.Signed(body); got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}

func TestTheAttributionIsAlwaysVisible(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"```", "~~~", "`", "\n", "\r", " ", "\t", "> ", "- ", "a", "<!--", "-->", "<pre>", "<div>", "<?", "<!A", "<![CDATA["})
	rapid.Check(t, func(t *rapid.T) { checkSigned(t, strings.Join(rapid.SliceOf(pieces).Draw(t, "body"), "")) })
}

func FuzzSigned(f *testing.F) {
	f.Add("a\n  ```go\r\n<!--")
	f.Fuzz(func(t *testing.T, body string) { checkSigned(t, body) })
}

func TestCheckLengthCountsCharacters(t *testing.T) {
	room := prompt.MaxPost - len(prompt.Signed(""))
	if err := prompt.CheckLength(prompt.Signed(strings.Repeat("界", room))); err != nil {
		t.Error(err)
	}
	if err := prompt.CheckLength(prompt.Signed(strings.Repeat("x", room+1))); err == nil || !strings.Contains(err.Error(), "1 character over") {
		t.Errorf("one too many: %v", err)
	}
}
