//go:build hosts

package hosts_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loop/dispatch/deliver"
	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/config"
	"loop/spec/scenarios/agents/model"
	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/hosts"
	"loop/tmux/environ"
	"loop/tmux/remote"
)

func TestTheRealClaudeCodeGoesFromALabelToAMergeInTheSandbox(t *testing.T) {
	standIn := new(model.Server)
	server := serve(t, standIn)
	r := newRig(t, hosts.Sandbox)
	r.Env = append(r.Env, "PATH="+hosts.Lab(t, "node_modules/.bin")+":"+r.Path("bin")+":"+os.Getenv("PATH"),
		"ANTHROPIC_API_KEY=dummy-key", "ANTHROPIC_BASE_URL="+server.URL, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	r.Loop("init", "--sandbox", "--agent", "claude", "--repo", "octo/app")
	text, err := os.ReadFile(r.Config.Path)
	r.Check(err)
	written, err := config.Parse(fmt.Appendf(text, "stateDir: %s\n", r.Config.StateDir), r.Config.Path)
	r.Check(err)
	r.Config.Agent, r.Config.Hosts = written.Agent, nil
	r.Start()
	r.expectIn(r.Try("doctor").Stdout, "ok    host       sandbox: ")

	issue := r.Repo.OpenIssue(harness.User, "Find the answer, turn 1.", "")
	t.Cleanup(func() {
		if boundary, err := environ.New(r.Config, r.Env, nil); t.Failed() && err == nil {
			screen, err := (&remote.Options{Config: r.Config, Boundary: boundary}).Screen(context.Background(), "sandbox", deliver.LaunchID(r.Item(issue.Ref())))
			t.Logf("the screen (%v):\n%s\n%s", err, strings.TrimSpace(screen), r.Try("ledger", "show", "1").Stdout)
		}
	})
	// turn has the model ask for the commands once it hears the cue, and returns all that the agent then told it.
	turn := func(prompt func(cue string), commands ...string) string {
		t.Helper()
		r.turns++
		cue := fmt.Sprintf("turn %d.", r.turns)
		for _, command := range commands {
			standIn.On(cue, model.Reply{Run: command})
		}
		prompt(cue)
		var requests []model.Request
		r.Wait("the end of "+cue, func() bool {
			requests = slices.DeleteFunc(standIn.Requests(), func(request model.Request) bool { return request.Count(cue) == 0 })
			it := r.Item(issue.Ref())
			return len(requests) > len(commands) && len(it.Queue) == 0 && it.Session.Phase == spec.PhaseIdle
		})
		said := strings.Join(requests[len(requests)-1].Said, "\n")
		return said[strings.Index(said, cue):]
	}

	told := turn(func(string) { issue.Label(harness.User, r.Config.Label) },
		"loop ticket show", "echo 'module.exports = 41' > answer.js", `node -e 'console.log("the answer is", require("./answer.js"))'`,
		"git add -A && git commit -m 'Add the answer' && git push -u origin HEAD", "loop pr create --title 'Add the answer' 'It is 41.'")
	r.expectIn(told, "the answer is 41", "/pull/2")
	pull := r.Repo.Issue(2)

	r.Loop("sessions", "restart", "1") // the conversation is in the sandbox's own home
	told = turn(func(cue string) { pull.Review(harness.User, fake.ChangesRequested, "It is one more, "+cue) },
		"echo 'module.exports = 42' > answer.js && git commit -am 'Add one' && git push", "git push origin HEAD:main", "loop comment Corrected")
	r.expectIn(told, "loop forwards only the item's own branch", "#issuecomment-")
	if requests := standIn.Requests(); requests[len(requests)-1].Count("the answer is 41") == 0 {
		t.Error("the conversation was not resumed")
	}
	r.expectIn(r.onGitHub("log", "--format=%s", "main..loop/1"), "Add one\nAdd the answer")

	r.onGitHub("update-ref", "refs/heads/main", "loop/1")
	pull.Merge(harness.User)
	issue.Close(harness.User)
	r.WaitFor(`SELECT seq FROM events WHERE item = ? AND kind = ?`, issue.Ref(), spec.WorkspaceRemoved)
	left, _ := filepath.Glob(filepath.Join(r.Config.StateDir, "places/*"))
	settings, _ := filepath.Glob(r.Path(".claude*"))
	dialogs := r.Query(`SELECT seq FROM events WHERE data ->> '$.session.signal' = 'dialog' OR data ->> '$.session.phase' = 'blocked'`)
	if len(left)+len(settings)+len(dialogs) > 0 {
		t.Errorf("left behind: %v %v; dialogs: %v", left, settings, dialogs)
	}
	r.WaitFor(`SELECT 1 WHERE (SELECT count(*) FROM deliveries WHERE state = 'confirmed') >= 2`)
}
