package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
)

// finish cleans the values, fills in the defaults that depend on others, and
// checks what a schema cannot.
func (c *Config) finish(p *problems) {
	clean := func(key string, value *string, with func(string) (string, error)) {
		cleaned, err := with(*value)
		if err != nil {
			p.add(key, "%v", err)
			return
		}
		*value = cleaned
	}
	cleanSet := func(key string, list []string, with func(string) (string, error)) []string {
		set := list[:0] // nil stays nil
		for i, value := range list {
			if clean(entry(key, i), &value, with); !slices.Contains(set, value) {
				set = append(set, value)
			}
		}
		return set
	}
	clean("stateDir", &c.StateDir, c.stateDir)
	clean("github.baseURL", &c.GitHub.BaseURL, baseURL)
	c.Repos = cleanSet("repos", c.Repos, c.Repo)
	c.AuthorizedUsers = cleanSet("authorizedUsers", c.AuthorizedUsers, login)
	if c.Webhook != nil {
		clean("webhook.listen", &c.Webhook.Listen, listenAddress)
	}
	clean("agent.readyPattern", &c.Agent.ReadyPattern, pattern)
	clean("agent.blockedPattern", &c.Agent.BlockedPattern, pattern)
	clean("workspace.dir", &c.Workspace.Dir, c.path)
	clean("workspace.cloneURL", &c.Workspace.CloneURL, c.cloneURL)
	clean("workspace.branch", &c.Workspace.Branch, branchTemplate)
	clean("workspace.base", &c.Workspace.Base, baseBranch)
	c.Agent.Allow = cleanSet("agent.allow", c.Agent.Allow, commandPrefix)
	clean("env.file", &c.Env.File, c.path)
	clean("tmux.binary", &c.Tmux.Binary, c.program)

	if c.Agent.ConfirmAfter.Duration == 0 {
		p.add("agent.confirmAfter", "must be above zero, or no prompt could be confirmed in time")
	}
	if c.Workspace.Mode == "dir" && c.Workspace.Dir == "" {
		p.add("workspace.mode", "mode dir needs workspace.dir, the directory that every session runs in")
	}
	if len(c.Agent.Command) == 0 && c.Agent.Profile == "generic" {
		p.add("agent.profile", "the generic profile needs agent.command, such as [my-agent, --flag]")
	} else if err := c.finishCommand(); err != nil {
		p.add("agent.command", "%v", err)
	}
}

var assignment = regexp.MustCompile(`^\w+=`)

func (c *Config) finishCommand() (err error) {
	argv := c.Agent.Command
	if len(argv) == 0 {
		argv = []string{c.Agent.Profile}
	}
	if program, _ := c.program(argv[0]); !filepath.IsAbs(program) || !exists(program) {
		// Not a file, so its spaces separate arguments.
		words := strings.Fields(argv[0])
		switch {
		case len(words) == 0:
			return errors.New("names no program: write it as [program, --flag, value]")
		case assignment.MatchString(words[0]):
			return errors.New("runs without a shell, so it cannot set a variable: use env.file and env.sessionPassthrough")
		case len(words) > 1 && strings.ContainsAny(argv[0], "\"'`\\$|&;<>()“”‘’"):
			return errors.New("runs without a shell, so quotes, $ and operators mean nothing: write one list entry per argument, as [program, --flag, 'two words']")
		case len(argv) == 1:
			argv = words
		}
	}
	if argv[0], err = c.program(argv[0]); err != nil {
		return err
	}
	for i, arg := range argv {
		if strings.HasPrefix(arg, "~/") {
			if argv[i], err = c.path(arg); err != nil {
				return err
			}
		}
	}
	c.Agent.Command = argv
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (c *Config) stateDir(dir string) (string, error) {
	if dir == "" {
		return xdgDir("XDG_STATE_HOME", "~/.local/state")
	}
	return c.path(dir)
}

// xdgDir is loop's directory under an XDG base. The standard has a relative base ignored.
func xdgDir(variable, fallback string) (string, error) {
	base := os.Getenv(variable)
	if !filepath.IsAbs(base) {
		base = fallback
	}
	return absolute(filepath.Join(base, "loop"), "")
}

func (c *Config) path(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	return absolute(path, filepath.Dir(c.Path))
}

// program leaves a bare name to be looked up on PATH.
func (c *Config) program(name string) (string, error) {
	if !strings.Contains(name, "/") {
		return name, nil
	}
	return c.path(name)
}

func absolute(path, base string) (string, error) {
	switch first, rest, _ := strings.Cut(path, "/"); {
	case first == "~" || first == "$HOME" || first == "${HOME}":
		home := os.Getenv("HOME")
		if !filepath.IsAbs(home) {
			return "", errors.New("$HOME is not set: set it, or give an absolute path")
		}
		return filepath.Join(home, rest), nil
	case strings.IndexAny(first, "~$") == 0:
		return "", errors.New("only ~/ is expanded in a path: write the rest out")
	case first == "":
		return filepath.Clean(path), nil
	}
	return filepath.Abs(filepath.Join(base, path))
}

var loginSyntax = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,38}(\[bot\])?$`)

func login(text string) (string, error) {
	if u, err := url.Parse(text); err == nil && u.Host != "" {
		text = strings.Trim(u.Path, "/")
	}
	if text = strings.TrimPrefix(text, "@"); !loginSyntax.MatchString(text) {
		return "", errors.New("not a GitHub login: name each person, as octocat or 'dependabot[bot]' (no teams, wildcards or e-mail addresses)")
	}
	return text, nil
}

var errCredentials = errors.New("has credentials in it, which would show in logs and process lists: remove them, and put the token in a variable of github.tokenEnv")

func baseURL(text string) (string, error) {
	u, err := url.Parse(text)
	switch {
	case strings.Contains(text, "@"):
		return "", errCredentials
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" || strings.ContainsAny(text, "?#"):
		return "", errors.New("must be the API's root, such as https://api.github.com/ or https://HOST/api/v3/")
	case gitHubCom.MatchString(u.Hostname()):
		return "", errors.New("is GitHub's website, not its API: write https://api.github.com/, or remove it")
	}
	u.Host = strings.ToLower(u.Host)
	return strings.TrimRight(u.String(), "/") + "/", nil
}

func (c *Config) cloneURL(text string) (string, error) {
	if text == "" {
		return c.WebURL() + "/{repo}.git", nil
	}
	if !strings.Contains(text, "{repo}") && len(c.Repos) > 1 {
		return "", errors.New("would be the same for every repository: put {repo} where owner/name goes")
	}
	if scheme, rest, ok := strings.Cut(text, "://"); ok {
		user, _, hasUser := strings.Cut(rest, "@")
		// ssh needs a user name; over HTTP that is where people put a token.
		web := strings.HasPrefix(strings.ToLower(scheme), "http")
		if hasUser && (web || strings.Contains(user, ":")) || web && strings.Contains(rest, "?") {
			return "", errCredentials
		}
		return text, nil
	}
	if first, _, _ := strings.Cut(text, "/"); strings.Contains(first, ":") {
		return text, nil // host:path
	}
	return c.path(text)
}

func listenAddress(text string) (string, error) {
	if !strings.Contains(text, ":") {
		text = "127.0.0.1:" + text
	}
	_, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", errors.New("must be host:port, such as 127.0.0.1:8787, or a port")
	}
	return text, nil
}

func pattern(text string) (string, error) {
	text = strings.TrimRight(text, "\n") // a block scalar's last line end
	if strings.Contains(text, "\n") {
		return "", errors.New("is matched against one line of the screen at a time: write it on one line, with | between alternatives")
	}
	if _, err := regexp.Compile(text); err != nil {
		cause := syntax.ErrInternalError
		if bad, ok := errors.AsType[*syntax.Error](err); ok {
			cause = bad.Code
		}
		return "", fmt.Errorf("not a regular expression (%s): put \\ before punctuation that is meant literally", cause)
	}
	return text, nil
}
