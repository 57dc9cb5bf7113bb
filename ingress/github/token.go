package github

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"loop/spec/config"
)

// ghTimeout leaves time to unlock a keychain.
const ghTimeout = 30 * time.Second

var ghTokenVariable = regexp.MustCompile(`^(GH|GITHUB)_(ENTERPRISE_)?TOKEN$`)

// ErrNoToken is the cause of every failure of Token.
var ErrNoToken = errors.New("no GitHub token")

// Token returns the first of github.tokenEnv that is set, or else what `gh auth token` prints.
func Token(ctx context.Context, cfg *config.Config, getenv func(string) string) (string, error) {
	for _, name := range cfg.GitHub.TokenEnv {
		if token := strings.TrimSpace(getenv(name)); token != "" {
			return token, nil
		}
	}
	// Always naming the host keeps gh from handing over another server's token.
	host, login := "github.com", "run `gh auth login`"
	if base, err := url.Parse(cfg.GitHub.BaseURL); err != nil {
		return "", fmt.Errorf("%w: github.baseURL is not a URL", ErrNoToken)
	} else if name := strings.TrimPrefix(strings.ToLower(hostAndPort(base)), "api."); name != host {
		host, login = name, "run `gh auth login --hostname "+name+"`"
	}
	ctx, cancel := context.WithTimeout(ctx, ghTimeout)
	defer cancel()
	gh := exec.CommandContext(ctx, "gh", "auth", "token", "--hostname", host)
	gh.WaitDelay = time.Second
	// An agent can read a child's /proc environ, so gh gets no credential but its own.
	credentials := cfg.CredentialNames()
	gh.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		ghMayUse := ghTokenVariable.MatchString(name) && getenv(name) != "" // env.file can empty it
		return slices.Contains(credentials, name) && !ghMayUse
	})
	out, err := gh.Output()
	if token := strings.TrimSpace(string(out)); err == nil && token != "" {
		return token, nil
	}
	if errors.Is(err, exec.ErrNotFound) {
		login = "install gh and " + login
	}
	if len(cfg.GitHub.TokenEnv) == 0 {
		return "", fmt.Errorf("%w: name its variable in github.tokenEnv, or %s", ErrNoToken, login)
	}
	return "", fmt.Errorf("%w: set %s, or %s", ErrNoToken, strings.Join(cfg.GitHub.TokenEnv, " or "), login)
}
