package host

import (
	"errors"
	"fmt"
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

	if err := h.writeTools(bin, others); err != nil {
		return "", fmt.Errorf("put loop on the agent's PATH: %w", err)
	}
	return strings.Join(append([]string{bin}, others...), ":"), nil
}

// writeTools replaces each file in one step, since running agents use them.
func (h *Local) writeTools(bin string, path []string) error {
	loop, gh := filepath.Join(bin, "loop"), filepath.Join(bin, "gh")
	err := os.MkdirAll(bin, 0o700)
	if err == nil && h.opts.Executable != loop {
		err = renameio.Symlink(h.opts.Executable, loop)
	}
	if h.opts.Config.Agent.AllowGh {
		return errors.Join(err, os.RemoveAll(gh))
	}
	return errors.Join(err, renameio.WriteFile(gh, ghStandIn(path), 0o700, renameio.WithTempDir(bin)))
}

func ghStandIn(path []string) []byte {
	for _, dir := range path {
		if gh, err := exec.LookPath(filepath.Join(dir, "gh")); err == nil && filepath.IsAbs(dir) {
			return fmt.Appendf(nil, ghScript, fmt.Sprintf(ghCredentials, spec.ShellQuote(gh)))
		}
	}
	return fmt.Appendf(nil, ghScript, "")
}
