package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loop/spec"
)

// guardEnv holds a pane's GitGuard, in JSON, for loop's commands there.
const guardEnv = "THE_LOOP_GIT_GUARD"

// gitLimit is long for a question that git answers from a few small files.
const gitLimit = 10 * time.Second

// GitGuard checks what an agent's rules cannot see in the words of a git
// command: which repository it runs in, and which branch is checked out.
type GitGuard struct {
	Dir      string        `json:"dir"`
	Checkout spec.Checkout `json:"checkout"`
	ReadOnly bool          `json:"read_only,omitempty"`
	NoPush   bool          `json:"no_push,omitempty"`
	getenv   func(name string) string
}

// GitGuardOf returns the guard of the pane with this environment. There is none
// outside a session, with agent.allowGit off, or for an agent that never asks.
func GitGuardOf(getenv func(name string) string) (GitGuard, bool) {
	g := GitGuard{getenv: getenv}
	err := json.Unmarshal([]byte(getenv(guardEnv)), &g)
	return g, err == nil
}

func (l Launch) gitGuard() GitGuard {
	return GitGuard{Dir: l.Dir, Checkout: l.Checkout, ReadOnly: l.ReadOnly, NoPush: l.NoPush}
}

// pushBranch is the branch that may be pushed without permission, or "".
func (g GitGuard) pushBranch() string {
	if g.NoPush || g.ReadOnly {
		return ""
	}
	return g.Checkout.Branch
}

// variable is what GitGuardOf reads, as NAME=value.
func (g GitGuard) variable() string {
	data, _ := json.Marshal(g) // strings and booleans always encode
	return guardEnv + "=" + string(data)
}

// CheckRemote returns nil if git, with these arguments and in dir, is a fetch, a
// pull, a rebase or a push that needs no permission.
func (g GitGuard) CheckRemote(dir string, args []string) error {
	words := append([]string{"git"}, args...)
	if g.NoPush && len(args) > 0 && args[0] == "push" {
		return errors.New("nothing is to be pushed until a person has approved the step: finish it with `loop submit`")
	}
	if !isListed(words, g.relayed()) {
		return fmt.Errorf("%q is not a fetch, a pull, a rebase or a push of the item's own branch: run it without loop", strings.Join(words, " "))
	}
	if args[0] != "push" && !g.isCheckout(dir) {
		return fmt.Errorf("%s is not the item's checkout: run git -C DIR %s", dir, strings.Join(args, " "))
	}
	return g.checkPush(words, dir, false)
}

// relayed lists what `loop git` runs. A rebase is among them since it shares a command line with a fetch or a push.
func (g GitGuard) relayed() []string {
	if g.ReadOnly {
		return nil
	}
	return slices.Concat(rebases(g.Checkout), remoteGit(g.Checkout, g.pushBranch()))
}

// checkPush refuses a push that the rules allow and that might not reach the item's own branch.
func (g GitGuard) checkPush(words []string, dir string, headMayMove bool) error {
	branch := g.pushBranch()
	ofHead := isListed(words, pushesOfHead(branch))
	if !ofHead && !isListed(words, pushesByName(branch)) {
		return nil
	}
	if !g.isCheckout(dir) {
		return fmt.Errorf("this push would not run in the item's checkout, %s. Run it there as a command of its own; "+
			"for another repository, write git -C DIR push REMOTE BRANCH", g.Dir)
	}
	if !ofHead {
		return nil
	}
	if head, _ := askGit(g.getenv, dir, "symbolic-ref", "HEAD"); head == "refs/heads/"+branch && !headMayMove { // a detached HEAD fails
		return nil
	}
	advice := "check it out, and then run git push as a command of its own"
	if plainName(branch) {
		advice = "write git push origin HEAD:" + branch // in quotes it would match no rule
	}
	return errors.New("this push takes whichever branch is checked out, which may not be the item's own. " +
		"Name the branch that it is to reach; for the item's own, " + advice)
}

func (g GitGuard) isCheckout(dir string) bool {
	top, err := askGit(g.getenv, dir, "rev-parse", "--show-toplevel")
	own, _ := askGit(g.getenv, g.Dir, "rev-parse", "--show-toplevel") // if this fails, own is empty and differs from top
	return err == nil && top == own
}

// isListed compares word by word, so that one argument with a space in it is not taken for two.
func isListed(words, commands []string) bool {
	return slices.ContainsFunc(commands, func(command string) bool { return slices.Equal(words, strings.Fields(command)) })
}

// gitFolders returns where git keeps the checkout's own state, and what it
// shares with others. They differ in a worktree. Outside a repository there are none.
func gitFolders(l Launch) (folders []string) {
	for _, flag := range []string{"--git-dir", "--git-common-dir"} {
		if folder, err := askGit(l.Getenv, l.Dir, "rev-parse", flag); err == nil {
			folders = append(folders, resolve(l.Dir, folder))
		}
	}
	return slices.Compact(folders)
}

// askGit runs a git command that changes nothing, with none of the daemon's secrets.
func askGit(getenv func(name string) string, dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), gitLimit)
	defer cancel()
	git := exec.CommandContext(ctx, "git", args...)
	git.Dir, git.Env = dir, []string{"HOME=" + getenv("HOME"), "PATH=" + getenv("PATH")}
	out, err := git.Output()
	return strings.TrimSuffix(string(out), "\n"), err
}

// resolve returns path as seen from dir.
func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
