// Package config loads and validates loop's configuration.
package config

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loop/spec"
)

// Config is the configuration in effect. It has its defaults, and its values are in their standard
// form: paths are absolute, repositories are lower-case "owner/name" and logins have no "@".
type Config struct {
	// Path is the file that it came from, or empty if there was none.
	Path string `json:"-"`

	Instance string   `json:"instance"`
	StateDir string   `json:"stateDir"`
	Repos    []string `json:"repos"`
	// AuthorizedUsers may steer an agent. Nil means the token's own login, unless that is a bot's, and an empty list means nobody.
	AuthorizedUsers []string  `json:"authorizedUsers,omitzero"`
	Reviewers       []string  `json:"reviewers,omitempty"` // their reviews reach an agent as advice
	Label           string    `json:"label"`
	GitHub          GitHub    `json:"github"`
	Webhook         *Webhook  `json:"webhook,omitempty"` // nil if loop does not listen for webhooks
	Poll            Poll      `json:"poll"`
	Ticket          Ticket    `json:"ticket"`
	Notify          Notify    `json:"notify"`
	Budget          Budget    `json:"budget"`
	CI              CI        `json:"ci"`
	Agent           Agent     `json:"agent"`
	Workspace       Workspace `json:"workspace"`
	Retry           Retry     `json:"retry"`
	Prompt          Prompt    `json:"prompt"`
	Env             Env       `json:"env"`
	Tmux            Tmux      `json:"tmux"`
	Ledger          Ledger    `json:"ledger"`
	Prices          Prices    `json:"prices,omitempty"`
	Report          Report    `json:"report,omitzero"`
	Web             Web       `json:"web,omitzero"`

	Workflow  string                 `json:"workflow"`            // for new items; empty means none
	Workflows map[string][]spec.Step `json:"workflows,omitempty"` // the user's; see AllWorkflows
	Hosts     map[string]Host        `json:"hosts,omitempty"`     // the user's; see AllHosts

	// Overrides has the repositories' own settings, under their names in Repos. Read them through For.
	Overrides map[string]Override `json:"overrides,omitempty"`
	// Configured, if it is set, lets For find a repository that was renamed. It returns the name that Repos has for it.
	Configured func(repo string) string `json:"-"`
}

// GitHub says how loop reaches GitHub's API.
type GitHub struct {
	BaseURL       string   `json:"baseURL"`
	TokenEnv      []string `json:"tokenEnv"`
	App           *App     `json:"app,omitempty"` // nil if loop uses a token
	Reactions     bool     `json:"reactions"`
	WriteInterval Duration `json:"writeInterval"`
}

// Webhook says where loop listens for webhooks, and which variable holds their secret.
type Webhook struct {
	Listen    string `json:"listen"`
	SecretEnv string `json:"secretEnv"`
}

// Poll says how often loop asks GitHub what changed.
type Poll struct {
	Interval Duration `json:"interval"` // zero turns polling off
	Quick    Duration `json:"quick"`    // zero turns the quick look off
	Sweep    Duration `json:"sweep"`
}

// Notify says how a person is told, besides on the ticket, that an item needs them.
type Notify struct {
	Command []string `json:"command"`
}

// Budget caps what agents use. A zero means no limit.
type Budget struct {
	Tokens      Tokens   `json:"tokens"`      // for each item
	ActiveTime  Duration `json:"activeTime"`  // for each item
	DailyTokens Tokens   `json:"dailyTokens"` // for all items together
}

// Ticket says what is written on tickets.
type Ticket struct {
	Status   bool `json:"status"`   // each item has a status comment
	Relay    bool `json:"relay"`    // the agent's last words and requests are posted
	MaxPosts int  `json:"maxPosts"` // by one item's agent in an hour; zero means no limit
}

// CI limits how long an agent keeps answering failing checks, and reviewers' advice.
type CI struct {
	MaxFailingHeads int `json:"maxFailingHeads"`
}

// Agent describes the coding agent that runs in each pane.
type Agent struct {
	Profile        string   `json:"profile"`
	Command        []string `json:"command"` // defaults to the profile's name; generic has no default
	ReadyPattern   string   `json:"readyPattern"`
	BlockedPattern string   `json:"blockedPattern"`
	MaxSessions    int      `json:"maxSessions"`
	MaxQueue       int      `json:"maxQueue"`
	TrustWorkspace bool     `json:"trustWorkspace"`
	AllowGh        bool     `json:"allowGh"`  // leave the real gh on the pane's PATH
	AllowGit       bool     `json:"allowGit"` // local git, and pushing the item's own branch, need no permission
	Allow          []string `json:"allow"`    // commands that start with these words need no permission
	BlockedAfter   Duration `json:"blockedAfter"`
	ConfirmAfter   Duration `json:"confirmAfter"`
	ParkAfter      Duration `json:"parkAfter"`
	StalledAfter   Duration `json:"stalledAfter"` // zero means never
	Host           string   `json:"host"`         // a name in AllHosts
}

// Workspace describes the directories and branches in which agents work.
type Workspace struct {
	Mode       string   `json:"mode"` // "worktree" or "dir"
	Dir        string   `json:"dir"`
	CloneURL   string   `json:"cloneURL"`
	Branch     string   `json:"branch"` // the name of an item's branch, with {number} in it
	Base       string   `json:"base"`   // the branch that work starts from and goes into; if empty, the repository's default
	CloseGrace Duration `json:"closeGrace"`

	Setup        string   `json:"setup"` // a shell script
	Teardown     string   `json:"teardown"`
	SetupTimeout Duration `json:"setupTimeout"` // also of a teardown, and of a workflow's check
}

// Retry says how often, and how soon, a failed delivery is tried again.
type Retry struct {
	Attempts int      `json:"attempts"`
	Backoff  Duration `json:"backoff"`
}

// Prompt shapes the text that is pasted for an agent.
type Prompt struct {
	Template      string   `json:"template"`
	SpawnTemplate string   `json:"spawnTemplate"`
	Interaction   string   `json:"interaction"` // "work-item" or "cli"
	MaxText       int      `json:"maxText"`
	ReviewWait    Duration `json:"reviewWait"`
}

func (p Prompt) relaysByDefault() bool { return p.Interaction != "cli" }

// Env names the daemon's own environment file, and the variables that agents are given.
type Env struct {
	File               string   `json:"file"`
	SessionPassthrough []string `json:"sessionPassthrough"`
}

type Tmux struct {
	Binary string `json:"binary"`
}

// Ledger says how long the ledger keeps GitHub's raw JSON.
type Ledger struct {
	KeepPayloads Duration `json:"keepPayloads"` // zero keeps them for ever
}

// RunsHere reports whether agents run on the daemon's own machine, and so need their programs there.
func (c *Config) RunsHere() bool {
	kind := c.AllHosts()[c.Agent.Host].Kind
	return kind == HostLocal || kind == HostSandbox
}

// WebURL is the root of GitHub's pages, without a trailing slash.
func (c *Config) WebURL() string {
	u, err := url.Parse(c.GitHub.BaseURL)
	if err != nil {
		return "" // loading refuses such a URL
	}
	path, isEnterpriseServer := strings.CutSuffix(strings.TrimRight(u.Path, "/"), "/api/v3")
	if !isEnterpriseServer {
		u.Host = strings.TrimPrefix(u.Host, "api.")
	}
	return u.Scheme + "://" + u.Host + path
}

// CredentialNames lists, sorted, the environment variables that no agent may
// have: the well-known ones, and those under any key that ends in tokenEnv or
// secretEnv, so that a setting added later is covered by its name alone.
func (c *Config) CredentialNames() []string {
	settings, _ := json.Marshal(c) // plain data always marshals
	names := append(credentialsIn(gjson.ParseBytes(settings), false),
		"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", defaultSecretEnv)
	slices.Sort(names)
	return slices.Compact(names)
}

func credentialsIn(value gjson.Result, underCredentialKey bool) (names []string) {
	if underCredentialKey && value.Str != "" {
		return []string{value.Str}
	}
	if value.Type == gjson.JSON {
		for key, child := range value.ForEach {
			name := strings.ToLower(key.Str)
			isCredentialKey := strings.HasSuffix(name, "tokenenv") || strings.HasSuffix(name, "secretenv")
			names = append(names, credentialsIn(child, underCredentialKey || isCredentialKey)...)
		}
	}
	return names
}
