package spec

import (
	"slices"
	"strings"
	"time"
)

// Policy is every setting that affects a decision. It enters the ledger as a
// policy.set event, so that replay needs nothing else.
type Policy struct {
	Rules           int      `json:"rules"`            // the reducer's version; the engine sets it
	Repos           []string `json:"repos"`            // lower case
	AuthorizedUsers []string `json:"authorized_users"` // any case
	Reviewers       []string `json:"reviewers,omitempty"`
	Self            string   `json:"self,omitempty"` // the token's login, if known
	Label           string   `json:"label"`
	Profile         string   `json:"profile,omitempty"` // of the agents that are launched
	Reactions       bool     `json:"reactions"`
	MaxSessions     int      `json:"max_sessions"`
	MaxQueue        int      `json:"max_queue"`
	MaxFailingHeads int      `json:"max_failing_heads"`
	Attempts        int      `json:"attempts"`
	MaxPosts        int      `json:"max_posts,omitempty"` // zero means no limit
	// RationReactions makes reactions count against the hourly budget for writes, and wait for it.
	RationReactions bool `json:"ration_reactions,omitempty"`

	Backoff      time.Duration `json:"backoff"`
	Gather       time.Duration `json:"gather"` // how long the parts of a review are waited for
	BlockedAfter time.Duration `json:"blocked_after"`
	ConfirmAfter time.Duration `json:"confirm_after"`
	ParkAfter    time.Duration `json:"park_after"`
	CloseGrace   time.Duration `json:"close_grace"`
	StalledAfter time.Duration `json:"stalled_after,omitempty"` // zero means never

	Status bool   `json:"status,omitempty"` // each item has a status comment
	Relay  bool   `json:"relay,omitempty"`  // the agent's last words and requests are posted
	Notify bool   `json:"notify,omitempty"` // there is a notify.command
	Report Ref    `json:"report,omitempty"` // the issue on which the report is kept
	Budget Budget `json:"budget,omitzero"`

	// An item keeps these, and Profile, from its start.
	Command  []string `json:"command,omitempty"` // of the agent
	Host     string   `json:"host,omitempty"`    // empty means the daemon's own machine
	Branch   string   `json:"branch,omitempty"`  // with {number} in it
	Base     string   `json:"base,omitempty"`
	Dir      string   `json:"dir,omitempty"` // the shared folder, in workspace.mode dir
	Patterns Patterns `json:"patterns,omitzero"`
	Workflow string   `json:"workflow,omitempty"` // the default for new items

	Workflows map[string][]Step `json:"workflows,omitempty"` // the built-in ones included
	Setup     bool              `json:"setup,omitempty"`     // there is a workspace.setup
	Teardown  bool              `json:"teardown,omitempty"`
	Sandboxed bool              `json:"sandboxed,omitempty"` // Host keeps a stranger's code from the operator's files

	// Overrides has the whole policy of each repository that differs, under its name in Repos. There,
	// MaxSessions is the repository's share of the slots. Read it through Global.PolicyOf.
	Overrides map[string]Policy `json:"overrides,omitempty"`
}

// Budget caps what agents use. A zero means no limit.
type Budget struct {
	Tokens      int64         `json:"tokens,omitempty"`       // for each item
	ActiveTime  time.Duration `json:"active_time,omitempty"`  // for each item
	DailyTokens int64         `json:"daily_tokens,omitempty"` // for all items together
}

// PolicyOf returns the settings in force for a repository, under any of its names.
func (g *Global) PolicyOf(repo string) *Policy {
	if len(g.Policy.Overrides) == 0 {
		return &g.Policy
	}
	if own, ok := g.Policy.Overrides[g.Configured(repo)]; ok {
		own.Rules, own.Workflows = g.Policy.Rules, g.Policy.Workflows
		return &own
	}
	return &g.Policy
}

// Authorized reports whether login may steer an agent. A missing or deleted account never may.
func (p *Policy) Authorized(login string) bool { return lists(p.AuthorizedUsers, login) }

// IsReviewer reports whether login's reviews reach an agent as advice.
func (p *Policy) IsReviewer(login string) bool { return lists(p.Reviewers, login) }

func lists(logins []string, login string) bool {
	if login == "" || sameLogin(login, "ghost") {
		return false
	}
	return slices.ContainsFunc(logins, func(listed string) bool {
		return sameLogin(listed, login) || isCopilot(listed) && isCopilot(login)
	})
}

// sameLogin compares lengths to keep Unicode folding (the Kelvin sign for k) from matching.
func sameLogin(a, b string) bool { return len(a) == len(b) && strings.EqualFold(a, b) }

// IsBot reports whether a login is an app's, and not a person's.
func IsBot(login string) bool { return strings.HasSuffix(login, "[bot]") || isCopilot(login) }

// isCopilot knows both of its names: it reviews under one, and comments inline under the other.
func isCopilot(login string) bool {
	return sameLogin(login, "copilot-pull-request-reviewer[bot]") || sameLogin(login, "Copilot")
}

// WatchLimits are the reducer's rules that a Host applies as it reads an agent's screen.
type WatchLimits struct {
	// CRTries is how often a prompt's carriage return is tried before its text counts as a draft, of which the ticket is told.
	CRTries int
}

// Limit is something that holds requests to GitHub back for a while.
type Limit struct {
	What  string    `json:"what"`
	Item  Ref       `json:"item,omitempty"` // set if it holds only this item's agent
	Until time.Time `json:"until"`
}

// Standing is how far the author of a text is trusted.
type Standing string

const (
	StandingAuthorized Standing = "authorized"
	StandingOwn        Standing = "loop"     // posted by loop or one of its agents
	StandingReviewer   Standing = "reviewer" // its reviews are advice
	StandingOutsider   Standing = "outsider"
)
