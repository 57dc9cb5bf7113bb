//go:build agents

package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"loop/spec"
	"loop/spec/config"
	"loop/spec/scenarios/agents/model"
	"loop/spec/scenarios/harness"
)

// projectFiles is a small npm project whose test fails until answer.js exists.
var projectFiles = map[string]string{
	"package.json":          `{"name": "app", "version": "1.0.0", "scripts": {"test": "node test.js", "deploy": "node deploy.js"}}`,
	"package-lock.json":     `{"name": "app", "version": "1.0.0", "lockfileVersion": 3, "packages": {"": {"name": "app", "version": "1.0.0"}}}`,
	"test.js":               `console.log("the answer is " + require("./answer.js"), ...process.argv.slice(2))`,
	".gitignore":            "node_modules\n",
	".claude/settings.json": `{"permissions": {"allow": ["Bash(node --version)"]}}`,
}

// project is a rig on the configuration that `loop init` writes for projectFiles.
type project struct {
	*rig
	server *harness.GitServer
	remote string // the bare repository behind the server
	turns  int
}

func newProject(r *rig) *project {
	p := &project{rig: r, remote: r.Path("remotes/octo/app.git"), server: r.ServeGit()}
	if settings, err := os.ReadFile(r.Path(".codex/config.toml")); err == nil { // the whole world is in /tmp
		r.write(".codex/config.toml", string(settings)+"sandbox_workspace_write.exclude_slash_tmp = true\n")
	}
	r.Check(os.RemoveAll(p.remote))
	r.Run("git", "config", "--global", "user.name", "Test")
	r.Run("git", "config", "--global", "user.email", "test@example.com")
	for name, text := range projectFiles {
		r.write("app/"+name, text)
	}
	r.write(".npmrc", "update-notifier=false\naudit=false\nfund=false\n") // there is no registry
	for _, args := range []string{"init -q -b main", "add .", "commit -qm Start", "remote add origin https://github.com/octo/app"} {
		r.git(r.Path("app"), args)
	}
	r.Run("git", "clone", "--bare", "app", p.remote)

	initialize := r.Command("init", "--agent", r.name)
	initialize.Dir = r.Path("app")
	r.Check(initialize.Run())
	text, err := os.ReadFile(r.Config.Path)
	r.Check(err)
	written, err := config.Parse(fmt.Appendf(text, "stateDir: %s\n", r.Config.StateDir), r.Config.Path) // this process has no HOME
	r.Check(err)

	// Only what leads to the stand-ins differs, and the wait before the clean-up.
	world := r.Config
	written.Tmux, written.GitHub, written.Webhook, written.Poll = world.Tmux, world.GitHub, world.Webhook, world.Poll
	written.Workspace.CloneURL, written.Workspace.CloseGrace.Duration = world.Workspace.CloneURL, 0
	if i := slices.Index(world.Agent.Command, "--model"); i >= 0 {
		written.Agent.Command = append(written.Agent.Command, world.Agent.Command[i:i+2]...)
	}
	r.Install(r.name, "exec "+spec.ShellQuote(world.Agent.Command[0])+` "$@"`)
	r.Config = written
	return p
}

func run(command string) model.Reply { return model.Reply{Run: command} }

func (p *project) path(name string) string {
	return filepath.Join(p.Item(p.issue.Ref()).Session.Dir, name)
}

func (p *project) write(name, text string) model.Reply {
	return model.Reply{Write: model.File{Path: p.path(name), Text: text}}
}

// dialogs counts what the agent's hook reported, and each time that its screen showed one.
func (p *project) dialogs() int {
	return len(p.Query(`SELECT seq FROM events WHERE data ->> '$.session.signal' = 'dialog' OR data ->> '$.session.phase' = 'blocked'`))
}

// play has the model answer with these steps once prompt has made it hear the
// cue. It returns all that the agent then told the model, and whether a dialog stopped it.
func (p *project) play(prompt func(cue string), steps ...model.Reply) (told string, asked bool) {
	p.T.Helper()
	p.turns++
	cue, dialogs, before := fmt.Sprintf("turn %d.", p.turns), p.dialogs(), len(p.model.Requests())
	for _, step := range steps {
		p.model.On(cue, step)
	}
	prompt(cue)
	var requests []model.Request
	p.Wait("the end of "+cue, func() bool {
		requests = slices.DeleteFunc(p.model.Requests()[before:], func(r model.Request) bool { return r.Count(cue) == 0 })
		asked = p.dialogs() > dialogs
		return asked || len(requests) > len(steps)
	})
	if !asked {
		p.rest()
	}
	if len(requests) == 0 {
		return "", asked
	}
	said := strings.Join(requests[len(requests)-1].Said, "\n")
	return said[strings.Index(said, cue):], asked
}

func (p *project) comment(cue string) { p.say(cue) }

// does plays steps that must open no dialog.
func (p *project) does(prompt func(cue string), steps ...model.Reply) (told string) {
	p.T.Helper()
	told, asked := p.play(prompt, steps...)
	if asked {
		p.await(spec.PhaseBlocked)
		p.T.Fatalf("a dialog opened after:\n%s", told)
	}
	return told
}

// asks plays a command that must open a dialog, and declines it. Under Codex it
// runs in the sandbox first, and the dialog opens when the model asks to leave that.
func (p *project) asks(command string) {
	p.T.Helper()
	if p.name == "codex" {
		p.does(p.comment, run(command))
	}
	if told, asked := p.play(p.comment, model.Reply{Run: command, Escalate: true}); !asked {
		p.T.Errorf("%s needed no permission:\n%s", command, told)
		return
	}
	p.await(spec.PhaseBlocked)
	p.press("Escape")
	p.await(spec.PhaseIdle)
}

// pushed returns the subjects of a branch's commits on the remote, newest first.
func (p *project) pushed(branch string) string {
	p.T.Helper()
	return p.Run("git", "-C", p.remote, "log", "--format=%s", branch)
}
