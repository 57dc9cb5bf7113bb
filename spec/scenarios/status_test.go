package scenarios

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"loop/ingress/github/fake"
	"loop/spec"
)

func TestTheStatusCommentFollowsAnItemToItsEnd(t *testing.T) {
	w := newWorld(t)
	w.Config.Notify.Command = []string{w.Install("ring", `{ cat; echo "$*$GH_TOKEN"; } >>"$HOME/rung"`)}
	w.Start()
	issue := w.Started(`Fix $(reboot) for @everyone`)
	first := awaitStatus(w, issue, "**Working** since", "As of")

	pull := w.Repo.OpenPull(user, fake.Pull{Title: "Fix", Body: "Fixes #1"})
	w.Repo.RunWorkflow(pull.Pull().Head, "CI", fake.Job{Name: "test", Conclusion: "success"})
	last := awaitStatus(w, issue, "**Waiting for a person**", "waiting for a review", "CI has passed", "#2")
	expect(w, "the comment that is edited", last.URL(), first.URL())
	var rung []byte
	w.Wait("the notice and notify.command", func() bool {
		rung, _ = os.ReadFile(w.Path("rung")) // it comes with the first alert
		return strings.HasSuffix(string(rung), "}\n\n") && len(notices(pull)) > 0
	})
	expectIn(w, "the notice", onlyNotice(w, pull), "@"+user, "review")
	expect(w, "the alert", gjson.GetBytes(rung, "[item,title,reason]").Raw, `["octo/app#1","Fix $(reboot) for @everyone","review"]`)

	w.Kill()
	w.Start()
	pull.Merge(user)
	issue.Close(user)
	last = awaitStatus(w, issue, "**Done**", "merged")
	expect(w, "the comment after a restart", last.URL(), first.URL())
	if heard := strings.Join(w.Log(issue.Ref()).Prompts(), ""); strings.Contains(heard, "As of") || strings.Contains(last.Body(), "everyone") {
		t.Errorf("the status came back as input, or holds GitHub's text:\n%s\n%s", heard, last.Body())
	}
}

func TestADeletedStatusCommentIsPostedAgainOnce(t *testing.T) {
	w := newWorld(t)
	w.Start()
	issue := w.Started("Fix the login")
	for range 2 {
		status := awaitStatus(w, issue, "**Working**")
		w.Wait("loop to know its comment", func() bool { return w.Item(issue.Ref()).StatusComment.ID == status.ID })
		status.Delete(user)
	}
	issue.Comment(user, "/loop pause")
	w.Wait("the pause", func() bool { return w.Item(issue.Ref()).Condition.Situation == spec.SituationPaused })
	if w.Item(issue.Ref()).StatusComment.Queued || slices.ContainsFunc(issue.Comments(), isStatus) {
		t.Errorf("a status comment that was deleted twice comes again")
	}
}
