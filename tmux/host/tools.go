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

// InstallTools fills <stateDir>/bin and returns path with it in front. It also brings each repository's own tools up to date.
func (h *Local) InstallTools(path string) (string, error) {
	folders, _ := fs.Glob(os.DirFS(filepath.Join(h.opts.Config.StateDir, "bin", "repos")), "*/*") // the pattern is valid
	var errs []error
	for _, repo := range folders {
		_, err := h.installTools(path, repo)
		errs = append(errs, err)
	}
	path, err := h.installTools(path, "")
	return path, errors.Join(append(errs, err)...)
}

// toolsFor returns path with an item's tools in front. A repository with overrides has its own, as it may differ in agent.allowGh.
func (h *Local) toolsFor(item spec.Ref, path string) (string, error) {
	if h.opts.Config.For(item.Repo()) == h.opts.Config {
		return h.installTools(path, "")
	}
	return h.installTools(path, item.Repo())
}

// installTools fills a repository's folder or, with no repository, the shared one.
func (h *Local) installTools(path, repo string) (string, error) {
	shared := filepath.Join(h.opts.Config.StateDir, "bin")
	if strings.Contains(shared, ":") {
		return "", fmt.Errorf("%s cannot go on a PATH: choose a stateDir without a colon", shared)
	}
	bin := shared
	if repo != "" {
		bin = filepath.Join(shared, "repos", repo)
	}
	if path == "" {
		path = "/usr/local/bin:/usr/bin:/bin"
	}
	others := slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return strings.HasPrefix(dir+"/", shared+"/") })

	if err := h.writeTools(bin, others, h.opts.Config.For(repo).Agent.AllowGh); err != nil {
		return "", fmt.Errorf("put loop on the agent's PATH: %w", err)
	}
	return strings.Join(append([]string{bin}, others...), ":"), nil
}

// writeTools replaces each file in one step, since running agents use them.
func (h *Local) writeTools(bin string, path []string, allowGh bool) error {
	loop, gh := filepath.Join(bin, "loop"), filepath.Join(bin, "gh")
	err := os.MkdirAll(bin, 0o700)
	if err == nil && h.opts.Executable != loop {
		err = renameio.Symlink(h.opts.Executable, loop)
	}
	if allowGh {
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
