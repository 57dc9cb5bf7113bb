package view

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"loop/spec"
)

// State is what an item and its agent come to, in a word or three.
type State string

// The states that are neither an item's status nor an agent's phase.
const (
	notStarted    State = "not started"
	needsAnswer   State = "waiting for an answer"
	needsSlot     State = "waiting for a slot"
	stateStarting       = State(spec.PhaseStarting)
	stateBlocked        = State(spec.PhaseBlocked)
	stateDead           = State(spec.PhaseDead)
)

var states = map[State]tone{
	State(spec.PhaseWorking): green, stateStarting: green,
	needsAnswer: yellow, needsSlot: yellow, State(spec.Paused): yellow, State(spec.PhaseTyping): yellow,
	stateBlocked: red, stateDead: red, State(spec.PhaseUnreachable): red,
}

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
}

// NewSession sums up an item.
func NewSession(g *spec.Global, it *spec.Item) Session {
	s := &it.Session
	return Session{
		Item: it.Ref, Title: it.Title, State: stateOf(g, it), Status: it.Status, Phase: s.Phase, Since: s.Changed,
		StartedAt: it.StartedAt, Queue: len(it.Queue), GaveUp: len(it.GaveUp), Hold: it.Hold, Question: it.Question,
		Attached: s.Attached, Tmux: s.Name, Dir: s.Dir, Pulls: orEmpty(it.Pulls),
	}
}

// Sessions sums up items, in the order of repository and number.
func Sessions(g *spec.Global, items []*spec.Item) []Session {
	sessions := make([]Session, len(items))
	for i, it := range items {
		sessions[i] = NewSession(g, it)
	}
	slices.SortFunc(sessions, func(a, b Session) int { return refOrder(a.Item, b.Item) })
	return sessions
}

func refOrder(a, b spec.Ref) int {
	return cmp.Or(cmp.Compare(a.Repo(), b.Repo()), cmp.Compare(a.Number(), b.Number()))
}

func stateOf(g *spec.Global, it *spec.Item) State {
	switch phase := it.Session.Phase; {
	case it.Status == "":
		return notStarted
	case it.Status != spec.Running:
		return State(it.Status)
	case phase == spec.PhaseBlocked:
		return stateBlocked
	case it.Question != "":
		return needsAnswer
	case slices.Contains(g.SlotQueue, it.Ref):
		return needsSlot
	case phase == spec.PhaseLaunching:
		return stateStarting
	case phase == "", phase == spec.PhaseEnded:
		return stateDead
	default:
		return State(phase)
	}
}

// Sessions prints a table of sessions.
func (p *Printer) Sessions(sessions []Session, now time.Time) { p.sessions("", sessions, now) }

func (p *Printer) sessions(indent string, sessions []Session, now time.Time) {
	rows := [][]span{{{dim, "ITEM"}, {dim, "STATE"}, {dim, "QUEUE"}, {dim, "AGE"}, {dim, "TITLE"}}}
	for _, s := range sessions {
		rows = append(rows, []span{
			{cyan, string(s.Item)}, {states[s.State], string(s.State)}, {plain, strconv.Itoa(s.Queue)},
			{plain, age(now.Sub(s.StartedAt))}, {plain, snippet(s.Title)},
		})
	}
	p.table(indent, rows)
}
