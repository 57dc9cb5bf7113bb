package workspace_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"loop/dispatch"
	"loop/spec"
	"loop/spec/config"
	"loop/spec/host"
	"loop/tmux/workspace"
)

const (
	issue spec.Ref = "octo/app#7"
	pull  spec.Ref = "octo/app#9"
)

// world is a home directory with the bare repository octo/app, whose default branch is trunk.
type world struct {
	testing.TB
	*workspace.Manager
	opts                 workspace.Options
	home, remote, mirror string
	pull                 spec.Ticket // as GitHub has it
	author               string      // somebody else's checkout
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return buildWorld(t)
}

func buildWorld(t testing.TB) *world {
	home := filepath.Join(t.TempDir(), "my home")
	cfg, err := config.Parse([]byte("stateDir: state\nworkspace: {cloneURL: 'hub/{repo}.git'}"), filepath.Join(home, "config.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	w := &world{
		TB: t, home: home,
		remote: filepath.Join(home, "hub/octo/app.git"),
		mirror: filepath.Join(home, "state/clones/octo/app.git"),
		author: filepath.Join(home, "author"),
		opts:   workspace.Options{Config: cfg, Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}},
	}
	w.write(home, ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = trunk\n[push]\ndefault = upstream\n")
	w.git(home, "init", "--bare", w.remote)
	w.git(home, "clone", w.remote, w.author)
	w.write(w.author, ".gitignore", "build/\n")
	w.publish("trunk")
	w.Manager = workspace.New(w.opts)
	return w
}

func (w *world) with(change func(*workspace.Options)) {
	change(&w.opts)
	w.Manager = workspace.New(w.opts)
}

func (w *world) git(dir string, args ...string) string {
	w.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = dir, w.opts.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) write(dir, name, text string) string {
	w.Helper()
	path := filepath.Join(dir, name)
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte(text), 0o700))
	return path
}

func (w *world) commit(dir string) string {
	w.Helper()
	old, _ := os.ReadFile(filepath.Join(dir, "file"))
	w.write(dir, "file", fmt.Sprintf("%s%s\n", old, dir))
	w.git(dir, "add", "--all")
	w.git(dir, "commit", "--message", "Work")
	return w.git(dir, "rev-parse", "HEAD")
}

// publish has somebody else push a new commit to ref.
func (w *world) publish(ref string) string {
	w.Helper()
	commit := w.commit(w.author)
	w.git(w.author, "push", "--force", "origin", "HEAD:"+ref)
	return commit
}

// plan is the reducer's, for an item that was started on the pull request via if that is set.
func (w *world) plan(item, via spec.Ref) spec.CheckoutPlan {
	settings := w.opts.Config.Workspace
	return dispatch.PlanCheckout(&spec.Global{Policy: w.opts.Config.Policy("")}, &spec.Item{Ref: item, Via: via, Settings: spec.Settings{Branch: settings.Branch, Base: settings.Base}}, w.pull)
}

func (w *world) prepare(item, via spec.Ref) host.Workspace {
	w.Helper()
	checkout, err := w.Prepare(w.Context(), w.plan(item, via))
	w.must(err)
	return checkout
}

// publishOn has somebody else push one more commit to a branch.
func (w *world) publishOn(branch string) string {
	w.Helper()
	w.git(w.author, "fetch", "origin", branch)
	w.git(w.author, "checkout", "--detach", "FETCH_HEAD")
	return w.publish("refs/heads/" + branch)
}

// refuses runs a git command that must fail.
func (w *world) refuses(dir string, args ...string) {
	w.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = dir, w.opts.Env
	if out, err := cmd.CombinedOutput(); err == nil {
		w.Errorf("git %v succeeded:\n%s", args, out)
	}
}

func (w *world) read(dir, name string) string {
	w.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	w.must(err)
	return string(text)
}

func (w *world) unplug() { w.must(os.Rename(w.remote, w.remote+".away")) }

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if got != want {
		w.Errorf("%s = %v, want %v", what, got, want)
	}
}

func (w *world) fails(err error, want string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		w.Fatalf("error = %v, want one with %q", err, want)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
