package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"loop/spec"
	"loop/spec/host"
)

// keptScrollbacks is how many of an item's sessions leave a file: parking ends one often.
const keptScrollbacks = 10

// ScrollbackDir holds the text of an item's past sessions, in files that sort by age.
func ScrollbackDir(stateDir string, item spec.Ref) string {
	return filepath.Join(stateDir, "scrollback", item.FileName())
}

// KeepScrollback saves the text of a session, whichever host it ran on. It uses only Config, Boundary and Log.
// It only logs a failure, which must not keep the session from ending.
func (o *Options) KeepScrollback(id host.LaunchID, text string) {
	dir := ScrollbackDir(o.Config.StateDir, id.Item)
	name, _ := scrollbackName(dir, id)
	text = strings.TrimRight(o.Boundary.Redact(text), " \n") + "\n"
	err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	files, _ := os.ReadDir(dir) // without them, none is pruned
	for _, old := range files[:max(0, len(files)-keptScrollbacks)] {
		err = errors.Join(err, os.Remove(filepath.Join(dir, old.Name())))
	}
	if err != nil {
		o.Log.Warn("cannot keep the scrollback", "item", id.Item, "error", err)
	}
}

// scrollbackName is the same for each try of a launch, and sorts after those of
// earlier launches even if a restored ledger has given this one a lower seq.
func scrollbackName(dir string, id host.LaunchID) (name string, exists bool) {
	number, suffix := id.Seq, "-"+id.Nonce+".txt"
	files, _ := os.ReadDir(dir) // there may be none yet
	for _, file := range files {
		if strings.HasSuffix(file.Name(), suffix) {
			return file.Name(), true
		}
		var earlier int64
		if _, err := fmt.Sscanf(file.Name(), "%12d", &earlier); err == nil {
			number = max(number, earlier+1)
		}
	}
	return fmt.Sprintf("%012d%s", number, suffix), false
}
