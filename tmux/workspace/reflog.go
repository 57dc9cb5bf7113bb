package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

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
