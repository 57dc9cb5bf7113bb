package main

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"loop/spec/config"
)

func TestInitFollowsTheRemote(t *testing.T) {
	h := newSetupHome(t, "git")
	h.write("bin/gemini", "")
	h.has(h.loop(2, "init"), "no git remote", "--repo")
	h.exec("git", "init")
	h.exec("git", "remote", "add", "fork", "https://github.com/other/app")
	h.exec("git", "remote", "add", "origin", "https://me:dummy@elsewhere.example/octo/app")
	if out := h.loop(2, "init"); !strings.Contains(out, "not a repository on https://github.com") || strings.Contains(out, "dummy") {
		t.Errorf("another server's remote: %s", out)
	}
	for remote, cloneURL := range map[string]string{
		"https://me:dummy@github.com/Octo/App.git": "https://github.com/{repo}.git",
		"git@github.com:Octo/App.git":              "git@github.com:{repo}.git",
		"ssh://git@ssh.github.com:443/octo/app":    "ssh://git@ssh.github.com:443/{repo}.git",
		"work:octo/app":                            "work:{repo}.git",
	} {
		h.exec("git", "remote", "set-url", "origin", remote)
		h.has(h.loop(0, "init", "--force"), "for octo/app with gemini", "agent.allow", "loop doctor")
		if cfg := h.config(); !slices.Equal(cfg.Repos, []string{"octo/app"}) || cfg.Workspace.CloneURL != cloneURL {
			t.Errorf("%s: repos %v, cloneURL %s", remote, cfg.Repos, cfg.Workspace.CloneURL)
		}
	}
}

func TestInitOverwritesOnlyWithForce(t *testing.T) {
	h := newSetupHome(t)
	h.write(setupConfigFile, "label: mine\n")
	h.has(h.loop(2, "init", "--repo", "a/b"), "exists", "--force")
	h.loop(0, "init", "--service", "systemd", "--force")
	h.has(h.read(setupConfigFile), "label: mine")
	h.has(h.loop(2, "init", "--service", "systemd"), "loop.service exists")

	h.loop(0, "init", "--force", "--repo", "https://git.example/a/b", "--repo", "a/c")
	if cfg := h.config(); cfg.GitHub.BaseURL != "https://git.example/api/v3/" || !slices.Equal(cfg.Repos, []string{"a/b", "a/c"}) {
		t.Errorf("baseURL %s, repos %v", cfg.GitHub.BaseURL, cfg.Repos)
	}
}

func TestInitSuggestsCommandsThatLoad(t *testing.T) {
	h := newSetupHome(t)
	for _, agent := range []string{"claude", "codex", "gemini"} {
		h.loop(0, "init", "--force", "--repo", "a/b", "--agent", agent)
		text := h.read(setupConfigFile)
		suggestions := regexp.MustCompile(`(?:# )?(command: .*)`).FindAllStringSubmatch(text, -1)
		if len(suggestions) != 2 || len(h.config().Agent.Command) != 3 {
			t.Fatalf("suggestions in:\n%s", text)
		}
		for _, line := range suggestions {
			chosen := strings.Replace(text, suggestions[0][0], line[1], 1)
			cfg, err := config.Parse([]byte(chosen), "c.yaml")
			if err != nil || cfg.Agent.Profile != agent || cfg.Agent.Command[0] != agent || !strings.HasPrefix(cfg.Agent.Command[1], "--") {
				t.Errorf("%s: %+v, %v", line[1], cfg, err)
			}
		}
	}
}

func TestInitWritesASystemdUnit(t *testing.T) {
	analyze, missing := exec.LookPath("systemd-analyze")
	h := newSetupHome(t)
	t.Setenv("GH_TOKEN", "dummy")
	h.has(h.loop(0, "init", "--repo", "a/b", "--service", "systemd"), "systemctl --user enable --now loop")
	const file = ".config/systemd/user/loop.service"
	unit, home := h.read(file), strings.ReplaceAll(h.dir, "%", "%%")
	h.has(unit, `"--config" "`+home+"/"+setupConfigFile+`" "run"`, `Environment="PATH=`+home+"/bin:/usr/local/bin:",
		"\nKillMode=process\n", "\nExecReload=kill -HUP $MAINPID\n")
	if strings.Contains(unit, "dummy") {
		t.Error("the unit holds the token")
	}
	if missing != nil {
		t.Skip("systemd-analyze is not installed")
	}
	if out := h.exec(analyze, "verify", filepath.Join(h.dir, file)); strings.Contains(out, "loop.service") {
		t.Errorf("systemd-analyze: %s", out)
	}
}

func TestInitWritesALaunchAgent(t *testing.T) {
	h := newSetupHome(t)
	h.write(setupConfigFile, "instance: work")
	h.has(h.loop(0, "init", "--service", "launchd"), "launchctl kill HUP gui/$(id -u)/loop-work")
	text := h.read("Library/LaunchAgents/loop-work.plist")
	h.has(text, "<key>AbandonProcessGroup</key><true/>", "<key>ProcessType</key><string>Interactive</string>")
	var plist struct {
		Argv []string `xml:"dict>array>string"`
	}
	executable, _ := os.Executable()
	err := xml.Unmarshal([]byte(text), &plist)
	if want := []string{executable, "--config", filepath.Join(h.dir, setupConfigFile), "run"}; err != nil || !slices.Equal(plist.Argv, want) {
		t.Errorf("arguments = %q, %v", plist.Argv, err)
	}
}

func TestAServiceKeepsTheShellsNetworkButNotItsPassword(t *testing.T) {
	h := newSetupHome(t)
	h.write(setupConfigFile, "")
	kept := map[string]string{
		"HTTPS_PROXY": "http://proxy.example:3128", "no_proxy": ".example", "NO_PROXY": "localhost", "SSL_CERT_FILE": "/etc/ours.pem",
		"SSH_AUTH_SOCK": "/run/user/7/ssh", "GEMINI_CLI_HOME": "/opt/gemini",
	}
	for name, value := range kept {
		t.Setenv(name, value)
	}
	t.Setenv("http_proxy", "me:dummy@proxy.example:3128")
	const unit, plist = ".config/systemd/user/loop.service", "Library/LaunchAgents/loop.plist"
	for _, service := range []string{"systemd", "launchd"} {
		h.has(h.loop(0, "init", "--service", service), "http_proxy holds a password", "env.file")
	}
	for name, value := range kept {
		h.has(h.read(unit), `Environment="`+name+"="+value+`"`)
		h.has(h.read(plist), "<key>"+name+"</key><string>"+value+"</string>")
	}
	if strings.Contains(h.read(unit)+h.read(plist), "dummy") {
		t.Error("a file holds the proxy's password")
	}

	t.Setenv("SSH_AUTH_SOCK", "/tmp/ssh-abcdef/agent.123")
	h.has(h.loop(0, "init", "--service", "systemd", "--force"), "may end with this login")
	t.Setenv("SSH_AUTH_SOCK", "/private/tmp/com.apple.launchd.abcdef/Listeners")
	if h.loop(0, "init", "--service", "launchd", "--force"); strings.Contains(h.read(plist), "SSH_AUTH_SOCK") {
		t.Error("the file holds a socket that the next login will not have")
	}
}

func TestInitOffersTheModeThatNeverAsksOnlyInASandbox(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("a sandbox needs Linux")
	}
	h := newSetupHome(t)
	args := []string{"init", "--force", "--repo", "a/b", "--agent", "claude"}
	h.has(h.loop(2, append(args, "--sandbox")...), "install the package bubblewrap", "command or kubernetes")
	h.write("bin/bwrap", "")
	h.has(h.loop(0, args...), "--sandbox --force")
	if agent := h.config().Agent; agent.Host != config.HostLocal || slices.Contains(agent.Command, "bypassPermissions") {
		t.Errorf("without --sandbox: %+v", agent)
	}
	h.has(h.loop(0, append(args, "--sandbox")...), "never asks")
	if agent := h.config().Agent; agent.Host != config.HostSandbox || !slices.Contains(agent.Command, "bypassPermissions") {
		t.Errorf("with --sandbox: %+v", agent)
	}
}
