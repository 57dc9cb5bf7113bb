package config

import (
	"slices"
)

// validate checks each setting, puts it in its standard form, and fills in the defaults that depend on other settings.
func (c *Config) validate(p *problems) {
	p.applyToName("instance", &c.Instance, matching(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`, "must be up to 64 letters, digits, dots, dashes and underscores"))
	p.applyToName("stateDir", &c.StateDir, c.path)
	p.applyToName("github.baseURL", &c.GitHub.BaseURL, baseURL)
	p.applyToList("github.tokenEnv", &c.GitHub.TokenEnv, endsWord, variableName)
	c.validateIdentity(p)
	p.applyToList("repos", &c.Repos, endsWord, c.Repo)
	if c.Webhook != nil {
		p.applyToName("webhook.listen", &c.Webhook.Listen, ListenAddress)
		p.applyToName("webhook.secretEnv", &c.Webhook.SecretEnv, variableName)
	}
	p.applyToName("env.file", &c.Env.File, c.path)
	p.applyToName("tmux.binary", &c.Tmux.Binary, c.program)
	if slices.Equal(c.Notify.Command, []string{""}) {
		c.Notify.Command = []string{}
	}
	c.applyToCommand(p, "notify.command", &c.Notify.Command)
	p.refuseEmpty("stateDir", c.StateDir)
	p.refuseEmpty("tmux.binary", c.Tmux.Binary)
	if c.StateDir == "" {
		p.apply("stateDir", &c.StateDir, func(string) (string, error) { return xdgPath("XDG_STATE_HOME", "~/.local/state", "loop") })
	}
	c.validateWorkflows(p)
	c.validateHosts(p)
	c.validateWatching(p)
	c.validateOverridable(p)
	if p.lines["ticket.relay"] == 0 {
		c.Ticket.Relay = c.Prompt.relaysByDefault()
	}
	c.validateOverrides(p)
}

// validateOverridable checks the settings that a repository may have its own of.
func (c *Config) validateOverridable(p *problems) {
	p.applyToName("label", &c.Label, func(label string) (string, error) { return label, nil })
	p.refuseEmpty("label", c.Label)
	p.applyToList("authorizedUsers", &c.AuthorizedUsers, endsWord, login)
	p.applyToList("reviewers", &c.Reviewers, endsWord, login)
	p.applyToName("agent.profile", &c.Agent.Profile, oneOf("claude", "codex", "gemini", "generic"))
	p.apply("agent.readyPattern", &c.Agent.ReadyPattern, pattern)
	p.apply("agent.blockedPattern", &c.Agent.BlockedPattern, pattern)
	p.applyToList("agent.allow", &c.Agent.Allow, endsCommand, commandPrefix)
	p.applyToName("agent.host", &c.Agent.Host, c.agentHost)
	p.applyToName("workspace.mode", &c.Workspace.Mode, oneOf("worktree", "dir"))
	p.applyToName("workspace.dir", &c.Workspace.Dir, c.path)
	p.applyToName("workspace.cloneURL", &c.Workspace.CloneURL, c.cloneURL)
	p.applyToName("workspace.branch", &c.Workspace.Branch, branchTemplate)
	p.applyToName("workspace.base", &c.Workspace.Base, baseBranch)
	p.apply("workspace.setup", &c.Workspace.Setup, script)
	p.apply("workspace.teardown", &c.Workspace.Teardown, script)
	p.applyToName("prompt.interaction", &c.Prompt.Interaction, oneOf("work-item", "cli"))
	p.applyToList("env.sessionPassthrough", &c.Env.SessionPassthrough, endsWord, variableName)
	p.applyToName("workflow", &c.Workflow, c.workflowName)

	for key, count := range map[string]int{
		"ci.maxFailingHeads": c.CI.MaxFailingHeads, "agent.maxSessions": c.Agent.MaxSessions, "agent.maxQueue": c.Agent.MaxQueue,
		"retry.attempts": c.Retry.Attempts, "prompt.maxText": c.Prompt.MaxText,
	} {
		if count < 1 {
			p.add(key, "must be at least 1")
		}
	}
	if c.Ticket.MaxPosts < 0 {
		p.add("ticket.maxPosts", "must be at least 1, or 0 for no limit")
	}
	if c.Agent.ConfirmAfter.Duration == 0 {
		p.add("agent.confirmAfter", "must be above zero, or no prompt could be confirmed in time")
	}
	if c.Workspace.SetupTimeout.Duration == 0 {
		p.add("workspace.setupTimeout", "must be above zero, or no script could end in time")
	}
	if c.Workspace.Mode == "dir" && c.Workspace.Dir == "" {
		p.add("workspace.mode", "mode dir needs workspace.dir, the directory that every session runs in")
	}
	if len(c.Agent.Command) > 0 {
		c.applyToCommand(p, "agent.command", &c.Agent.Command)
	} else {
		c.Agent.Command = defaultCommand(c.Agent.Profile)
	}
	if c.Agent.Command == nil {
		p.add("agent.profile", "the generic profile needs agent.command, such as [my-agent, --flag]")
	}
}

func (p *problems) refuseEmpty(key, value string) {
	if value == "" && p.lines[key] != 0 {
		p.add(key, "is empty: give it a value, or remove it for the default")
	}
}
