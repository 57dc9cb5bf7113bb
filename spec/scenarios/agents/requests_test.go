package agents

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"loop/spec"
	"loop/spec/scenarios/agents/model"
)

// touches is a reply that needs permission to make a file.
func (r *rig) touches(name string) model.Reply { return model.Reply{Run: "touch " + r.Path(name)} }

// asked waits until the ticket has a request and loop knows that, and returns its post.
func (r *rig) asked(number int) string {
	r.T.Helper()
	r.Wait(fmt.Sprintf("request R%d", number), func() bool {
		return slices.ContainsFunc(r.Item(r.issue.Ref()).Requests, func(q spec.Request) bool { return q.Number == number && q.Posted.Comment.ID != 0 })
	})
	posts := r.posts(fmt.Sprintf("(**R%d**)", number))
	if len(posts) != 1 {
		r.T.Fatalf("R%d is posted %d times", number, len(posts))
	}
	return posts[0].Body()
}

// toldModel waits until the model has been given text.
func (r *rig) toldModel(text string) {
	r.T.Helper()
	r.Wait("the model to be told "+text, func() bool {
		return slices.ContainsFunc(r.model.Requests(), func(request model.Request) bool { return request.Count(text) > 0 })
	})
}

func (r *rig) awaitFile(name string) {
	r.T.Helper()
	r.Wait("the file "+name, func() bool { return r.exists(name) })
}

func (r *rig) awaitNoRequest() {
	r.T.Helper()
	r.Wait("every request to close", func() bool {
		return !slices.ContainsFunc(r.Item(r.issue.Ref()).Requests, func(q spec.Request) bool { return !q.Handed })
	})
}

func (r *rig) expectIn(text string, parts ...string) {
	r.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.T.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

// attachAndType is a person who attaches, which must change nothing, and then presses a key until it has its effect.
func (r *rig) attachAndType(key string, hasEffect func() bool) {
	client := r.TmuxCommand("attach-session", "-t", r.pane())
	client.Env = append(client.Env, "TERM=xterm")
	terminal, err := pty.StartWithSize(client, &pty.Winsize{Rows: 51, Cols: 200})
	r.Check(err)
	go func() { _, _ = io.Copy(io.Discard, terminal) }()
	r.T.Cleanup(func() { _, _, _ = client.Process.Kill(), client.Wait(), terminal.Close() })
	r.Wait("loop to see the person", func() bool { return r.Item(r.issue.Ref()).Session.Attached })
	if hasEffect() {
		r.T.Fatalf("attaching was taken for a key")
	}
	r.Wait("the key's effect", func() bool { // tmux cannot tell a key from an attach in the same second
		_, err := terminal.WriteString(key)
		r.Check(err)
		return hasEffect()
	})
}

func TestOnlyItsOwnCommandGrantsARequest(t *testing.T) {
	each(t, []string{"claude", "codex"}, func(r *rig) {
		r.model.On("make both", r.touches("first"))
		r.model.On("make both", r.touches("second"))
		r.begin()
		r.deliver("make both")
		post := r.asked(1)
		r.expectIn(post, "touch "+r.Path("first"))
		if r.name == "gemini" {
			r.expectIn(post, "cannot be answered from GitHub")
			r.say("/loop allow")
			r.told("only at the agent's terminal")
			if r.exists("first") {
				r.T.Fatalf("the command ran")
			}
			return
		}

		outsider := r.issue.Comment("outsider", "/loop allow")
		r.say("Yes, go ahead")
		r.Wait("the reply to prose", func() bool { return r.decided(spec.Reason(spec.NoticeUseCommand)) })
		r.GitHub.HoldWebhooks()
		r.say("/loop allow") // for R1, and delivered late
		late := r.GitHub.TakeWebhooks()
		r.Kill()
		r.Start()
		if r.exists("first") || len(outsider.Reactions()) > 0 {
			r.T.Fatalf("prose, an outsider or a restart has granted the request")
		}
		r.say("/loop allow")
		r.awaitFile("first")

		r.expectIn(r.asked(2), "touch "+r.Path("second"))
		r.GitHub.Deliver(late...)
		r.told("(R1) is no longer open")
		r.say("/loop deny One is enough.")
		r.toldModel("One is enough.")
		r.awaitNoRequest()
		if r.exists("second") {
			r.T.Errorf("the second command ran")
		}
	})
}

func TestAPersonAtTheTerminalClosesARequestWhileItsCommandRuns(t *testing.T) {
	each(t, all, func(r *rig) {
		command := r.longCommand()
		r.model.On("make it", model.Reply{Run: r.touches("made").Run + "; " + command})
		r.begin()
		r.deliver("make it")
		r.asked(1)
		if r.name == "codex" { // its dialog opens once a key has sent the hook away
			r.attachAndType("\x01", func() bool { return r.Item(r.issue.Ref()).Requests[0].TerminalOnly })
		}
		r.shows(map[string]string{"claude": "❯ 1. ", "codex": "› 1. ", "gemini": "● 1. "}[r.name])
		r.Wait("the command", func() bool { // a dialog that has just opened may ignore a key
			r.press("Enter")
			return isRunning(command)
		})
		r.awaitNoRequest()
		r.say("/loop allow")
		r.told("(R1) is no longer open")
		r.say("/loop interrupt")
		r.Wait("the command to end", func() bool { return !isRunning(command) })
	})
}
