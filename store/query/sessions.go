package query

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"loop/spec"
	"loop/store"
)

// State sums up an item and its agent. It is the item's status, the agent's phase, or one of the constants.
type State string

// The states that are neither a status nor a phase.
const (
	NotStarted    State = "not started"
	NeedsAnswer   State = "waiting for an answer"
	NeedsSlot     State = "waiting for a slot"
	NeedsNetwork  State = "waiting for git or GitHub"
	NeedsBlockers State = "waiting for a blocking issue"
	NeedsModel    State = "waiting for the model's service"
	NeedsBudget   State = "waiting for a budget"
)

// Session is an item and its agent at a glance.
type Session struct {
	Item      spec.Ref        `json:"item"`
	Title     string          `json:"title"`
	State     State           `json:"state"`
	Status    spec.Status     `json:"status,omitempty"`
	Phase     spec.Phase      `json:"phase,omitempty"`
	Since     time.Time       `json:"since,omitzero"` // when Phase began
	StartedAt time.Time       `json:"started_at,omitzero"`
	Queue     int             `json:"queue"`
	GaveUp    int             `json:"gave_up"`
	Hold      spec.HoldReason `json:"hold,omitempty"`
	Question  string          `json:"question,omitempty"`
	Attached  bool            `json:"attached"`
	Tmux      string          `json:"tmux_session,omitempty"`
	Dir       string          `json:"dir,omitempty"`
	Pulls     []spec.Ref      `json:"pulls"`

	Condition spec.ConditionKind `json:"condition,omitempty"`
	Reason    spec.Situation     `json:"reason,omitempty"` // for Condition
	Tokens    int64              `json:"tokens"`

	Pull      spec.Ref       `json:"pull,omitempty"` // its newest open pull request, or else its newest
	PullState spec.PullState `json:"pull_state,omitempty"`
	CI        spec.CIState   `json:"ci,omitempty"`
	Host      string         `json:"host,omitempty"` // unless it is the daemon's own machine
	HostError string         `json:"host_error,omitempty"`
}

func NewSession(g *spec.Global, it *spec.Item) Session {
	s := &it.Session
	return Session{
		Item: it.Ref, Title: it.Title, State: stateOf(g, it), Status: it.Status, Phase: s.Phase, Since: s.Changed,
		StartedAt: it.StartedAt, Queue: len(it.Queue), GaveUp: len(it.GaveUp), Hold: it.Hold, Question: it.Question,
		Attached: s.Attached, Tmux: s.Name, Dir: s.Dir, Pulls: append([]spec.Ref{}, it.Pulls...),
		Condition: it.Condition.Kind, Reason: it.Condition.Situation, Tokens: it.Spent.Tokens.Total(),
		Pull: it.Condition.Pull, PullState: it.Condition.PullState, CI: it.Condition.CI, Host: it.Settings.Host,
	}
}

const unreachableQuery = `SELECT event_seq FROM decisions WHERE item = ? AND kind = 'session' AND reason = 'unreachable' ORDER BY id DESC LIMIT 1`

// HostError returns why an item's host cannot take it or does not answer, or "".
func (s *Snapshot) HostError(it *spec.Item) string {
	switch {
	case it.Session.Phase == spec.PhaseUnreachable:
		for entry := range s.entries(unreachableQuery, it.Ref) {
			return cmp.Or(entry.Event.Data.Session, &spec.SessionReport{}).Error
		}
	case it.Active():
		return it.NoHost
	}
	return ""
}

// Sessions sums up the open items, and if asked the finished ones too, in the order of CompareRefs.
func (s *Snapshot) Sessions(withFinished bool) []Session {
	items := slices.Collect(maps.Values(s.Items))
	if withFinished {
		items = append(items, s.itemsOf(finishedQuery)...)
	}
	sessions := make([]Session, len(items))
	for i, it := range items {
		sessions[i] = NewSession(s.Global, it)
		sessions[i].HostError = s.HostError(it)
	}
	slices.SortFunc(sessions, func(a, b Session) int { return CompareRefs(a.Item, b.Item) })
	return sessions
}

const (
	// finishedQuery reads every item.
	finishedQuery = `SELECT value FROM state WHERE kind = 'item' AND NOT open AND value ->> '$.status' IS NOT NULL ORDER BY key`
	// keptQuery has the words of its index.
	keptQuery = `SELECT value FROM state WHERE kind = 'item' AND NOT open AND instr(value, ',"leftover":') ORDER BY key`
)

// itemsOf returns the items whose records a query selects.
func (s *Snapshot) itemsOf(query string) []*spec.Item {
	records := selectAll[[]byte](s, query)
	items := make([]*spec.Item, len(records))
	for i, record := range records {
		if err := json.Unmarshal(record, &items[i]); err != nil {
			s.keepError(fmt.Errorf("%w (%w)", store.ErrBadCache, err))
			return nil
		}
	}
	return items
}

// CompareRefs orders items by repository, then by number.
func CompareRefs(a, b spec.Ref) int {
	return cmp.Or(cmp.Compare(a.Repo(), b.Repo()), cmp.Compare(a.Number(), b.Number()))
}

func stateOf(g *spec.Global, it *spec.Item) State {
	switch phase := it.Session.Phase; {
	case it.Status == "":
		return NotStarted
	case it.Status != spec.Running:
		return State(it.Status)
	case phase == spec.PhaseBlocked:
		return State(phase)
	case it.Question != "":
		return NeedsAnswer
	case it.Condition.Situation == spec.SituationTurnRetry, it.Condition.Situation == spec.SituationUsageLimit, it.Turn.Fault.Kind != "" && phase == spec.PhaseIdle:
		return NeedsModel
	case it.Condition.Situation == spec.SituationDailyBudget:
		return NeedsBudget
	case it.Blockers.Waiting:
		return NeedsBlockers
	case it.Hold == spec.HoldOffline:
		return NeedsNetwork
	case slices.Contains(g.SlotQueue, it.Ref):
		return NeedsSlot
	case phase == spec.PhaseLaunching:
		return State(spec.PhaseStarting)
	case phase == "", phase == spec.PhaseEnded:
		return State(spec.PhaseDead)
	default:
		return State(phase)
	}
}
