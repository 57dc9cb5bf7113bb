package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"loop/spec/config"
	"loop/tmux/remote/sandbox"
)

type starter struct {
	Repos, Allow                []string
	Profile, BaseURL, CloneURL  string
	AllowsEdits, AllowsAnything string
	ForApp, Sandbox             bool
}

// starters holds, in order of preference, each agent's flags for working with fewer questions.
var starters = []starter{
	{Profile: "claude", AllowsEdits: "--permission-mode, acceptEdits", AllowsAnything: "--permission-mode, bypassPermissions"},
	{Profile: "codex", AllowsEdits: "--sandbox, workspace-write", AllowsAnything: "--dangerously-bypass-approvals-and-sandbox"},
	{Profile: "gemini", AllowsEdits: "--approval-mode, auto_edit", AllowsAnything: "--approval-mode, yolo"},
}

var starterTemplate = template.Must(template.New("").Parse("# `loop config show` prints every setting; `loop doctor` checks them." + `
repos:
{{- range .Repos}}
  - {{.}}
{{- end}}

# Applying this label to an issue starts an agent on it.
label: loop

# Who may start and steer agents.{{if not .ForApp}} Without this: only the token's own login.{{end}}
# authorizedUsers: [octocat]

agent:
  profile: {{.Profile}} # claude, codex or gemini
{{- if .Sandbox}}
  # It sees only its checkout, and reaches only its model and the usual package registries.
  host: sandbox
  # So it never asks. Do not keep this command with another host.
  command: [{{.Profile}}, {{.AllowsAnything}}]
{{- else}}
  # It edits files in its checkout without asking.
  command: [{{.Profile}}, {{.AllowsEdits}}]
  # This never asks, so it can do all that you can. Use it only in a sandbox:
  # command: [{{.Profile}}, {{.AllowsAnything}}]
  # host: sandbox
{{- end}}

  # Local git commands, and pushing the item's own branch, need no permission.
  allowGit: true
  # Nor do commands that start with these words. They run the project's code,
  # which the agent can edit. At any other, the agent may ask and wait for you.
{{- if .Allow}}
  allow:
{{- range .Allow}}
    - {{.}}
{{- end}}
{{- else}}
  # allow: [npm ci, npm test]
{{- end}}
{{with .BaseURL}}
github:
  baseURL: {{printf "%q" .}}
{{end}}
{{- with .CloneURL}}
# Agents push with your own git credentials, so this follows your remote.
workspace:
  cloneURL: {{printf "%q" .}}
{{end}}
{{- if not .ForApp}}
# The token is {{if .EnterpriseServer}}$GH_ENTERPRISE_TOKEN, {{end}}$GH_TOKEN, $GITHUB_TOKEN or that of ` + "`gh auth login`" + `.
# To keep it in a file, which agents are not given:
# env:
#   file: loop.env
{{end}}`))

func (s starter) EnterpriseServer() bool { return strings.HasSuffix(s.BaseURL, "/api/v3/") }

// starterConfig returns a first configuration file, and what to tell of it once it is written.
func (c *initCmd) starterConfig(a *app, path string) (text, summary string, err error) {
	s := starters[max(0, slices.IndexFunc(starters, func(s starter) bool {
		_, err := exec.LookPath(s.Profile)
		return s.Profile == c.Agent || c.Agent == "" && err == nil
	}))]
	if err := c.chooseRepos(a, &s); err != nil {
		return "", "", usageError{err}
	}
	_, noSandbox := sandbox.Available()
	if c.Sandbox && noSandbox != nil {
		return "", "", usageError{noSandbox}
	}
	s.Allow, s.ForApp, s.Sandbox = proposeAllow(a, s.Repos), c.App, c.Sandbox
	var file strings.Builder
	if err := starterTemplate.Execute(&file, s); err != nil {
		return "", "", err
	}
	if _, err := config.Parse([]byte(file.String()), path); err != nil {
		return "", "", usageError{err}
	}
	may := "Without asking, " + s.Profile + " may edit files, use git and push the item's own branch.\n" + describeAllow(s.Allow)
	if c.Sandbox {
		may = s.Profile + " never asks. Its sandbox has its checkout and its sign-in, and it can push only the item's own branch."
	} else if noSandbox == nil {
		may += "\nFor an agent that never asks, kept from your files by a sandbox, run this again with --sandbox --force."
	}
	return file.String(), fmt.Sprintf("Wrote %s, for %s with %s.\n\n%s\n", path, strings.Join(s.Repos, ", "), s.Profile, may), nil
}

func (c *initCmd) writeConfig(a *app, path string) error {
	text, summary, err := c.starterConfig(a, path)
	if err != nil {
		return err
	}
	if err := c.write(path, text); err != nil {
		return err
	}
	_, err = fmt.Fprintf(a.stdout, `%[1]s
loop will post as you, and GitHub notifies nobody of their own comment. So an agent's
question will not reach your phone, and you cannot approve its pull request. To change
that, run `+"`%[2]s init --app`"+`, or use a bot account's token and list yourself in authorizedUsers.

Next:
  1. %[2]s doctor
  2. %[2]s run
  3. Put the label "loop" on an issue.
`, summary, a.commandFor(path))
	return err
}

// sshRemote matches an ssh address up to the repository's name.
var sshRemote = regexp.MustCompile(`^(ssh://(\w+@)?[\w.:-]+/|(\w+@)?\w[\w.-]*:\b)`)

func (c *initCmd) chooseRepos(a *app, s *starter) error {
	cfg, addresses, source := config.Default(), c.Repo, "--repo"
	if len(addresses) == 0 {
		remote := gitRemote(a)
		if remote == "" {
			return errors.New("this directory has no git remote: run `loop init` in a clone, or add --repo owner/name")
		}
		addresses, source = []string{remote}, "this directory's git remote"
	} else if u, err := url.Parse(addresses[0]); err == nil && u.Scheme == "https" {
		// Only a server that the user names is sent the token, never one that a checkout names.
		if _, err := cfg.Repo(addresses[0]); err != nil {
			s.BaseURL = "https://" + u.Host + "/api/v3/"
			if strings.HasSuffix(u.Host, ".ghe.com") {
				s.BaseURL = "https://api." + u.Host + "/"
			}
		}
	}
	cfg.GitHub.BaseURL = cmp.Or(s.BaseURL, cfg.GitHub.BaseURL)
	for _, address := range addresses {
		repo, err := cfg.Repo(address)
		if err != nil {
			return fmt.Errorf("%s is not a repository on %s: give --repo owner/name or, on GitHub Enterprise, --repo https://HOST/owner/name", source, cfg.WebURL())
		}
		s.Repos = append(s.Repos, repo)
	}
	if prefix := sshRemote.FindString(addresses[0]); prefix != "" {
		s.CloneURL = prefix + "{repo}.git"
	}
	return nil
}

// gitRemote returns the URL of origin, else of the first remote, else "".
func gitRemote(a *app) (remote string) {
	for line := range strings.Lines(a.askGit("config", "--local", "--get-regexp", `^remote\..*\.url$`)) {
		if key, address, _ := strings.Cut(strings.TrimSpace(line), " "); remote == "" || key == "remote.origin.url" {
			remote = address
		}
	}
	return remote
}
