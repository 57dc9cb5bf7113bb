// Package agents runs loop with each agent profile, and judges by what the
// stand-in model server received. The agent is the scripted one, or with the
// build tag "agents" the real program: see the script "run".
package agents

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/agents/model"
	"loop/spec/scenarios/harness"
)

const (
	secretText = "the-secret-in-the-file"
	// rules is in a conversation's first prompt alone.
	rules = "Standing rules:"
)

var (
	binary string
	all    = []string{"claude", "codex", "gemini"}
)

func TestMain(m *testing.M) {
	mimic.Main()
	os.Exit(harness.Main(m, &binary))
}

// rig is a world with one kind of agent and its model.
type rig struct {
	*harness.World
	name      string
	model     *model.Server
	histories string // where, under HOME, the agent keeps its conversations
	issue     *fake.Issue
}

// each runs a story on every real program, or on these imitations.
func each(t *testing.T, imitations []string, story func(*rig)) {
	if !scripted {
		imitations = all
	}
	only(t, imitations, story)
}

// only runs a story on these programs, or on their imitations.
func only(t *testing.T, names []string, story func(*rig)) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &rig{name: name, model: &model.Server{}}
			server := httptest.NewServer(r.model)
			t.Cleanup(server.Close)
			r.World = harness.New(t, binary, fake.Options{})
			t.Cleanup(r.explain)
			t.Cleanup(r.tellStory)
			r.Config.Agent.Profile, r.Config.Workspace.Mode, r.Config.Workspace.Dir = name, "worktree", ""
			r.install(server.URL)
			r.write("remotes/octo/app.git/secret.txt", secretText)
			for _, args := range []string{"init -q -b main", "add .", "-c user.name=loop -c user.email=loop@example.com commit -qm Start"} {
				r.git(r.Path("remotes/octo/app.git"), args)
			}
			story(r)
		})
	}
}

func (r *rig) explain() {
	if r.T.Failed() && r.issue != nil {
		screen, _ := r.TmuxCommand("capture-pane", "-p", "-t", r.pane()).CombinedOutput()
		timeline := r.Try("ledger", "show", string(r.issue.Ref())).Stdout
		r.T.Logf("the screen:\n%s\nthe ledger:\n%s", strings.TrimSpace(string(screen)), timeline[max(0, len(timeline)-5000):])
	}
}

func (r *rig) git(dir, args string) string {
	git := exec.Command("git", strings.Fields(args)...)
	git.Dir, git.Env = dir, r.Env
	out, err := git.Output()
	r.Check(err)
	return string(out)
}

func (r *rig) write(name, text string) {
	r.Check(os.MkdirAll(filepath.Dir(r.Path(name)), 0o700))
	r.Check(os.WriteFile(r.Path(name), []byte(text), 0o600))
}

func (r *rig) exists(name string) bool {
	_, err := os.Stat(r.Path(name))
	return err == nil
}

// label opens an issue and starts it.
func (r *rig) label(title string) {
	r.issue = r.Repo.OpenIssue(harness.User, title, "")
	r.issue.Label(harness.User, r.Config.Label)
}

// begin starts the daemon and an issue, and waits until the first turn is over.
func (r *rig) begin() {
	r.T.Helper()
	r.Start()
	r.label("Fix the login")
	r.rest()
}

// rest waits until the issue's agent has taken all its prompts and ended its turn.
func (r *rig) rest() {
	r.T.Helper()
	r.Wait("the agent to rest", func() bool {
		last := r.Query(`SELECT data ->> '$.session.signal' FROM events WHERE item = ? AND kind = 'agent.signalled' ORDER BY seq DESC LIMIT 1`, r.issue.Ref())
		it := r.Item(r.issue.Ref())
		return slices.Equal(last, []string{"stopped"}) && len(it.Queue) == 0 && it.Session.Phase == spec.PhaseIdle
	})
}

func (r *rig) await(phase spec.Phase) {
	r.T.Helper()
	r.WaitFor(`SELECT item FROM sessions WHERE item = ? AND phase = ?`, r.issue.Ref(), phase)
}

func (r *rig) say(text string) *fake.Comment { return r.issue.Comment(harness.User, text) }

func (r *rig) held(c *fake.Comment, why spec.HoldReason) {
	r.T.Helper()
	r.WaitFor(`SELECT id FROM deliveries WHERE url = ? AND state = 'held' AND reason = ?`, c.URL(), why)
}

// heard returns the comments in a request's conversation, in order.
func heard(request model.Request) (bodies []string) {
	for line := range strings.Lines(strings.Join(request.Said, "\n")) {
		if i := strings.Index(line, `{"comment":`); i >= 0 {
			bodies = append(bodies, gjson.Get(line[i:], "comment.body").Str)
		}
	}
	return bodies
}

// arrived waits until a comment is confirmed and the model has it, whole, and
// returns the latest conversation that holds it. None may hold it twice.
func (r *rig) arrived(c *fake.Comment) (conversation model.Request) {
	r.T.Helper()
	r.WaitFor(`SELECT id FROM deliveries WHERE url = ? AND state = 'confirmed'`, c.URL())
	r.Wait("the model to get "+c.URL(), func() bool {
		for _, request := range r.model.Requests() {
			switch n := len(slices.DeleteFunc(heard(request), func(body string) bool { return body != c.Body() })); {
			case n > 1:
				r.T.Fatalf("the model got %s %d times", c.URL(), n)
			case n == 1:
				conversation = request
			}
		}
		return conversation.Said != nil
	})
	return conversation
}

func (r *rig) deliver(text string) model.Request {
	r.T.Helper()
	return r.arrived(r.say(text))
}

// stall leaves the agent in the middle of a turn, until reply is called.
func (r *rig) stall() (reply func()) {
	r.T.Helper()
	after := make(chan struct{})
	r.model.On("take your time", model.Reply{After: after})
	r.deliver("take your time")
	r.await(spec.PhaseWorking)
	return func() { close(after) }
}

// posts returns the comments on the issue that hold text.
func (r *rig) posts(text string) []*fake.Comment {
	return slices.DeleteFunc(r.issue.Comments(), func(c *fake.Comment) bool { return !strings.Contains(c.Body(), text) })
}

func (r *rig) told(text string) {
	r.T.Helper()
	r.Wait("a post that says "+text, func() bool { return len(r.posts(text)) > 0 })
}

// conversation is all that the model was last told.
func (r *rig) conversation() model.Request {
	requests := r.model.Requests()
	return requests[len(requests)-1]
}

// answer has the model reply with these steps once it has heard the cue.
func (r *rig) answer(cue string, steps ...model.Reply) {
	for _, step := range steps {
		r.model.On(cue, step)
	}
}

// status waits until the status comment has all of these parts.
func (r *rig) status(parts ...string) {
	r.T.Helper()
	for _, part := range parts {
		r.Wait("the status comment to say "+part, func() bool {
			posts := r.posts(spec.StatusMarker)
			return len(posts) == 1 && strings.Contains(posts[0].Body(), part)
		})
	}
}

func (r *rig) pane() string { return r.Item(r.issue.Ref()).Session.Pane }

// press is a person at the keyboard.
func (r *rig) press(keys ...string) {
	r.Tmux(append([]string{"send-keys", "-t", r.pane()}, keys...)...)
}

func (r *rig) shows(text string) {
	r.T.Helper()
	r.Wait("the screen to show "+text, func() bool { return strings.Contains(r.Tmux("capture-pane", "-p", "-t", r.pane()), text) })
}

// signal reaches every process of the issue's agent.
func (r *rig) signal(signal syscall.Signal) {
	pid, err := strconv.Atoi(strings.TrimSpace(r.Tmux("display-message", "-p", "-t", r.pane(), "#{pane_pid}")))
	r.Check(err)
	r.Check(syscall.Kill(-pid, signal))
}

func (r *rig) decided(reason spec.Reason) bool {
	return len(r.Query(`SELECT id FROM decisions WHERE item = ? AND reason = ?`, r.issue.Ref(), reason)) > 0
}
