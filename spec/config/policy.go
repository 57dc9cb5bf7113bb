package config

import (
	"reflect"
	"slices"
	"strings"

	"loop/spec"
)

// Policy returns the settings that affect decisions. self is the login that loop posts as, if known.
// It is the same after a round trip through JSON, so that a restart finds nothing new to record.
func (c *Config) Policy(self string) spec.Policy {
	policy, overrides := c.topPolicy(self), map[string]spec.Policy{}
	for repo, override := range c.Overrides {
		if own := c.With(override).topPolicy(self); slices.Contains(c.Repos, repo) && !reflect.DeepEqual(own, policy) {
			own.Workflows = nil // they are the same for all, and long
			overrides[repo] = own
		}
	}
	if len(overrides) > 0 {
		policy.Overrides = overrides
	}
	return policy
}

func (c *Config) topPolicy(self string) spec.Policy {
	users := c.AuthorizedUsers
	if users == nil && self != "" && !spec.IsBot(self) {
		users = []string{self}
	}
	host := c.Agent.Host
	if host == HostLocal {
		host = ""
	}
	var dir string
	if c.Workspace.Mode == "dir" {
		dir = c.Workspace.Dir
	}
	return spec.Policy{
		Repos:           c.Repos,
		AuthorizedUsers: users,
		Reviewers:       append([]string(nil), c.Reviewers...), // nil if it is empty
		Self:            self,
		Label:           c.Label,
		Profile:         c.Agent.Profile,
		Reactions:       c.GitHub.Reactions,
		MaxSessions:     c.Agent.MaxSessions,
		MaxQueue:        c.Agent.MaxQueue,
		MaxFailingHeads: c.CI.MaxFailingHeads,
		MaxPosts:        c.Ticket.MaxPosts,
		RationReactions: c.GitHub.WriteInterval.Duration > 0,
		Attempts:        c.Retry.Attempts,
		Backoff:         c.Retry.Backoff.Duration,
		Gather:          c.Prompt.ReviewWait.Duration,
		BlockedAfter:    c.Agent.BlockedAfter.Duration,
		ConfirmAfter:    c.Agent.ConfirmAfter.Duration,
		ParkAfter:       c.Agent.ParkAfter.Duration,
		CloseGrace:      c.Workspace.CloseGrace.Duration,
		StalledAfter:    c.Agent.StalledAfter.Duration,
		Status:          c.Ticket.Status,
		Relay:           c.Ticket.Relay,
		Notify:          len(c.Notify.Command) > 0,
		Report:          spec.Ref(c.Report.Issue),
		Budget:          spec.Budget{Tokens: int64(c.Budget.Tokens), ActiveTime: c.Budget.ActiveTime.Duration, DailyTokens: int64(c.Budget.DailyTokens)},
		Command:         c.Agent.Command,
		Host:            host,
		Branch:          c.Workspace.Branch,
		Base:            c.Workspace.Base,
		Dir:             dir,
		Patterns:        spec.Patterns{Ready: c.Agent.ReadyPattern, Blocked: c.Agent.BlockedPattern},
		Workflow:        c.Workflow,
		Workflows:       c.AllWorkflows(),
		Setup:           c.Workspace.Setup != "",
		Teardown:        c.Workspace.Teardown != "",
		Sandboxed:       c.AllHosts()[c.Agent.Host].Sandboxed(),
	}
}

// LacksUsers reports that some repository has no authorizedUsers, and that self, whom loop posts as, cannot stand in for them.
func (c *Config) LacksUsers(self string) bool {
	inherits := func(repo string) bool { return c.Overrides[repo].AuthorizedUsers == nil }
	return (len(c.Repos) == 0 || slices.ContainsFunc(c.Repos, inherits)) && c.topPolicy(self).AuthorizedUsers == nil
}

// OnlySelfCanAnswer reports that self, whom loop posts as, is the one person who may steer.
// GitHub notifies nobody of their own comment, so no question would reach anyone.
func (c *Config) OnlySelfCanAnswer(self string) bool {
	people := slices.DeleteFunc(slices.Clone(c.topPolicy(self).AuthorizedUsers), spec.IsBot)
	return len(people) > 0 && !slices.ContainsFunc(people, func(login string) bool { return !strings.EqualFold(login, self) })
}
