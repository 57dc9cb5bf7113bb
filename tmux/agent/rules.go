package agent

import (
	"regexp"
	"slices"
	"strings"

	"loop/spec"
)

// rules say which shell commands need no permission. Each profile translates
// them. Every word in them is plain: it means the same to a shell and to each agent.
type rules struct {
	prefixes []string // the first words of a command, after which any arguments may follow
	git      bool     // whether localGit, rebases and remoteGit are allowed too
}

// verbs reach only the configured repositories, and none of them steers a session.
var verbs = []string{"loop ask", "loop comment", "loop ticket", "loop pr", "loop submit"}

// rules leaves out agent.allow for a fork, where `npm test` would run a stranger's code, and for an agent that is to change nothing.
// An agent that never asks gets no rules for git, and so no GitGuard to refuse what its user allows.
func (p *Profile) rules(l Launch) rules {
	r := rules{prefixes: verbs, git: p.allowGit && (l.ReadOnly || !p.neverAsks(Command{Argv: p.command}, l.Getenv))}
	if !l.Fork && !l.ReadOnly {
		r.prefixes = slices.Concat(verbs, p.allowed)
	}
	return r
}

// commands returns all that is allowed: by its first words, and only as a whole.
func (r rules) commands(l Launch) (prefixes, whole []string) {
	if !r.git {
		return r.prefixes, nil
	}
	starts := []string{"git", "git --no-pager"}
	if l.ReadOnly {
		return slices.Concat(r.prefixes, combine(starts, readingGit)), gitQueries
	}
	whole = slices.Concat(gitQueries, rebasesWithoutEditor, l.gitGuard().relayed())
	if plainPath.MatchString(l.Dir) {
		inCheckout := "git -C " + l.Dir
		starts = append(starts, inCheckout)
		whole = append(whole, combine([]string{inCheckout}, commonPushes(l.gitGuard().pushBranch()))...)
	}
	return slices.Concat(r.prefixes, combine(starts, localGit)), whole
}

// localGit may take any arguments. It leaves out every subcommand that can be
// told to run a program (bisect, rebase, submodule), to write outside the
// checkout (apply, worktree) or to change where a push goes (config, remote).
// GitGuard refuses the two options of these that could.
var localGit = []string{
	"add", "blame", "branch", "cat-file", "check-ignore", "checkout", "cherry", "cherry-pick", "clean", "commit", "describe",
	"diff", "for-each-ref", "grep", "log", "ls-files", "ls-tree", "merge", "merge-base", "mv", "range-diff", "reflog", "reset",
	"restore", "rev-list", "rev-parse", "revert", "rm", "shortlog", "show", "show-ref", "stash", "status", "switch", "tag",
}

// readingGit is the part of localGit that changes nothing.
var readingGit = []string{"blame", "cat-file", "describe", "diff", "grep", "log", "ls-files", "ls-tree", "merge-base", "rev-list", "rev-parse", "shortlog", "show", "status"}

// gitQueries are the usual harmless uses of subcommands that localGit leaves out.
var gitQueries = slices.Concat(
	[]string{"git remote", "git remote -v", "git remote get-url origin", "git submodule status", "git worktree list"},
	combine([]string{"git config", "git config --get"}, []string{"user.name", "user.email"}),
)

var rebasesWithoutEditor = []string{"GIT_EDITOR=true git rebase --continue", "git -c core.editor=true rebase --continue"}

func rebases(c spec.Checkout) []string {
	onto := []string{"", "origin/HEAD", "FETCH_HEAD"}
	if plainName(c.Branch) {
		onto = append(onto, "origin/"+c.Branch)
	}
	if plainName(c.Base) {
		onto = append(onto, c.Base, c.BaseRef())
	}
	return slices.Concat(
		combine([]string{"git rebase"}, []string{"--continue", "--abort", "--skip"}),
		combine([]string{"git rebase"}, []string{"", "--autostash"}, onto),
	)
}

// remoteGit lists whole commands, since one more argument could name another
// branch to push, or a program to run.
func remoteGit(c spec.Checkout, pushBranch string) []string {
	baseRemote, _, _ := strings.Cut(c.BaseRef(), "/")
	from := []string{"", "origin", baseRemote}
	if plainName(c.Branch) {
		from = append(from, "origin "+c.Branch)
	}
	if plainName(c.Base) {
		from = append(from, baseRemote+" "+c.Base)
	}
	return slices.Concat(
		[]string{"git fetch --all", "git fetch --all --prune", "git submodule update --init", "git submodule update --init --recursive"},
		withOptions("git fetch", []string{"", "--prune", "-q", "--quiet"}, from),
		withOptions("git pull", []string{"", "--rebase", "--no-rebase", "--ff-only"}, from),
		pushesOfHead(pushBranch),
		pushesByName(pushBranch),
	)
}

var pushOptions = slices.Concat(
	combine([]string{"", "-u", "--set-upstream"}, []string{"", "--force-with-lease"}),
	[]string{"--force-with-lease -u", "--force-with-lease --set-upstream", "--force-with-lease --force-if-includes", "--force", "-f", "-q", "-q -u", "--quiet"},
)

// pushesOfHead reach the item's branch only while it is checked out, which GitGuard sees to.
func pushesOfHead(branch string) []string {
	if branch == "" {
		return nil
	}
	return withOptions("git push", pushOptions, []string{"", "origin", "origin HEAD"})
}

func pushesByName(branch string) []string {
	if !plainName(branch) {
		return nil
	}
	refspecs := []string{branch, "HEAD:" + branch, "HEAD:refs/heads/" + branch, branch + ":" + branch}
	return withOptions("git push", pushOptions, combine([]string{"origin"}, refspecs))
}

// commonPushes are the few that may also follow `git -C CHECKOUT`, which makes each rule long.
func commonPushes(branch string) []string {
	if !plainName(branch) {
		return nil
	}
	return append(combine([]string{"push", "push -u"}, []string{"origin HEAD", "origin " + branch}), "push", "push --force-with-lease")
}

var (
	plainPath       = regexp.MustCompile(`^[\pL\pN_./@+=-]+$`)
	plainCharacters = regexp.MustCompile(`^[\pL\pN_][\pL\pN_./@+=#-]*$`)
	// To git push, "heads/main" is main.
	refNamespace = regexp.MustCompile(`^(heads|tags|remotes|notes|pull)/`)
)

// plainName reports whether a rule can hold a branch's name, which a stranger may have chosen.
func plainName(branch string) bool {
	return spec.ValidBranch(branch) && plainCharacters.MatchString(branch) && !refNamespace.MatchString(branch)
}

// withOptions puts each of the options before and after each of the arguments.
func withOptions(command string, options, arguments []string) []string {
	start := []string{command}
	commands := slices.Concat(combine(start, options, arguments), combine(start, arguments, options))
	slices.Sort(commands)
	return slices.Compact(commands)
}

// combine returns every way to take one entry from each list, in order. An empty entry adds no word.
func combine(lists ...[]string) []string {
	commands := []string{""}
	for _, list := range lists {
		var longer []string
		for _, command := range commands {
			for _, words := range list {
				longer = append(longer, strings.TrimSpace(command+" "+words))
			}
		}
		commands = longer
	}
	return commands
}
