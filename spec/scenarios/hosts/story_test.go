package hosts_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/config"
	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/hosts"
	"loop/spec/scenarios/standin"
)

func TestAnItemsLifeOverPlainStdio(t *testing.T) {
	t.Parallel()
	itemsLife(newRig(t, hosts.Stdio))
}

// itemsLife is the story that every kind of host must tell.
func itemsLife(r *rig) {
	r.Check(os.WriteFile(filepath.Join(r.remote, "hooks/pre-receive"), []byte(`#!/bin/sh
read old new ref; git log -1 --format=%s $new | grep -qv Secret || { echo 'GH013: a secret was found'; exit 1; }`), 0o700))
	r.Start()
	r.expectIn(r.Try("doctor").Stdout, "ok    host       far: ")
	issue, other := r.Started("One"), r.Repo.OpenIssue(harness.User, "Two", "")
	other.Label(harness.User, r.Config.Label)

	said := r.does(issue, `echo 1 >one && git add one && git commit -qm One && git push && loop comment 'From afar'; env; git config -l`)
	if log := r.onGitHub("log", "--format=%s by %an", "loop/1"); log != "One by Test\nBegin by Test" || !r.hasComment(issue, "From afar") {
		r.t.Fatalf("the branch has %q after:\n%s", log, said)
	}
	if strings.Contains(said, harness.Token) || strings.Contains(said, harness.Secret) {
		r.t.Errorf("the agent has a credential:\n%s", said)
	}

	refs := r.onGitHub("for-each-ref")
	for script, want := range map[string]string{
		"git push origin HEAD:main":                                                  "loop forwards only the item's own branch, loop/1",
		"git push origin HEAD:loop/2":                                                "loop forwards only the item's own branch, loop/1",
		"git push origin HEAD:refs/tags/loop/1":                                      "loop forwards only the item's own branch, loop/1",
		"git push origin :loop/1":                                                    "does not support deleting",
		"git ls-remote loop://github/octo/other.git":                                 "only its own repository",
		"loop comment --item octo/app#2 Intruding":                                   "this session works on octo/app#1",
		"loop sessions pause octo/app#2":                                             "a session can use only the agent's verbs",
		"git commit -q --allow-empty -m Secret; git push; git reset -q --hard HEAD^": "GH013: a secret was found",
	} {
		r.expectIn(r.does(issue, script), want)
	}
	if r.onGitHub("for-each-ref") != refs || r.hasComment(other, "Intruding") || r.Item(other.Ref()).Status != spec.Running {
		r.t.Errorf("a refusal did not hold; GitHub has:\n%s", r.onGitHub("for-each-ref"))
	}

	picture := r.GitHub.Attach(fake.Attachment{Data: []byte("\x89PNG\r\n\x1a\nthe picture")})
	issue.Comment(harness.User, "![Image]("+r.Config.WebURL()+picture[strings.Index(picture, "/user-attachments"):]+")")
	r.expectIn(r.does(issue, `cat "$(loop ticket show | grep -o '/[^ ]*\.png')"`), "the picture")

	r.attach(issue)
	r.expectIn(r.Loop("status"), "HOST", " far ")
	r.expectIn(r.Loop("sessions", "logs", "1"), "end of turn-")

	r.Kill() // the agent goes on, and is taken up again
	r.expectIn(r.Loop("sessions", "logs", "1"), "end of turn-")
	r.Start()
	r.PushAsPerson("octo/app", "loop/1")
	r.expectIn(r.does(issue, "git pull -q --rebase && git log -1 --format=%s"), "A person's")
	if starts := len(r.Log(issue.Ref()).Of(standin.Started)); starts != 1 {
		r.t.Errorf("%d agents were started", starts)
	}

	r.does(other, "git commit -q --allow-empty -m Unpushed")
	issue.Close(harness.User)
	other.Close(harness.User)
	r.WaitFor(`SELECT seq FROM events WHERE item = ? AND kind = ?`, issue.Ref(), spec.WorkspaceRemoved)
	r.WaitFor(`SELECT seq FROM events WHERE item = ? AND kind = ? AND data LIKE '%1 unpushed commit%'`, other.Ref(), spec.WorkspaceKept)
	if places := r.Run("ls", filepath.Join(r.Config.StateDir, "places")); places != "octo+app+2@far" {
		r.t.Errorf("the places: %s", places)
	}
	r.expectIn(r.Run("sh", "-c", `cat "$0"/scrollback/octo+app+1/*`, r.Config.StateDir), standin.ReadyText)
}

// attach watches the agent, types a prompt, and leaves.
func (r *rig) attach(issue *fake.Issue) {
	client := r.Command("sessions", "attach", string(issue.Ref()))
	client.Env = append(client.Env, "TERM=a-terminal-that-only-this-machine-knows")
	terminal, err := pty.StartWithSize(client, &pty.Winsize{Rows: 30, Cols: 100})
	r.Check(err)
	defer terminal.Close()
	var screen transcript
	go io.Copy(&screen, terminal) //nolint:errcheck // it ends with the terminal
	defer func() {
		if r.t.Failed() {
			r.t.Logf("the terminal showed %q", screen.String())
		}
	}()
	r.Wait("the agent's screen", func() bool { return strings.Contains(screen.String(), "end of turn-") })
	fmt.Fprint(terminal, "typed by hand\r")
	r.WaitPrompt(issue.Ref(), "typed by hand")
	r.Check(pty.Setsize(terminal, &pty.Winsize{Rows: 17, Cols: 90}))
	r.Wait("the new size", func() bool { return strings.Contains(screen.String(), "\x1b[1;17r") })
	fmt.Fprint(terminal, "\x02d")
	r.Check(client.Wait())
}

type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	return len(data), nil
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

func TestAnAgentThatTheLedgerLacksKeepsItsHost(t *testing.T) {
	t.Parallel()
	r := newRig(t, hosts.Stdio)
	r.Start()
	issue := r.Started("One")
	r.does(issue, "git commit -q --allow-empty -m Unpushed")
	r.Stop()
	r.Run("sh", "-c", `rm "$0"/ledger.db*`, r.Config.StateDir)
	r.Start()
	r.WaitFor(`SELECT seq FROM events WHERE item = ? AND kind = ?`, issue.Ref(), spec.SessionEnded)
	issue.Comment(harness.User, "/loop start")
	r.expectIn(r.does(issue, "git log -1 --format=%s"), "Unpushed")
}

func TestAHostsKindCannotChangeUnderAnItem(t *testing.T) {
	t.Parallel()
	r := newRig(t, hosts.Stdio)
	r.Install("kubectl", "exit 1")
	r.Start()
	issue := r.Started("One")
	become := func(host config.Host) {
		r.Config.Hosts["far"] = host
		r.WriteConfig()
		r.Reload()
	}
	become(config.Host{Kind: config.HostKubernetes, Image: "unused"})
	issue.Comment(harness.User, "Meanwhile")
	r.WaitFor(`SELECT seq FROM events WHERE data ->> '$.session.error' LIKE '%its kind has changed to kubernetes%put it back%'`)
	become(r.far.Host)
	r.WaitPrompt(issue.Ref(), "Meanwhile")
	if starts := len(r.Log(issue.Ref()).Of(standin.Started)); starts != 1 {
		r.t.Errorf("%d agents were started", starts)
	}
}

func TestAHostThatIsDownHoldsUpOnlyItsOwnItems(t *testing.T) {
	t.Parallel()
	r := newRig(t, hosts.Stdio)
	far, down := r.far.Host, r.Path("down")
	far.Command = append([]string{"sh", "-c", `[ -e "$0" ] || exec "$@"`, down}, far.Command...) // it exits 0
	r.Config.Hosts["far"] = far
	r.Config.Hosts["bare"] = config.Host{Kind: config.HostCommand, Command: []string{"env", "PATH=/nowhere"}}
	r.Start()
	cutOff := r.Started("Cut off")

	r.Stop()
	r.Write("down", "")
	r.Config.Agent.Host = "bare"
	r.Start()
	cutOff.Comment(harness.User, "Meanwhile")
	r.WaitFor(`SELECT item FROM sessions WHERE item = ? AND phase = ?`, cutOff.Ref(), spec.PhaseUnreachable)
	waiting := r.Repo.OpenIssue(harness.User, "Waiting", "")
	waiting.Label(harness.User, r.Config.Label)
	r.Wait("the cause to be shown", func() bool {
		return strings.Contains(r.Try("ledger", "show", "2").Stdout, "install loop at the far end")
	})
	r.expectIn(r.Try("doctor").Stdout, "fail  host ", "install loop at the far end")

	r.Config.Agent.Host = config.HostLocal
	r.WriteConfig()
	r.Reload()
	local := r.Started("Local")
	local.Close(harness.User)
	r.WaitFor(`SELECT seq FROM events WHERE item = ? AND kind = ?`, local.Ref(), spec.WorkspaceRemoved)

	r.Check(os.Remove(down))
	r.WaitPrompt(cutOff.Ref(), "Meanwhile")
	if starts := len(r.Log(cutOff.Ref()).Of(standin.Started)); starts != 1 {
		r.t.Errorf("%d agents were started for the item that was cut off", starts)
	}
}
