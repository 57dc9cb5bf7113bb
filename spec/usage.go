package spec

import "time"

// Tokens counts what a model has read and written. No token is in two of the counts.
type Tokens struct {
	Input      int64 `json:"input,omitempty"`  // read, and neither from nor into the cache
	Output     int64 `json:"output,omitempty"` // its reasoning included
	CacheRead  int64 `json:"cache_read,omitempty"`
	CacheWrite int64 `json:"cache_write,omitempty"`
}

func (t Tokens) Total() int64 { return t.Input + t.Output + t.CacheRead + t.CacheWrite }

func (t Tokens) Plus(u Tokens) Tokens {
	return Tokens{t.Input + u.Input, t.Output + u.Output, t.CacheRead + u.CacheRead, t.CacheWrite + u.CacheWrite}
}

// Beyond returns by how much each count of t is above that of u, or 0 where it is not.
func (t Tokens) Beyond(u Tokens) Tokens {
	return Tokens{max(t.Input-u.Input, 0), max(t.Output-u.Output, 0), max(t.CacheRead-u.CacheRead, 0), max(t.CacheWrite-u.CacheWrite, 0)}
}

// Usage is what one model has used.
type Usage struct {
	// Conversation is set where Tokens is a running total: all that this conversation and its subagents have used.
	Conversation string `json:"conversation,omitempty"`
	Model        string `json:"model"`
	Tokens
}

// Spent is what an item's agents have used.
type Spent struct {
	Tokens Tokens        `json:"tokens,omitzero"`
	Active time.Duration `json:"active,omitempty"` // in the stretches of work that are over
	Totals []Usage       `json:"totals,omitempty"` // the running totals that Tokens includes

	// A budget counts from these: what had been used at the item's start, or when it was last given another.
	TokensBefore int64         `json:"tokens_before,omitempty"`
	ActiveBefore time.Duration `json:"active_before,omitempty"`
	Over         Cause         `json:"over,omitempty"` // the budget for which it is paused
}

// Day is what all agents have used on one day in UTC.
type Day struct {
	Start  time.Time `json:"start"`
	Tokens int64     `json:"tokens"` // since then, or since a person gave the day another budget
}

// The budgets, as causes of a pause or a notice.
const (
	OverTokens      Cause = "budget.tokens"
	OverActiveTime  Cause = "budget.activeTime"
	OverDailyTokens Cause = "budget.dailyTokens"
)

var (
	DayRenewed      = declare(Track, "day-renewed", Noted, "budget.dailyTokens counts from here")
	HoldDailyBudget = declare(Hold, "daily-budget", Waiting, "budget.dailyTokens is spent")
	NoticeBudget    = declare(Notify, "budget", Waiting, "tell the ticket that it is paused, as a budget is spent")
)
