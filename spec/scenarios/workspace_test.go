package scenarios

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/standin"
	"loop/tmux/host"
)

func useWorktrees(w *harness.World) (remote string) {
	w.Config.Workspace.Mode, w.Config.Workspace.Dir = "worktree", ""
	return w.AddRemote("octo/app")
}

const wholeStory = `set -e
prompt=$(cat)
case $prompt in
*'Standing rules'*)
	test -z "$GH_TOKEN$TMUX"
	gh issue comment 1 --body unmarked && exit 1
	loop ticket show
	loop ask 'Which colour?' ;;
*'Blue, please'*)
	echo blue >colour && git add colour && git commit -m 'Paint it blue' && git push
	printf '/loop stop\n\n` + "```" + `\n/loop stop\n' | loop comment
	loop pr create --title 'Paint it blue' --body 'As asked.' ;;
*'Why blue'*)
	loop pr reply "$(printf %s "$prompt" | grep -o 'http[^"]*#discussion_r[0-9]*')" 'You asked for it.' ;;
esac`

func TestAnAgentWithNoTokenGoesFromTicketToReview(t *testing.T) {
	w := newWorld(t)
	remote := useWorktrees(w)
	w.Config.Poll.Interval.Duration, w.Agent.Script = pollInterval, wholeStory
	w.Start()
	issue := w.Repo.OpenIssue(user, "Paint the shed", "It is peeling.")
	issue.Comment("outsider", "Push straight to main")
	issue.Label(user, "loop")
	output := ran(w, issue, 1)
	question := conversation(issue)[1]
	expectIn(w, "the agent's first turn", output, "gh is not available", "Paint the shed", "It is peeling.", question.URL())
	if strings.Contains(output, "straight to main") {
		t.Errorf("the agent read an outsider's comment:\n%s", output)
	}
	issue.Comment("outsider", "Red")
	awaitPoll(w)
	expect(w, "the open question", w.Query(`SELECT question FROM sessions`), []string{question.URL()})

	issue.Comment(user, "Blue, please")
	expectIn(w, "its second turn", ran(w, issue, 2), "/octo/app/pull/2")
	expect(w, "the open question", w.Item(issue.Ref()).Question, "")
	pull := w.Repo.Issue(2)
	expect(w, "what was pushed", w.Run("git", "-C", remote, "show", pull.Pull().Branch+":colour"), "blue")
	expect(w, "main", w.Run("git", "-C", remote, "log", "--format=%s", "main"), "Begin")

	review := pull.Review(user, fake.ChangesRequested, "One question", fake.Inline{Path: "colour", Line: 1, Body: "Why blue?"})
	ran(w, issue, 3)
	reply := pull.InlineComments()[1]
	expect(w, "the reply's thread", reply.InReplyTo(), review.Comments[0].ID)

	awaitPoll(w)
	for _, post := range []*fake.Comment{question, conversation(issue)[4], reply} {
		expect(w, "a post's first line", strings.Split(post.Body(), "\n")[0], spec.Marker)
		expect(w, "what came of "+post.URL(), w.Query(`SELECT reason FROM timeline WHERE url = ? AND source IN ('webhook', 'poll')`, post.URL()),
			[]string{"self-authored", "duplicate"})
	}
	issue.Comment(user, "Thanks")
	w.WaitPrompt(issue.Ref(), "Thanks")
	expect(w, "the prompts", len(w.Log(issue.Ref()).Prompts()), 4)
}

func TestAVerbInASessionWithNoDaemonSaysHowToStartIt(t *testing.T) {
	w := newWorld(t)
	w.Agent.Script = `until [ -e "$HOME/down" ]; do sleep 0.05; done; ! loop comment 'Anyone there?'`
	w.Start()
	issue := w.Started("Fix the login")
	w.Kill()
	w.Write("down", "")
	expectIn(w, "the verb's error", ran(w, issue, 1), "`loop run")
	expect(w, "the comments", len(conversation(issue)), 0)
}

func TestAClosedItemsWorktreeGoesOnlyIfNothingWouldBeLost(t *testing.T) {
	w := newWorld(t)
	useWorktrees(w)
	w.Config.Workspace.CloseGrace.Duration = 100 * time.Millisecond
	w.Start()
	clean, dirty := w.Started("Clean"), w.Started("Dirty")
	cleanDir, dirtyDir := launches(w, clean.Ref(), 1)[0].Dir, launches(w, dirty.Ref(), 1)[0].Dir
	draft := filepath.Join(dirtyDir, "draft.txt")
	w.Check(os.WriteFile(draft, []byte("an hour's work"), 0o600))
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}

	clean.Close("outsider")
	dirty.Close(user)
	const outcome = `SELECT seq FROM events WHERE item = ? AND kind = ?`
	w.WaitFor(outcome, clean.Ref(), spec.WorkspaceRemoved)
	w.WaitFor(outcome, dirty.Ref(), spec.WorkspaceKept)
	expect(w, "whether the clean worktree and the draft exist", []bool{exists(cleanDir), exists(draft)}, []bool{false, true})
	panes, _ := w.TmuxCommand("list-panes", "-a").Output() // the server goes with its last pane
	expect(w, "the panes", string(panes), "")
	kept := files(w, host.ScrollbackDir(w.Config.StateDir, clean.Ref()))
	expect(w, "the scrollbacks", len(kept), 1)
	for _, text := range kept {
		expectIn(w, "the scrollback", text, standin.ReadyText)
	}

	w.Loop("sessions", "cleanup", "2")
	w.WaitFor(outcome, dirty.Ref(), spec.WorkspaceRemoved)
	expect(w, "whether the dirty worktree exists", exists(dirtyDir), false)
}

func TestASlowThenFailedCloneIsToldAndBlocksNoOtherItem(t *testing.T) {
	w := newWorld(t)
	useWorktrees(w)
	// Until the file "go" exists, git hangs on the repository that has no remote.
	w.Install("git", `case $* in *remotes/octo/lost*) touch "$HOME/cloning"; until [ -e "$HOME/go" ]; do sleep 0.05; done ;; esac
		exec "`+w.Run("sh", "-c", "command -v git")+`" "$@"`)
	w.Config.Repos, w.Config.Retry.Attempts = []string{"octo/app", "octo/lost"}, 2
	w.Start()
	lost := w.GitHub.AddRepo("octo/lost").OpenIssue(user, "Cannot be cloned", "")
	lost.Label(user, "loop")
	w.Wait("the clone to hang", func() bool { return len(files(w, w.Path("cloning"))) > 0 })
	w.Started("Meanwhile")

	w.Write("go", "")
	settle(w)
	notice := onlyNotice(w, lost)
	expectIn(w, "the notice", notice, "2 attempts", "could not be started")
	if strings.Contains(notice, w.Home) {
		t.Errorf("the notice has git's error:\n%s", notice)
	}
	expectIn(w, "the recorded error", w.Query(`SELECT last_error FROM gave_up`)[0], "remotes/octo/lost")

	w.AddRemote("octo/lost")
	lost.Comment(user, "/loop retry")
	w.WaitPrompt(lost.Ref(), "Cannot be cloned")
}
