package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"loop/spec"
)

// ghScript stands in for gh, whose posts would come back unmarked, as the operator's.
const ghScript = `#!/bin/sh
%scat >&2 <<'END'
gh is not available in this session. Use loop:
  loop ticket show      read the issue and its thread
  loop ask TEXT         ask a question; the answer comes as a new prompt
  loop comment TEXT     post a comment
  loop pr create|edit|ready|link|reply|status|logs
Each takes --help. git push works as usual.
END
exit 1
`

// ghCredentials keeps git push working where git's credential helper is gh.
const ghCredentials = `if [ "$1" = auth ] && [ "$2" = git-credential ]; then exec %s "$@"; fi
`

// InstallTools fills <stateDir>/bin and returns path with it in front.
func (h *Local) InstallTools(path string) (string, error) {
	bin := filepath.Join(h.opts.Config.StateDir, "bin")
	if strings.Contains(bin, ":") {
		return "", fmt.Errorf("%s cannot go on a PATH: choose a stateDir without a colon", bin)
	}
	if path == "" {
		path = "/usr/local/bin:/usr/bin:/bin"
	}
	others := slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return dir == bin })

	// Each file is replaced in one step, since running agents use them.
	err := os.MkdirAll(bin, 0o700)
	if err == nil && h.opts.Executable != filepath.Join(bin, "loop") {
		err = renameio.Symlink(h.opts.Executable, filepath.Join(bin, "loop"))
	}
	if err == nil && h.opts.Config.Agent.AllowGh {
		if err = os.Remove(filepath.Join(bin, "gh")); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	} else if err == nil {
		err = renameio.WriteFile(filepath.Join(bin, "gh"), ghStandIn(others), 0o700, renameio.WithTempDir(bin))
	}
	if err != nil {
		return "", fmt.Errorf("put loop on the agent's PATH: %w", err)
	}
	return strings.Join(append([]string{bin}, others...), ":"), nil
}

func ghStandIn(path []string) []byte {
	for _, dir := range path {
		if gh, err := exec.LookPath(filepath.Join(dir, "gh")); err == nil && filepath.IsAbs(dir) {
			return fmt.Appendf(nil, ghScript, fmt.Sprintf(ghCredentials, spec.ShellQuote(gh)))
		}
	}
	return fmt.Appendf(nil, ghScript, "")
}
