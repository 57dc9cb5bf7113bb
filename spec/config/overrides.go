package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Override is one repository's own settings. Its fields have the names of those in Config,
// and each that is nil leaves that setting as it is at the top level.
type Override struct {
	AuthorizedUsers *[]string `json:"authorizedUsers,omitzero"`
	Reviewers       *[]string `json:"reviewers,omitzero"`
	Label           *string   `json:"label,omitzero"`
	Ticket          struct {
		Status   *bool `json:"status,omitzero"`
		Relay    *bool `json:"relay,omitzero"`
		MaxPosts *int  `json:"maxPosts,omitzero"`
	} `json:"ticket,omitzero"`
	Budget struct {
		Tokens     *Tokens   `json:"tokens,omitzero"`
		ActiveTime *Duration `json:"activeTime,omitzero"`
	} `json:"budget,omitzero"`
	CI struct {
		MaxFailingHeads *int `json:"maxFailingHeads,omitzero"`
	} `json:"ci,omitzero"`
	Agent struct {
		Profile        *string   `json:"profile,omitzero"`
		Command        *[]string `json:"command,omitzero"`
		ReadyPattern   *string   `json:"readyPattern,omitzero"`
		BlockedPattern *string   `json:"blockedPattern,omitzero"`
		MaxSessions    *int      `json:"maxSessions,omitzero"` // the repository's share of the slots
		MaxQueue       *int      `json:"maxQueue,omitzero"`
		TrustWorkspace *bool     `json:"trustWorkspace,omitzero"`
		AllowGh        *bool     `json:"allowGh,omitzero"`
		AllowGit       *bool     `json:"allowGit,omitzero"`
		Allow          *[]string `json:"allow,omitzero"`
		BlockedAfter   *Duration `json:"blockedAfter,omitzero"`
		ConfirmAfter   *Duration `json:"confirmAfter,omitzero"`
		ParkAfter      *Duration `json:"parkAfter,omitzero"`
		StalledAfter   *Duration `json:"stalledAfter,omitzero"`
		Host           *string   `json:"host,omitzero"`
	} `json:"agent,omitzero"`
	Workspace struct {
		Mode         *string   `json:"mode,omitzero"`
		Dir          *string   `json:"dir,omitzero"`
		CloneURL     *string   `json:"cloneURL,omitzero"`
		Branch       *string   `json:"branch,omitzero"`
		Base         *string   `json:"base,omitzero"`
		CloseGrace   *Duration `json:"closeGrace,omitzero"`
		Setup        *string   `json:"setup,omitzero"`
		Teardown     *string   `json:"teardown,omitzero"`
		SetupTimeout *Duration `json:"setupTimeout,omitzero"`
	} `json:"workspace,omitzero"`
	Retry struct {
		Attempts *int      `json:"attempts,omitzero"`
		Backoff  *Duration `json:"backoff,omitzero"`
	} `json:"retry,omitzero"`
	Prompt struct {
		Template      *string   `json:"template,omitzero"`
		SpawnTemplate *string   `json:"spawnTemplate,omitzero"`
		Interaction   *string   `json:"interaction,omitzero"`
		MaxText       *int      `json:"maxText,omitzero"`
		ReviewWait    *Duration `json:"reviewWait,omitzero"`
	} `json:"prompt,omitzero"`
	Env struct {
		SessionPassthrough *[]string `json:"sessionPassthrough,omitzero"`
	} `json:"env,omitzero"`
	Workflow *string `json:"workflow,omitzero"`
}

// For returns the configuration in effect for a repository. That is c itself, unless the repository has overrides.
func (c *Config) For(repo string) *Config {
	if len(c.Overrides) > 0 && c.Configured != nil {
		repo = c.Configured(repo)
	}
	if override, ok := c.Overrides[repo]; ok {
		return c.With(override)
	}
	return c
}

// Scope is the settings of one repository with overrides or, if Repo is empty, those of all the others.
type Scope struct {
	Repo string
	*Config
}

// Scopes returns each set of settings that is in use, for a check that must see them all.
func (c *Config) Scopes() (scopes []Scope) {
	for _, repo := range c.Repos {
		if override, ok := c.Overrides[repo]; ok {
			scopes = append(scopes, Scope{repo, c.With(override)})
		}
	}
	if len(scopes) == 0 || len(scopes) < len(c.Repos) {
		scopes = slices.Insert(scopes, 0, Scope{"", c})
	}
	return scopes
}

// With returns a copy of c that has an override's settings, and no overrides of its own.
func (c *Config) With(o Override) *Config {
	own := *c
	own.Overrides = nil
	if o.Agent.Profile != nil {
		own.Agent = c.Agent.As(*o.Agent.Profile)
	}
	o.eachSetting(&own, func(override, setting reflect.Value) { setting.Set(override) })
	return &own
}

// As returns the settings for an agent of the given profile, which does not get another agent's command or patterns.
func (a Agent) As(profile string) Agent {
	profile = strings.ToLower(strings.TrimSpace(profile))
	if profile != a.Profile {
		a.Profile, a.Command, a.ReadyPattern, a.BlockedPattern = profile, defaultCommand(profile), "", ""
	}
	return a
}

// eachSetting visits each value that o has, with the same setting in c.
func (o *Override) eachSetting(c *Config, visit func(override, setting reflect.Value)) {
	var walk func(overrides, settings reflect.Value)
	walk = func(overrides, settings reflect.Value) {
		for field, value := range overrides.Fields() {
			if value.Kind() == reflect.Struct {
				walk(value, settings.FieldByName(field.Name))
			} else if !value.IsNil() {
				visit(value.Elem(), settings.FieldByName(field.Name))
			}
		}
	}
	walk(reflect.ValueOf(o).Elem(), reflect.ValueOf(c).Elem())
}

// OverrideKey names the section of the file that holds a repository's overrides.
func OverrideKey(repo string) string { return innerKey("overrides", repo) }

// validateOverrides comes last, as it builds on the top level. It puts each override under its repository's standard name.
func (c *Config) validateOverrides(p *problems) {
	written := c.Overrides
	c.Overrides = nil
	byLine := func(a, b string) int { return cmp.Compare(p.lines[OverrideKey(a)], p.lines[OverrideKey(b)]) }
	for _, name := range slices.SortedFunc(maps.Keys(written), byLine) {
		repo, err := c.Repo(name)
		line := p.lines[OverrideKey(name)]
		_, repeated := c.Overrides[repo]
		switch {
		case err != nil:
			p.addAt(line, "overrides: "+err.Error())
		case repeated:
			p.addAt(line, OverrideKey(repo)+" is already set above: merge the two")
		case len(c.Repos) > 0 && !slices.Contains(c.Repos, repo): // with none, they come from `loop run --repo`
			p.addAt(line, OverrideKey(repo)+": is not in repos: add it there, or correct its name")
		default:
			if c.Overrides == nil {
				c.Overrides = map[string]Override{}
			}
			c.Overrides[repo] = c.validateOverride(p, name, repo, written[name])
		}
	}
}

func (c *Config) validateOverride(p *problems, name, repo string, o Override) Override {
	own, inner := c.With(o), p.within(OverrideKey(name))
	own.Repos = []string{repo}
	own.validateOverridable(inner)
	if own.Agent.MaxSessions > c.Agent.MaxSessions && c.Agent.MaxSessions > 0 {
		inner.add("agent.maxSessions", "is this repository's share of the slots, and is more than there are: raise agent.maxSessions at the top level too")
	}
	for _, found := range inner.found {
		setting, _, _ := strings.Cut(found.key, ",")
		if inherited := inner.lines[setting] == 0 && p.has(found.key); !inherited {
			p.addAt(cmp.Or(found.line, p.lines[OverrideKey(name)]), OverrideKey(repo)+"."+found.text)
		}
	}
	o.eachSetting(own, func(override, setting reflect.Value) { override.Set(setting) })
	if o.Ticket.Relay == nil && p.lines["ticket.relay"] == 0 && own.Prompt.relaysByDefault() != c.Ticket.Relay {
		o.Ticket.Relay = new(own.Prompt.relaysByDefault())
	}
	return o
}

// isRepoName reports whether text names a repository, and has no credentials.
func isRepoName(text string) bool {
	_, _, err := splitRepo(text)
	return err == nil && (!strings.Contains(text, "@") || strings.HasPrefix(text, "git@"))
}

// cannotOverride reports whether key is a setting of the top level that stands in a repository's overrides.
func cannotOverride(key string) (found bool) {
	if strings.HasPrefix(key, "overrides.") {
		eachKey(gjson.Parse(Schema), "", func(section, name string, _ gjson.Result) {
			repo, isSetting := strings.CutSuffix(key, "."+innerKey(section, name))
			found = found || isSetting && isOverrideOf(repo)
		})
	}
	return found
}

// isOverrideOf tells "overrides.octo/app" from a section inside it. A repository's name may have dots too.
func isOverrideOf(key string) bool {
	last := key[strings.LastIndex(key, ".")+1:]
	return key != "overrides" && !gjson.Get(Schema, "properties."+gjson.Escape(last)+".properties").Exists()
}
