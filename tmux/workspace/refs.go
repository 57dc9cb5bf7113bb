package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// resolve returns the object that name stands for, or "" if there is none.
func (g git) resolve(ctx context.Context, name string) (string, error) {
	object, err := g.run(ctx, "rev-parse", "--quiet", "--verify", name)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", nil
	}
	return object, err
}

// contains reports whether commit is tip or one of its ancestors. One that is missing is not.
func (g git) contains(ctx context.Context, tip, commit string) bool {
	return g.do(ctx, "merge-base", "--is-ancestor", commit, tip) == nil
}

// refs returns what each ref under the prefixes points at, symbolic ones left out.
func (g git) refs(ctx context.Context, prefixes ...string) (map[string]string, error) {
	out, err := g.run(ctx, append([]string{"for-each-ref", "--format=%(objectname) %(refname) %(symref)"}, prefixes...)...)
	refs := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		if fields := strings.Split(line, " "); len(fields) == 3 && fields[2] == "" {
			refs[fields[1]] = fields[0]
		}
	}
	return refs, err
}

// changeRefs turns one set of refs into another.
func (g git) changeRefs(ctx context.Context, before, after map[string]string) error {
	var deletes, updates strings.Builder
	for ref := range before {
		if after[ref] == "" {
			fmt.Fprintln(&deletes, "delete", ref)
		}
	}
	for ref, object := range after {
		if before[ref] != object {
			fmt.Fprintln(&updates, "update", ref, object)
		}
	}
	// Git refuses to delete a and create a/b in one transaction.
	for _, commands := range []string{deletes.String(), updates.String()} {
		if commands == "" {
			continue
		}
		if err := g.withStdin(commands).do(ctx, "update-ref", "--stdin"); err != nil {
			return err
		}
	}
	return nil
}

// countCommits counts the commits of tips that none of others leads to. Others may be missing.
func (g git) countCommits(ctx context.Context, tips, others []string) (int, error) {
	if len(tips) == 0 {
		return 0, nil
	}
	revisions := strings.Join(tips, "\n")
	if len(others) > 0 {
		revisions += "\n^" + strings.Join(others, "\n^")
	}
	out, err := g.withStdin(revisions+"\n").run(ctx, "rev-list", "--ignore-missing", "--stdin")
	return len(strings.Fields(out)), err
}

// move is an entry of a reflog: a ref went from one commit to another.
type move struct{ from, to, message string }

// readReflogs returns the entries of each reflog at or under path, oldest first. It reads
// the files itself, as `git rev-list --walk-reflogs` takes time by the square of their number.
func readReflogs(path string) (moves []move) {
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		log, _ := os.ReadFile(path)
		for line := range strings.SplitSeq(string(log), "\n") {
			if fields := strings.SplitN(line, " ", 3); len(fields) == 3 {
				_, message, _ := strings.Cut(line, "\t")
				moves = append(moves, move{fields[0], fields[1], message})
			}
		}
		return nil
	})
	return moves
}

// loggedCommits returns each commit that the reflogs under path have named.
func loggedCommits(path string) (commits []string) {
	for _, entry := range readReflogs(path) {
		commits = append(commits, entry.from, entry.to)
	}
	return commits
}

// ownPushes returns the commits that a clone has pushed to branch, oldest first.
func (s site) ownPushes(branch string) (commits []string) {
	for _, entry := range readReflogs(filepath.Join(s.dir, ".git", "logs", trackingPrefix, branch)) {
		if entry.message == "update by push" {
			commits = append(commits, entry.to)
		}
	}
	return commits
}

// hasHeld reports whether commit is, or ever was, in the history of one of refs.
func (g git) hasHeld(ctx context.Context, commit string, refs ...string) bool {
	if found, _ := g.resolve(ctx, commit+"^{commit}"); found == "" {
		return false
	}
	past, _ := g.run(ctx, append([]string{"rev-list", "--ignore-missing", "--walk-reflogs"}, refs...)...) // without it, the present counts
	n, err := g.countCommits(ctx, []string{commit}, append(strings.Fields(past), refs...))
	return n == 0 && err == nil
}
