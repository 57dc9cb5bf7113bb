package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
)

// service fills a service's file and its instructions.
type service struct {
	Name, File, Log string
	Argv            []string
	Env             map[string]string
}

var serviceTemplates = template.Must(template.New("").Funcs(template.FuncMap{
	"shell": shellWord,
	"unit": func(text string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`).Replace(text) + `"`
	},
}).Parse(`
{{- define "systemd"}}[Unit]
Description=loop: GitHub issues to coding agents

[Service]
# The colon keeps a $ in a path as it is.
ExecStart=:{{range $i, $arg := .Argv}}{{if $i}} {{end}}{{unit $arg}}{{end}}
ExecReload=kill -HUP $MAINPID
{{- range $name, $value := .Env}}
Environment={{print $name "=" $value | unit}}
{{- end}}
Restart=on-failure
RestartSec=10
# The agents' tmux server must outlive the daemon. It stays in this unit if systemd-run cannot give it its own.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
{{end}}

{{- define "systemd next"}}
  Start:  systemctl --user daemon-reload && systemctl --user enable --now {{.Name}}
  Reload: systemctl --user reload {{.Name}}
  Stop:   systemctl --user stop {{.Name}}
  Logs:   journalctl --user -u {{.Name}} -f
  Keep it running after you log out: loginctl enable-linger
{{end}}

{{- define "launchd"}}<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>{{.Name}}</string>
	<key>ProgramArguments</key>
	<array>
	{{- range .Argv}}
		<string>{{html .}}</string>
	{{- end}}
	</array>
	<key>EnvironmentVariables</key>
	<dict>
	{{- range $name, $value := .Env}}
		<key>{{$name}}</key><string>{{html $value}}</string>
	{{- end}}
	</dict>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<!-- The agents must outlive the daemon. -->
	<key>AbandonProcessGroup</key><true/>
	<!-- Without this, macOS throttles the daemon and its agents. -->
	<key>ProcessType</key><string>Interactive</string>
	<key>StandardErrorPath</key><string>{{html .Log}}</string>
</dict>
</plist>
{{end}}

{{- define "launchd next"}}
  Start:  launchctl bootstrap gui/$(id -u) {{shell .File}}
  Reload: launchctl kill HUP gui/$(id -u)/{{.Name}}
  Stop:   launchctl bootout gui/$(id -u)/{{.Name}}
  Logs:   tail -f {{shell .Log}}
{{end}}`))

func (c *initCmd) writeService(a *app) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return err
	}
	env, notes := serviceEnv()
	s := service{Name: "loop", Argv: []string{executable, "--config", cfg.Path, "run"}, Env: env}
	if cfg.Instance != "default" {
		s.Name += "-" + cfg.Instance
	}
	if c.Service == "systemd" {
		base := os.Getenv("XDG_CONFIG_HOME")
		if !filepath.IsAbs(base) {
			base = filepath.Join(home, ".config")
		}
		s.File = filepath.Join(base, "systemd", "user", s.Name+".service")
	} else {
		s.File = filepath.Join(home, "Library", "LaunchAgents", s.Name+".plist")
		s.Log = filepath.Join(home, "Library", "Logs", s.Name+".log")
	}
	var text strings.Builder
	if err := serviceTemplates.ExecuteTemplate(&text, c.Service, s); err != nil {
		return err
	}
	if err := c.write(s.File, text.String()); err != nil {
		return err
	}
	fmt.Fprintf(a.stdout, "Wrote %s. Stopping the service leaves the agents running.\n"+
		"It has this shell's PATH but none of its secrets: use an App or `gh auth login`, or put the token in env.file.\n", s.File)
	for _, note := range notes {
		fmt.Fprintln(a.stdout, note)
	}
	return serviceTemplates.ExecuteTemplate(a.stdout, c.Service+" next", s)
}

// serviceVariables say where files are and how to reach the network. They hold no secret, except for a proxy's password.
var serviceVariables = []string{
	"LANG", "LC_ALL", "LC_CTYPE", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME",
	"GH_CONFIG_DIR", "GIT_CONFIG_GLOBAL", "GNUPGHOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "SSH_AUTH_SOCK",
	"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "all_proxy", "no_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
}

// serviceEnv is what a service needs to find the same programs, files and network as this shell, and what to tell of it.
func serviceEnv() (env map[string]string, notes []string) {
	var path []string
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), "/usr/local/bin", "/usr/bin", "/bin") {
		if filepath.IsAbs(dir) && !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	env = map[string]string{"PATH": strings.Join(path, ":")}
	for _, name := range serviceVariables {
		value := os.Getenv(name)
		switch {
		case value == "":
		case strings.HasSuffix(strings.ToUpper(name), "_PROXY") && strings.Contains(value, "@"):
			notes = append(notes, name+" holds a password, so it is left out: put it in env.file, and in env.sessionPassthrough for the agents.")
		case name == "SSH_AUTH_SOCK" && strings.Contains(value, "/com.apple.launchd."): // it is new at each login, and launchd passes it on
		case name == "SSH_AUTH_SOCK" && strings.HasPrefix(filepath.Base(value), "agent."):
			notes = append(notes, "SSH_AUTH_SOCK names an ssh agent that may end with this login. For pushes over ssh, use one whose socket stays the same.")
			fallthrough
		default:
			env[name] = value
		}
	}
	return env, notes
}
