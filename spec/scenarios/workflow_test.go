package scenarios

import (
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/harness"
)

// awaitPost returns the one comment that has text.
func awaitPost(w *harness.World, issue *fake.Issue, text string) string {
	w.T.Helper()
	var found []string
	w.Wait("a post that says "+text, func() bool {
		for _, c := range conversation(issue) {
			if strings.Contains(c.Body(), text) {
				found = append(found, c.Body())
			}
		}
		return found != nil
	})
	expect(w, "the number of posts that say "+text, len(found), 1)
	return found[0]
}

const carefulAgent = `set -e
case $(cat) in
*'You are in step 2'*) loop submit 'Built.' ;;
*'not built yet'*) git add . && git commit -qm Build && touch .loop/built && loop submit 'Built now.' ;;
*'every step of the workflow is done'*) git push -q && loop pr create --title Done 'All of it.' ;;
*'You are in step 1'*)
	loop pr create --title Early 'Too soon.' && exit 1
	echo '# Plan' >plan-1.md && echo 'Paint it red.' | loop submit ;;
*'Blue, please'*) echo 'Paint it blue.' >.loop/plan.md && loop submit --file .loop/plan.md ;;
esac`

func TestAWorkflowGoesThroughFeedbackAnApprovalAndACheck(t *testing.T) {
	w := newWorld(t)
	remote := useWorktrees(w)
	w.Agent.Script = carefulAgent
	w.Config.Workflows = map[string][]spec.Step{"careful": {
		{Name: "plan", Prompt: "Write a plan.", Approve: true, Document: "plan-{number}.md"},
		{Name: "build", Prompt: "Carry it out.", Check: "test -e .loop/built || { echo not built yet; false; }"},
	}}
	w.Start()
	issue := w.Repo.OpenIssue(user, "Paint the shed", "")
	issue.Comment(user, "/loop start carefull") //nolint:misspell // as people do
	expectIn(w, "the reply to an unknown name", awaitPost(w, issue, "no workflow of that name"), "`careful`, `plan`, `spec`")
	issue.Label(user, "loop:careful")
	expectIn(w, "the first turn", ran(w, issue, 1), `before a person has approved the step "plan"`, "version 1")
	expectIn(w, "version 1", awaitPost(w, issue, "**version 1**"), "@"+user, "> Paint it red.", "/loop approve")

	w.GitHub.HoldWebhooks()
	issue.Comment(user, "/loop approve")
	late := w.GitHub.TakeWebhooks()
	w.Kill()
	w.Config.Workflows["careful"] = []spec.Step{{Name: "other", Prompt: "This item never hears of this."}}
	w.Start()
	issue.Comment(user, "Blue, please")
	awaitPost(w, issue, "**version 2**")
	w.GitHub.Deliver(late...)
	awaitPost(w, issue, "no longer open")
	issue.Comment("outsider", "/loop approve")
	issue.Comment(user, "Looks good")
	awaitStatus(w, issue, "waiting for approval", "- [ ] **plan** (now)\n- [ ] build")

	issue.Comment(user, "/loop approve Use two coats.")
	w.WaitPrompt(issue.Ref(), "Use two coats.")
	w.Wait("the pull request", func() bool { return len(w.Item(issue.Ref()).Pulls) > 0 })
	awaitStatus(w, issue, "- [x] plan (approved)\n- [x] build")
	document := w.Run("git", "-C", remote, "show", "loop/1:plan-1.md")
	expectIn(w, "the document", document, "# Plan\n\n## Review comments\n", "### Version 2, approved by "+user, "> Looks good", "Use two coats.")
	if strings.Contains(document, "outsider") || strings.Contains(document, "Blue") {
		t.Errorf("the document has comments that are not on the approved version:\n%s", document)
	}
	expect(w, "the moves", strings.Join(w.Query(`SELECT reason FROM decisions WHERE kind = 'step' AND reason != 'remark' ORDER BY id`), " "),
		"chosen submitted submitted approved done recorded submitted check-failed submitted check-passed done")
}
