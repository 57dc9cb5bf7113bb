package scenarios

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/standin"
	"loop/tmux"
)

func expect[V any](w *harness.World, what string, got, want V) {
	w.T.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.T.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func expectIn(w *harness.World, what, text string, parts ...string) {
	w.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.T.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

// expectRefusal runs a command that must fail with one line that has these parts.
func expectRefusal(w *harness.World, args string, status int, parts ...string) {
	w.T.Helper()
	result := w.Try(strings.Fields(args)...)
	if result.Status != status || result.Stdout != "" || strings.Count(result.Stderr, "\n") != 1 {
		w.T.Errorf("loop %s: want status %d and one line on stderr, got %+v", args, status, result)
	}
	expectIn(w, "the refusal of loop "+args, result.Stderr, parts...)
}

var tagPattern = regexp.MustCompile(`\[tag ([^\]]+)\]`)

// tagged is a comment's body by which tags can tell it from the others.
func tagged(name string) string { return "[tag " + name + "]" }

func tags(text string) []string {
	var names []string
	for _, match := range tagPattern.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// heard returns the tags that an item's agents have been sent, once the one named last is among them.
func heard(w *harness.World, item spec.Ref, last string) []string {
	w.T.Helper()
	w.WaitPrompt(item, tagged(last))
	return tags(strings.Join(w.Log(item).Prompts(), "\n"))
}

// launches waits until an item's agent has started n times, and returns those starts.
func launches(w *harness.World, item spec.Ref, n int) standin.Log {
	w.T.Helper()
	w.Wait("a launch for "+string(item), func() bool { return len(w.Log(item).Of(standin.Started)) >= n })
	return w.Log(item).Of(standin.Started)
}

// settle waits until no delivery or post is left to make, other than an edit of a status comment.
func settle(w *harness.World) {
	w.T.Helper()
	w.WaitFor(`SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM deliveries WHERE state IN ('queued', 'held'))
		AND NOT EXISTS (SELECT 1 FROM state WHERE kind = 'post' AND value ->> '$.status' IS NULL)`)
}

func expectNoAttemptSpent(w *harness.World) {
	w.T.Helper()
	expect(w, "spent attempts", w.Query(`SELECT id || ': ' || coalesce(last_error, reason) FROM deliveries WHERE attempts > 0`), nil)
}

func expectNothingLeft(w *harness.World) {
	w.T.Helper()
	expect(w, "tmux's buffers", w.Tmux("list-buffers"), "")
	for _, dir := range []string{filepath.Join(w.Config.StateDir, tmux.ScratchDir), w.Path("tmp")} {
		expect(w, "what is left in "+dir, files(w, dir), nil)
	}
}

// files returns the content of every regular file under dir.
func files(w *harness.World, dir string) map[string]string {
	w.T.Helper()
	contents := map[string]string{}
	w.Check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			contents[path] = string(data)
		}
		if os.IsNotExist(err) { // a running daemon's files come and go
			return nil
		}
		return err
	}))
	return contents
}

// ran waits for the agent's script to end for the nth time, and returns its output. It must succeed.
func ran(w *harness.World, issue *fake.Issue, n int) string {
	w.T.Helper()
	w.Wait("the agent's script", func() bool { return len(w.Log(issue.Ref()).Of(standin.Ran)) >= n })
	run := w.Log(issue.Ref()).Of(standin.Ran)[n-1]
	if run.Error != "" {
		w.T.Fatalf("the agent's script, run %d: %s\n%s", n, run.Error, run.Text)
	}
	return run.Text
}

func isStatus(c *fake.Comment) bool {
	return strings.HasPrefix(c.Body(), spec.Marker+"\n"+spec.StatusMarker+"\n")
}

// conversation returns a ticket's comments, without its status comment.
func conversation(issue *fake.Issue) []*fake.Comment {
	return slices.DeleteFunc(issue.Comments(), isStatus)
}

// awaitStatus returns a ticket's one status comment, once that has all these parts.
func awaitStatus(w *harness.World, issue *fake.Issue, parts ...string) *fake.Comment {
	w.T.Helper()
	var found []*fake.Comment
	w.Wait(fmt.Sprintf("the status comment of %s to say %q", issue.Ref(), parts), func() bool {
		found = slices.DeleteFunc(issue.Comments(), func(c *fake.Comment) bool { return !isStatus(c) })
		return len(found) > 0 && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(found[0].Body(), part) })
	})
	expect(w, "the number of status comments", len(found), 1)
	return found[0]
}

// notices returns the bodies of loop's notices on a ticket.
func notices(issue *fake.Issue) []string {
	var bodies []string
	for _, comment := range issue.Comments() {
		if strings.HasPrefix(comment.Body(), spec.Marker+"\n<!-- the-loop:notice ") {
			bodies = append(bodies, comment.Body())
		}
	}
	return bodies
}

func onlyNotice(w *harness.World, issue *fake.Issue) string {
	w.T.Helper()
	all := notices(issue)
	if len(all) != 1 {
		w.T.Fatalf("%s has %d notices, want one: %q", issue.Ref(), len(all), all)
	}
	return all[0]
}
