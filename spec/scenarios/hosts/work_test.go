package hosts_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loop/dispatch"
	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/config"
	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/agents/model"
	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/hosts"
)

func TestWorkOverPlainStdio(t *testing.T) {
	t.Parallel()
	for name, story := range map[string]func(*rig){"turns": turnsCross, "scripts": scriptsRunThere, "a fork": aForksPull, "large files": largeFiles} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(newRig(t, hosts.Stdio))
		})
	}
}

// turnsCross has an agent with hooks ask, fail, spend, be interrupted and speak, and the daemon is away for one of these.
func turnsCross(r *rig) {
	standIn := new(model.Server)
	server := serve(r.t, standIn)
	if far := r.far.Host; far.Kind == config.HostSandbox {
		far.AllowHosts = []string{server.Listener.Addr().String()}
		r.Config.Hosts["far"] = far
	}
	r.Config.Agent.Profile, r.Config.Agent.Command = "claude", mimic.Command("claude", server.URL)
	r.Start()
	issue := r.Started("One")
	posted := func(text string) { r.Wait("a post with "+text, func() bool { return r.hasComment(issue, text) }) }
	asked := func(cue string) {
		r.Wait("the model to be asked "+cue, func() bool {
			return slices.ContainsFunc(standIn.Requests(), func(request model.Request) bool { return request.Count(cue) > 0 })
		})
	}

	standIn.On("ask first", model.Reply{Run: "echo $((6 * 7))th", Tokens: spec.Tokens{CacheRead: 3000}})
	standIn.On("ask first", model.Reply{Status: model.StatusOverloaded})
	issue.Comment(harness.User, "ask first")
	posted("echo $((6 * 7))th")
	issue.Comment(harness.User, "/loop allow")
	asked("42th")
	r.WaitFor(`SELECT seq FROM events WHERE data ->> '$.session.signal' = 'failed'`)
	r.Wait("the usage", func() bool { return r.Item(issue.Ref()).Spent.Tokens.CacheRead == 3000 })

	never := make(chan struct{})
	defer close(never)
	standIn.On("think hard", model.Reply{After: never})
	issue.Comment(harness.User, "think hard")
	asked("think hard")
	issue.Comment(harness.User, "/loop interrupt")
	r.WaitFor(`SELECT seq FROM events WHERE kind = ?`, spec.AgentInterrupted)

	away := make(chan struct{})
	standIn.On("answer later", model.Reply{Text: "Said with no link.", After: away})
	issue.Comment(harness.User, "answer later")
	asked("answer later")
	r.Kill()
	ended := r.turnsEnded(issue)
	close(away)
	r.Wait("the hook to fire with no link", func() bool { return r.turnsEnded(issue) > ended })
	r.Start()
	posted("Said with no link.")
}

// turnsEnded counts them in the files that the agent's hooks write on its host.
func (r *rig) turnsEnded(issue *fake.Issue) (n int) {
	state, _, _ := strings.Cut(r.Item(issue.Ref()).Session.Dir, "/worktrees/")
	switch inside := strings.TrimPrefix(state, "/loop"); r.far.Host.Kind {
	case config.HostSandbox:
		state = filepath.Join(r.Config.StateDir, "places/*/sandbox/own", inside)
	case config.HostKubernetes:
		state = filepath.Join(r.far.Shared, "../../*/*", inside) // a claim can take any free volume of the lab
	}
	spools, _ := filepath.Glob(filepath.Join(state, "hooks", issue.Ref().FileName(), "*"))
	for _, spool := range spools {
		text, _ := os.ReadFile(spool) // it may be a folder
		n += strings.Count(string(text), `"stopped"`)
	}
	return n
}

// scriptsRunThere also has the item keep the branch that it was started with.
func scriptsRunThere(r *rig) {
	log, c := filepath.Join(r.far.Shared, "scripts"), r.Config
	c.Workspace.Branch = "bot/{number}"
	c.Workspace.Setup, c.Workspace.Teardown = `echo "up $THE_LOOP_PORT$GH_TOKEN" >>`+log, "echo down >>"+log
	c.Workflow, c.Workflows = "checked", map[string][]spec.Step{"checked": {{Name: "build", Prompt: "Build it.", Check: "echo check >>" + log + "; cat built"}}}
	r.Start()
	issue := r.Started("One")
	r.does(issue, "loop submit Early")
	r.WaitPrompt(issue.Ref(), "No such file")

	r.Stop()
	c.Workspace.Branch = "other/{number}"
	r.Check(os.Remove(filepath.Join(c.StateDir, "places/octo+app+1@far/place.json")))
	r.Start()
	r.expectIn(r.does(issue, "git push origin HEAD:other/1"), "only the item's own branch, bot/1")
	r.does(issue, "touch built && git add built && git commit -qm Built && git push && loop submit Built")
	r.WaitFor(`SELECT seq FROM events WHERE kind = ? AND data ->> '$.session.run.status' = 0`, spec.CheckFinished)
	r.expectIn(r.onGitHub("log", "--format=%s", "bot/1"), "Built")

	restart := func(starts int) {
		r.Loop("sessions", "restart", "1")
		r.WaitFor(`SELECT 1 WHERE (SELECT count(*) FROM events WHERE kind = ?) = ?`, spec.SessionStarted, starts)
	}
	restart(2)
	r.does(issue, `rm -rf "$PWD"`) // a new checkout needs a new set-up
	restart(3)
	issue.Close(harness.User)
	r.WaitFor(`SELECT seq FROM events WHERE kind = ?`, spec.WorkspaceRemoved)
	if ran := r.Run("cat", log); ran != "up 20000\ncheck\ncheck\nup 20000\ndown" {
		r.t.Errorf("the scripts that ran:\n%s", ran)
	}
}

// aForksPull is set up only in a sandbox or a pod, and pushes to the fork's branch alone.
func aForksPull(r *rig) {
	r.Config.Workspace.Setup = "touch .loop/set-up"
	fork := r.Path("remotes/stranger/app.git")
	r.Run("git", "clone", "--bare", r.remote, fork)
	head := r.PushAsPerson("stranger/app", "patch")
	r.Run("git", "-C", fork, "push", r.remote, "patch:refs/pull/1/head")
	r.Start()
	pull := r.Repo.OpenPull("stranger", fake.Pull{Title: "A patch", Branch: "patch", Head: head, Fork: true})
	pull.Label(harness.User, r.Config.Label)
	r.WaitPrompt(pull.Ref(), "A patch")
	said := r.does(pull, "ls .loop; git commit -q --allow-empty -m More && git push; git push origin HEAD:main; git push upstream HEAD:loop/1")
	if r.onGitHub("branch", "--list", "loop/1") != "" {
		r.t.Error("the fork's code reached the base repository")
	}
	if strings.Contains(said, "set-up") != r.far.Host.Sandboxed() {
		r.t.Errorf("on a host of kind %s, the agent said:\n%s", r.far.Host.Kind, said)
	}
	r.expectIn(said, "loop forwards only the item's own branch, patch")
	r.expectIn(r.Run("git", "-C", fork, "log", "--format=%s", "patch"), "More\nA person's")
}

func TestWhereAForksCodeMayBePushed(t *testing.T) {
	t.Parallel()
	const notTheFork, notTheAuthors = "a fork's code only to that fork", "to a default branch only in a fork of the pull request's author"
	for name, c := range map[string]struct {
		change func(*config.Config)
		want   string
	}{
		"the author's": {func(*config.Config) {}, "main -> main\npushed"},
		"one of repos": {func(c *config.Config) { c.Repos = append(c.Repos, "stranger/app") }, notTheAuthors},
		"one clone URL": {func(c *config.Config) {
			c.Workspace.CloneURL = strings.Replace(c.Workspace.CloneURL, "{repo}", "octo/app", 1)
		}, notTheFork},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, hosts.Stdio)
			c.change(r.Config)
			r.Run("git", "clone", "--bare", r.remote, r.Path("remotes/stranger/app.git"))
			r.onGitHub("update-ref", "refs/pull/1/head", "main")
			r.Start()
			pull := r.Repo.OpenPull("stranger", fake.Pull{Title: "A patch", Branch: "main", Head: r.onGitHub("rev-parse", "main"), Fork: true})
			pull.Label(harness.User, r.Config.Label)
			r.WaitPrompt(pull.Ref(), "A patch")
			r.expectIn(r.does(pull, "git commit -q --allow-empty -m More && git push && echo pushed"), c.want)
		})
	}
}

func TestAForkIsTheAuthorsOnlyByItsOwner(t *testing.T) {
	for head, want := range map[string]bool{"fan/app": true, "fans/app": false, "org/app": false} {
		pull := spec.Ticket{Author: "Fan", Branch: "main", Fork: true, HeadRepo: head}
		if plan := dispatch.PlanCheckout(new(spec.Global), &spec.Item{Ref: "octo/app#1", Via: "octo/app#1"}, pull); plan.AuthorsFork != want {
			t.Errorf("%s: want %v", head, want)
		}
	}
}

func TestWorkThatOnlyAPullRequestHasCountsAsPushed(t *testing.T) {
	t.Parallel()
	r := newRig(t, hosts.Stdio)
	r.Start()
	issue := r.Started("One")
	r.Repo.OpenPull(harness.User, fake.Pull{Title: "Ours", Branch: "loop/1"})
	r.Wait("the link", func() bool { return len(r.Item(issue.Ref()).Pulls) == 1 })
	gitHub := "git -C " + spec.ShellQuote(r.remote)
	r.does(issue, "git commit -q --allow-empty -m Work; git push; "+gitHub+" update-ref refs/pull/2/head loop/1; "+
		gitHub+" update-ref -d refs/heads/loop/1; git update-ref -d refs/remotes/origin/loop/1")
	issue.Close(harness.User)
	r.WaitFor(`SELECT seq FROM events WHERE kind IN (?, ?)`, spec.WorkspaceKept, spec.WorkspaceRemoved)
	if kept := r.Query(`SELECT data FROM events WHERE kind = ?`, spec.WorkspaceKept); len(kept) > 0 {
		t.Error(kept)
	}
}

// largeFiles stay pointers, and are in nobody's way.
func largeFiles(r *rig) {
	r.Write("drafts/octo/app/art.bin", "a picture")
	r.Run("sh", "-ec", `cd drafts/octo/app; git lfs install --local --skip-repo; git lfs track '*.bin'; git add .; git commit -m Art; git push --no-verify "$0" main`, r.remote)
	r.Start()
	issue := r.Started("One")
	said := r.does(issue, "head -n 1 art.bin; touch one && git add -A && git commit -qm One && git push")
	r.expectIn(said, "version https://git-lfs")
	r.expectIn(said+r.onGitHub("log", "--all", "--format=pushed %s"), "pushed One")
}
