package scenarios

import (
	"testing"

	"loop/ingress/github/fake"
)

func TestAnAgentLooksAtAScreenshotAndCommitsNoneOfIt(t *testing.T) {
	w := newWorld(t)
	useWorktrees(w)
	w.Agent.Script = `set -e; loop ticket show; cat .loop/images/*.gif; test -z "$(git status --porcelain)"`
	w.Start()
	source := w.GitHub.Attach(fake.Attachment{Data: []byte("GIF89a of a peeling shed")})
	issue := w.Repo.OpenIssue(user, "Paint the shed", `<img width="400" alt="Image" src="`+source+`" />`)
	issue.Label(user, "loop")
	expectIn(w, "what the agent saw", ran(w, issue, 1), `Branch "loop/1", to be merged into the base "main"`, source+" is saved as /", "a peeling shed")
}
