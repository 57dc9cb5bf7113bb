package view

import (
	"fmt"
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

func (s *Status) AddLedger(ledger *query.Snapshot) {
	q := statusOf(ledger)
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
			rows = append(rows, []span{{cyan, need.subject()}, {yellow, need.Kind}, {plain, need.What}}, []span{{}, {}, {dim, need.Next}})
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
