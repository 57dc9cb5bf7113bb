package workspace_test

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"loop/spec"
	"loop/spec/host"
)

var usualPushes = []string{"push", "push origin", "push -u origin HEAD", "push origin BRANCH", "push --force-with-lease", "push origin HEAD:BRANCH"}

func TestEveryUsualPushReachesTheLabelledPullRequest(t *testing.T) {
	for name, ticket := range map[string]spec.Ticket{
		"a branch of the repository": {Branch: "feature/x", Base: "maint-4.2"},
		"a fork":                     {Branch: "patch-1", Base: "maint-4.2", Fork: true, HeadRepo: "fan/app"},
		"a fork's default branch":    {Branch: "trunk", Base: "maint-4.2", Fork: true, HeadRepo: "fan/app"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			trunk, base := w.git(w.remote, "rev-parse", "trunk"), w.publish("refs/heads/maint-4.2")
			head, home := w.publish("refs/pull/9/head"), w.remote
			if ticket.Fork {
				home = w.home + "/hub/fan/app.git"
				w.git(w.home, "clone", "--bare", w.remote, home)
			}
			w.git(w.author, "push", home, "HEAD:refs/heads/"+ticket.Branch)
			w.pull = ticket

			got := w.prepare(pull, pull)
			w.equal("head", got.Head, head)
			w.equal("fork", got.Fork, ticket.Fork)
			w.equal("checkout", got.Checkout, spec.Checkout{Branch: ticket.Branch, Base: "maint-4.2", OriginIsFork: ticket.Fork})
			for _, push := range usualPushes {
				work := w.commit(got.Dir)
				w.git(got.Dir, strings.Fields(strings.ReplaceAll(push, "BRANCH", ticket.Branch))...)
				w.equal("the pull request's branch after git "+push, w.git(home, "rev-parse", ticket.Branch), work)
			}
			w.equal("stray branches", w.git(w.remote, "branch", "--list", "loop/*"), "")
			w.equal("trunk", w.git(w.remote, "rev-parse", "trunk"), trunk)
			w.equal("the base", w.git(got.Dir, "rev-parse", got.BaseRef()), base)

			w.must(w.Remove(t.Context(), pull, false))
			w.equal("fork, made again", w.prepare(pull, "").Fork, ticket.Fork)
		})
	}
}

func TestAPullRequestThatNoPushCanReachIsSaidToBeOne(t *testing.T) {
	for name, ticket := range map[string]spec.Ticket{
		"its branch is deleted":         {Branch: "gone"},
		"it is from the default branch": {Branch: "trunk"},
		"its fork is deleted":           {Branch: "feature", Fork: true},
		"its branch looks like a flag":  {Branch: "--all", Fork: true, HeadRepo: "fan/app"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			head := w.publish("refs/heads/feature")
			w.git(w.remote, "update-ref", "refs/pull/9/head", head)
			w.pull, w.pull.Base = ticket, "maint"
			got := w.prepare(pull, pull)
			w.equal("head", got.Head, head)
			w.equal("checkout", got.Checkout, spec.Checkout{Branch: "loop/9", Base: "maint", MissesPull: true})
			ignored := w.write(got.Dir, "build/cache", "")
			w.prepare(pull, pull)
			w.equal("the checkout is the same at the next launch", exists(ignored), true)
			work := w.commit(got.Dir)
			w.git(got.Dir, "push")
			w.equal("pushed to", w.git(w.remote, "branch", "--format=%(refname:short)", "--contains", work), "loop/9")
		})
	}
}

func TestAnIssueStartedAgainOnAPullRequestMovesToItsBranch(t *testing.T) {
	w := newWorld(t)
	dir := w.prepare(issue, "").Dir
	w.commit(dir)
	head := w.publish("refs/heads/feature")
	w.pull = spec.Ticket{Branch: "feature", Base: "trunk"}
	w.equal("with unpushed work", w.prepare(issue, pull).Checkout, spec.Checkout{Branch: "loop/7", Base: "trunk", MissesPull: true})
	w.git(dir, "push")
	got := w.prepare(issue, pull)
	w.equal("with all pushed", got.Checkout, spec.Checkout{Branch: "feature", Base: "trunk"})
	w.equal("head", got.Head, head)
}

func TestTheConfiguredBranchAndBaseHoldUntilTheItemEnds(t *testing.T) {
	w := newWorld(t)
	develop := w.publish("refs/heads/develop")
	settings := &w.opts.Config.Workspace
	settings.Branch, settings.Base = "agent/issue-{number}", "develop"
	want := spec.Checkout{Branch: "agent/issue-7", Base: "develop"}
	got := w.prepare(issue, "")
	w.equal("checkout", got.Checkout, want)
	w.equal("head", got.Head, develop)
	work := w.commit(got.Dir)
	w.git(got.Dir, "push", "-u", "origin", "HEAD")
	w.equal("pushed", w.git(w.remote, "rev-parse", "agent/issue-7"), work)
	base, err := w.Check(t.Context(), "octo/app")
	w.must(err)
	w.equal("the base that is checked", base, "develop")

	settings.Branch, settings.Base = "other/{number}", "devlop"
	w.equal("checkout after a change of settings", w.prepare(issue, "").Checkout, want)
	_, err = w.Prepare(t.Context(), w.plan("octo/app#8", ""))
	_, checked := w.Check(t.Context(), "octo/app")
	for _, err := range []error{err, checked} {
		w.fails(err, `has no branch "devlop"`)
		w.equal("is ErrNoBase", errors.Is(err, host.ErrNoBase), true)
	}
}

func TestABranchInTheWayIsNamedWithTheFix(t *testing.T) {
	for other, blocksAll := range map[string]bool{"loop": true, "loop/7/old": false} {
		t.Run(other, func(t *testing.T) {
			w := newWorld(t)
			w.publish("refs/heads/" + other)
			_, err := w.Prepare(t.Context(), w.plan(issue, ""))
			w.fails(err, fmt.Sprintf(`has a branch %q, so it can never take a push of "loop/7"`, other))
			w.fails(err, "set workspace.branch")
			_, err = w.Check(t.Context(), "octo/app")
			w.equal("the repository's check finds it", errors.Is(err, host.ErrBranchClash), blocksAll)

			w.opts.Config.Workspace.Branch = "agent-{number}"
			w.git(w.prepare(issue, "").Dir, "push")
		})
	}
}

// BenchmarkRemove closes an item whose commit was squashed, so that every kind of evidence is read.
func BenchmarkRemove(b *testing.B) {
	for _, branches := range []int{2000, 10000} {
		b.Run(fmt.Sprint(branches, " branches"), func(b *testing.B) {
			w := buildWorld(b)
			var stream strings.Builder
			for i := range branches {
				fmt.Fprintf(&stream, "commit refs/heads/b%d\ncommitter T <t@example.com> %d +0000\ndata 0\nfrom refs/heads/trunk^0\n", i, 4_000_000_000+int64(i))
			}
			importer := exec.Command("git", "fast-import")
			importer.Dir, importer.Env, importer.Stdin = w.remote, w.opts.Env, strings.NewReader(stream.String())
			w.must(importer.Run())
			for b.Loop() {
				b.StopTimer()
				dir := w.prepare(issue, "").Dir
				w.git(w.remote, "fetch", dir, "+"+w.commit(dir)+":refs/pull/9/head")
				b.StartTimer()
				w.must(w.Remove(b.Context(), issue, false))
			}
		})
	}
}
