package scenarios

import (
	"strings"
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

const answering = `set -e
case $(cat) in
*'Standing rules'*) git commit -q --allow-empty -m Paint; git push -q; loop pr create --title Paint --body 'As asked.' ;;
*'[tag ask]'*) loop ask 'Which one?' ;;
*'[tag elsewhere]'*) loop comment --item "$THE_LOOP_WORK_ITEM" 'Noted.' ;;
*) loop comment 'Because.' ;;
esac`

func TestAnAgentAnswersWhereItWasSpokenTo(t *testing.T) {
	w := newWorld(t)
	useWorktrees(w)
	w.Agent.Script = answering
	w.Start()
	issue := w.Started("Paint the shed")
	ran(w, issue, 1)
	pull := w.Repo.Issue(2)
	expectIn(w, "the description", pull.Pull().Body, "As asked.\n\nCloses #1\n")

	pull.Comment(user, "Why?")
	expectIn(w, "the answer on the pull request", ran(w, issue, 2), "/pull/2#issuecomment-")
	pull.Comment(user, tagged("elsewhere"))
	expectIn(w, "the comment with --item", ran(w, issue, 3), "/issues/1#issuecomment-")

	inline := pull.Review(user, fake.Commented, "", fake.Inline{Path: "colour", Line: 1, Body: tagged("ask")}).Comments[0]
	question := strings.TrimSpace(ran(w, issue, 4))
	expectIn(w, "the question in the thread", question, "/pull/2#discussion_r")
	expect(w, "what the item waits on", w.Item(issue.Ref()).Question, question)
	inline.Reply(user, "The blue one. Why not?")
	expectIn(w, "the answer in the thread", ran(w, issue, 5), "/pull/2#discussion_r")
	expect(w, "what the item waits on", w.Item(issue.Ref()).Question, "")

	issue.Comment(user, "And why that?")
	expectIn(w, "the answer on the issue", ran(w, issue, 6), "/issues/1#issuecomment-")
}

const straying = `
loop comment 'On my own item.'
loop comment --item 1 'On another.' 2>&1
loop sessions stop 2 2>&1
env -u THE_LOOP_SOCKET loop comment 'As a pane of the released version.'`

func TestASessionHasItsOwnSocketThroughARestart(t *testing.T) {
	w := newWorld(t)
	w.Agent.Script = straying
	w.Start()
	other := w.Repo.OpenIssue(user, "Another", "")
	issue := w.Started("Paint the shed")
	ran(w, issue, 1)
	w.Kill()
	w.Start()
	expect(w, "the reload", w.Reload(), true)
	issue.Comment(user, "Again.")
	expectIn(w, "what the agent saw", ran(w, issue, 2), "this session works on octo/app#2", "is for the operator")
	expect(w, "the comments on its item", len(conversation(issue)), 5)
	expect(w, "the comments on the other", len(other.Comments()), 0)
}
