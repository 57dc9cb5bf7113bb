package sandbox

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loop/tmux/remote/wire"
)

// needs is what one kind of agent needs to sign in and reach its model.
type needs struct {
	hosts     []string
	baseURL   string   // the variable that names another server
	variables []string // prefixes of their names

	dir, dirVariable string // its folder in a home, and what moves that
	files            []string
}

var profiles = map[string]needs{
	"claude": {
		hosts: []string{"api.anthropic.com", "console.anthropic.com", "platform.claude.com", "claude.ai"}, baseURL: "ANTHROPIC_BASE_URL",
		variables: []string{"ANTHROPIC_", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_DISABLE_", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY"},
		dir:       ".claude", dirVariable: "CLAUDE_CONFIG_DIR", files: []string{".credentials.json"},
	},
	"codex": {
		hosts: []string{"api.openai.com", "auth.openai.com", "chatgpt.com"}, baseURL: "OPENAI_BASE_URL",
		variables: []string{"OPENAI_API_KEY", "OPENAI_BASE_URL", "CODEX_API_KEY"},
		dir:       ".codex", dirVariable: "CODEX_HOME", files: []string{"auth.json"},
	},
	"gemini": {
		hosts: []string{"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"}, baseURL: "GOOGLE_GEMINI_BASE_URL",
		variables: []string{"GEMINI_API_KEY", "GEMINI_MODEL", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_CLOUD_PROJECT"},
		dir:       ".gemini", files: []string{"oauth_creds.json"},
	},
}

// registries are where the usual package managers download from.
var registries = strings.Fields(`registry.npmjs.org registry.yarnpkg.com pypi.org files.pythonhosted.org proxy.golang.org sum.golang.org
	index.crates.io static.crates.io rubygems.org index.rubygems.org repo.maven.apache.org repo1.maven.org api.nuget.org`)

// defaultHosts, in allowHosts, stands for the list that holds without that key.
const defaultHosts = "default"

// Allowed is the list of the sandbox's proxy.
func (s Sandbox) Allowed() []string {
	own := slices.DeleteFunc(slices.Clone(s.AllowHosts), func(name string) bool { return name == defaultHosts })
	if s.AllowHosts != nil && len(own) == len(s.AllowHosts) {
		return own
	}
	agent := profiles[s.Profile]
	allowed := slices.Concat(own, agent.hosts, registries)
	if server := s.modelServer(); server != "" {
		allowed = append(allowed, server)
	}
	return allowed
}

// modelServer is the address that the operator has put in place of the agent's usual one, if any.
func (s Sandbox) modelServer() string {
	server, err := url.Parse(s.Getenv(profiles[s.Profile].baseURL))
	if err != nil {
		return ""
	}
	return strings.ToLower(server.Host)
}

// refuseLoopback fails for an address that programs inside would look for on the sandbox's own loopback.
func (s Sandbox) refuseLoopback() error {
	for _, address := range append(s.Allowed(), s.modelServer()) {
		if name := (&url.URL{Host: address}).Hostname(); name == "localhost" || net.ParseIP(name).IsLoopback() {
			return fmt.Errorf("a sandbox has its own loopback, and cannot reach %s: serve that on another address of this machine, "+
				"and name the new one in allowHosts or in the agent's base URL", address)
		}
	}
	return nil
}

// IsSignIn reports whether the agent needs a variable to reach its model.
func (s Sandbox) IsSignIn(name string) bool {
	return slices.ContainsFunc(profiles[s.Profile].variables, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// SignInFiles returns the operator's sign-in, and none of their settings or history.
func (s Sandbox) SignInFiles() (files []wire.File) {
	agent, home := profiles[s.Profile], s.Getenv("HOME")
	for _, name := range agent.files {
		path := filepath.Join(cmp.Or(s.Getenv(agent.dirVariable), filepath.Join(home, agent.dir)), name)
		data, err := os.ReadFile(path)
		if info, missing := os.Stat(path); err == nil && missing == nil {
			files = append(files, wire.File{Name: filepath.Join(agent.dir, name), Data: data, Changed: info.ModTime()})
		}
	}
	if s.Profile == "claude" { // it keeps the account, or a key, among all else
		all, _ := os.ReadFile(filepath.Join(cmp.Or(s.Getenv(agent.dirVariable), home), ".claude.json"))
		if account := gjson.GetBytes(all, "{oauthAccount,primaryApiKey}").Raw; len(account) > len("{}") {
			files = append(files, wire.File{Name: ".claude.json", Data: []byte(gjson.GetBytes(all, "{oauthAccount,primaryApiKey,customApiKeyResponses,hasCompletedOnboarding}").Raw)})
		}
	}
	return files
}
