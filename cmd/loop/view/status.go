package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"loop/dispatch"
	"loop/spec"
	"loop/spec/api"
	"loop/spec/config"
	"loop/store/query"
)

// Status is what needs a person, and how the daemon and its work are.
type Status struct {
	Attention   []Need          `json:"attention"`
	Daemon      Daemon          `json:"daemon"`
	Repos       []spec.Poll     `json:"repos"`
	Limits      []spec.Limit    `json:"limits,omitempty"`
	Outages     []spec.Outage   `json:"outages,omitempty"`
	Polling     bool            `json:"polling"`
	Listen      string          `json:"webhook_listen,omitempty"`
	LastWebhook time.Time       `json:"last_webhook,omitzero"`
	Quota       spec.Quota      `json:"quota,omitzero"`
	Events      int64           `json:"events"`
	Outbox      int             `json:"outbox"` // notices and reactions still to be posted
	Slots       int             `json:"slots_taken"`
	MaxSessions int             `json:"max_sessions"`
	Sessions    []query.Session `json:"sessions"`
}

// Daemon says whether a daemon answers, and describes it.
type Daemon struct {
	Running bool `json:"running"`
	*api.Health
	Error string `json:"error,omitempty"` // why one that may be running did not answer
}

// NewStatus is the status before anything has run.
func NewStatus(repos []string) *Status {
	s := &Status{Attention: []Need{}, Repos: []spec.Poll{}, Sessions: []query.Session{}}
	for _, repo := range repos {
		s.Repos = append(s.Repos, spec.Poll{Repo: repo})
	}
	return s
}

func (s *Status) AddLedger(q *query.Status) {
	s.LastWebhook, s.Quota, s.Events, s.Outbox = q.LastWebhook, q.Quota, q.Seq, q.WritesWaiting
	s.Slots, s.MaxSessions, s.Sessions = len(q.Global.Slots), q.Global.Policy.MaxSessions, q.Sessions
	s.Repos = orEmpty(q.Polls) // the daemon's own list counts, because it may have been given --repo
	s.Outages = q.Global.Outages
	var items []*spec.Item
	for _, it := range q.Active {
		items = append(items, it.Item)
	}
	s.Limits = append(s.Limits, dispatch.Limits(q.Global, items, time.Now())...)
	s.addNeeds(q)
}

// Status prints what needs a person first.
func (p *Printer) Status(s *Status, now time.Time) {
	if len(s.Attention) > 0 {
		p.line(span{bold, "Needs a person"})
		var rows [][]span
		for _, need := range s.Attention {
			rows = append(rows, []span{{cyan, string(need.Item)}, {yellow, need.Kind}, {plain, need.What}}, []span{{}, {}, {dim, need.Next}})
		}
		p.table("  ", rows)
		p.line()
	}
	p.table("", s.facts(now))
	if len(s.Repos) > 0 {
		p.line()
		p.line(span{bold, "Repositories"})
		var rows [][]span
		for _, poll := range s.Repos {
			row := []span{{cyan, poll.Repo}, {plain, "last poll " + ago(poll.At, now)}, {red, spec.PrintableLine(poll.Error)}}
			if !s.Polling {
				row = []span{row[0], {plain, "polling is off"}}
			}
			rows = append(rows, row)
		}
		p.table("  ", rows)
	}
	p.line()
	if len(s.Sessions) == 0 {
		p.line(span{bold, "Sessions"}, span{plain, ": none"})
		return
	}
	slots := fmt.Sprintf(" (%d of %s taken", s.Slots, spec.Count(s.MaxSessions, "slot"))
	if !s.Daemon.Running {
		slots += ", as the daemon left them"
	}
	p.line(span{bold, "Sessions"}, span{plain, slots + ")"})
	p.Sessions("  ", s.Sessions, now)
}

func (s *Status) facts(now time.Time) (rows [][]span) {
	add := func(name string, tone tone, format string, args ...any) {
		rows = append(rows, []span{{bold, name}, {tone, fmt.Sprintf(format, args...)}})
	}
	switch d := s.Daemon; {
	case d.Running && d.Problem != "":
		add("Daemon", red, "running (pid %d), but it can record nothing: %s", d.PID, d.Problem)
	case d.Running:
		add("Daemon", green, "running for %s (pid %d, version %s, instance %s)", age(now.Sub(d.Started)), d.PID, d.Version, d.Instance)
	case d.Error != "":
		add("Daemon", red, "%s", d.Error)
	default:
		add("Daemon", red, "not running: start it with `loop run`")
	}
	if s.Listen != "" {
		add("Webhook", plain, "%s, last delivery %s", s.Listen, ago(s.LastWebhook, now))
	}
	switch q := s.Quota; {
	case q.Limit == 0:
	case q.Reset.Before(now):
		add("Quota", plain, "%d requests, renewed since the last poll", q.Limit)
	case q.Remaining == 0:
		add("Quota", red, "all %d requests used, renewed in %s", q.Limit, age(q.Reset.Sub(now)))
	default:
		add("Quota", plain, "%d of %d requests left, renewed in %s", q.Remaining, q.Limit, age(q.Reset.Sub(now)))
	}
	for _, limit := range s.Limits {
		add("Limit", yellow, "%s, until %s (in %s)", strings.TrimSpace(string(limit.Item)+" "+limit.What), fullTime(limit.Until), age(limit.Until.Sub(now)))
	}
	for _, outage := range s.Outages {
		add("Waiting", yellow, "%s, since %s: %s", outage.Repo, ago(outage.Since, now), snippet(outage.Error))
	}
	add("Ledger", plain, "%s", spec.Count(s.Events, "event"))
	if s.Outbox > 0 {
		add("Outbox", plain, "%s waiting", spec.Count(s.Outbox, "post"))
	}
	return rows
}

var stateTones = map[query.State]tone{
	query.State(spec.PhaseWorking): green, query.State(spec.PhaseStarting): green,
	query.NeedsAnswer: yellow, query.NeedsSlot: yellow, query.NeedsNetwork: yellow, query.NeedsBlockers: yellow,
	query.State(spec.Paused): yellow, query.State(spec.PhaseTyping): yellow,
	query.State(spec.PhaseBlocked): red, query.State(spec.PhaseDead): red, query.State(spec.PhaseUnreachable): red,
}

var (
	conditionTones = map[spec.ConditionKind]tone{spec.Working: green, spec.WaitingForPerson: yellow, spec.Done: dim}
	ciTones        = map[spec.CIState]tone{spec.CIGreen: green, spec.CIRed: red, spec.CIConflict: red, spec.CINeedsApproval: yellow}
)

// Sessions prints a table, which has a column for hosts only if an item is on one. Their errors follow it.
func (p *Printer) Sessions(indent string, sessions []query.Session, now time.Time) {
	const hostColumn = 7
	rows := [][]span{nil}
	for _, name := range []string{"ITEM", "STATE", "CONDITION", "PULL", "CI", "QUEUE", "AGE", "HOST", "TITLE"} {
		rows[0] = append(rows[0], span{dim, name})
	}
	for _, s := range sessions {
		condition, pull := string(s.Condition), shortRef(s.Item, s.Pull)
		if string(s.Reason) != condition {
			condition += " (" + string(s.Reason) + ")"
		}
		if s.Pull != "" && s.PullState != spec.PullIsOpen {
			pull += " " + string(s.PullState)
		}
		rows = append(rows, []span{
			{cyan, string(s.Item)}, {stateTones[s.State], string(s.State)}, {conditionTones[s.Condition], cmp.Or(condition, "-")},
			{plain, cmp.Or(pull, "-")}, {ciTones[s.CI], cmp.Or(string(s.CI), "-")}, {plain, strconv.Itoa(s.Queue)},
			{plain, age(now.Sub(s.StartedAt))}, {plain, cmp.Or(s.Host, config.HostLocal)}, {plain, snippet(s.Title)},
		})
	}
	if !slices.ContainsFunc(sessions, func(s query.Session) bool { return s.Host != "" }) {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], hostColumn, hostColumn+1)
		}
	}
	p.table(indent, rows)
	for _, s := range sessions {
		if s.HostError != "" {
			p.wrapped([]span{{cyan, indent + string(s.Item) + "  "}}, span{red, "waits for its host: " + spec.PrintableLine(s.HostError)})
		}
	}
}

// StartLabels names the label that starts an item, and those of the repositories that have another.
func StartLabels(cfg *config.Config) string {
	scopes := cfg.Scopes()
	var others []string
	for _, scope := range scopes[1:] {
		if scope.Label != scopes[0].Label {
			others = append(others, fmt.Sprintf("%q in %s", scope.Label, scope.Repo))
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%q (%s)", scopes[0].Label, joined(others)), " ()")
}
