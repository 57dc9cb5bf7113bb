package view

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"loop/dispatch"
	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/config"
	"loop/store/query"
)

// ReportSpan is how far a report looks back, unless it is told otherwise.
const ReportSpan = 12 * time.Hour

// Report is all open work, and the work that has ended since a time. Each item is in one of its lists.
type Report struct {
	At            time.Time `json:"at"`
	Since         time.Time `json:"since"`
	DaemonRunning bool      `json:"daemon_running"`

	NeedsYou []Card `json:"needs_you"`
	// Attention is what needs a person besides, and is no item's condition: a workspace that was kept, say.
	Attention []Need `json:"attention"`
	Review    []Card `json:"ready_for_review"`
	Merged    []Card `json:"merged"`
	Working   []Card `json:"working"`
	Waiting   []Card `json:"waiting"`
	Ended     []Card `json:"ended"` // closed or stopped, with nothing merged

	Spending // of all items, since Since

	hasLedger, hasPrices bool
}

// Card is one item in a report. Its figures count from the item's first start.
type Card struct {
	Item      spec.Ref           `json:"item"`
	Title     string             `json:"title"`
	URL       string             `json:"url"`
	Condition spec.ConditionKind `json:"condition"`
	Reason    spec.Situation     `json:"reason"`
	Since     time.Time          `json:"since"`
	Message   string             `json:"message"`             // what that means, and what to reply on the ticket
	ReplyURL  string             `json:"reply_url,omitempty"` // the question or request that waits
	Needs     []Need             `json:"needs"`               // what `loop status` says of it
	Step      string             `json:"step,omitempty"`      // of its workflow
	Host      string             `json:"host,omitempty"`      // unless it is the daemon's own machine
	HostError string             `json:"host_error,omitempty"`

	Pull      spec.Ref       `json:"pull,omitempty"`
	PullURL   string         `json:"pull_url,omitempty"`
	PullState spec.PullState `json:"pull_state,omitempty"`
	CI        spec.CIState   `json:"ci,omitempty"`

	Spending
	Worked Seconds `json:"working_seconds"`
	Waited Seconds `json:"waiting_for_people_seconds"`
}

// Seconds is a length of time.
type Seconds int64

func (s Seconds) String() string { return Length(time.Duration(s) * time.Second) }

// NewReport is the report before anything has run.
func NewReport(since, now time.Time, daemonRuns bool) *Report {
	none := []Card{}
	return &Report{
		At: now, Since: since, DaemonRunning: daemonRuns,
		NeedsYou: none, Attention: []Need{}, Review: none, Merged: none, Working: none, Waiting: none, Ended: none,
	}
}

// AddLedger fills the report in. Within each list, the oldest comes first, except in the lists of finished work.
// It returns the ledger's status, so that a caller need not read that again.
func (r *Report) AddLedger(s *query.Snapshot, cfg *config.Config) *query.Status {
	since, now := r.Since, r.At
	r.hasLedger, r.hasPrices = true, len(cfg.Prices) > 0
	ledger, status := statusOf(s), NewStatus(nil)
	status.Polling = cfg.Poll.Interval.Duration > 0
	status.addNeeds(ledger)
	needs := map[spec.Ref][]Need{}
	for _, need := range status.Attention {
		needs[need.Item] = append(needs[need.Item], need)
	}
	var cards []Card
	for _, work := range s.Recent(since, now) {
		if card := NewCard(s, cfg, work); card.Condition != spec.Done || !card.Since.Before(since) {
			cards = append(cards, card)
		}
	}
	slices.SortStableFunc(cards, func(a, b Card) int { return a.Since.Compare(b.Since) })
	for _, card := range cards {
		list := r.listFor(&card)
		if list == &r.NeedsYou {
			card.Needs = orEmpty(needs[card.Item])
			delete(needs, card.Item)
		}
		*list = append(*list, card)
	}
	slices.Reverse(r.Merged)
	slices.Reverse(r.Ended)
	r.Attention = slices.DeleteFunc(status.Attention, func(need Need) bool {
		return needs[need.Item] == nil || need.Kind == string(spec.SituationReview) // which has a list of its own
	})
	for _, used := range s.UsageSince(since) {
		r.Add(used.Usage, cfg.Prices)
	}
	return ledger
}

// TokenNeeds asks the daemon whether GitHub refuses its token. With polling on it need not, as the polls fail.
func TokenNeeds(ctx context.Context, cfg *config.Config) []Need {
	var status Status
	if cfg.Poll.Interval.Duration == 0 {
		status.AskAboutGitHub(ctx, cfg)
	}
	return status.Attention
}

func (r *Report) listFor(c *Card) *[]Card {
	switch {
	case c.Reason == spec.SituationReview:
		return &r.Review
	case c.Reason == spec.SituationMerged:
		return &r.Merged
	case c.Condition == spec.WaitingForPerson:
		return &r.NeedsYou
	case c.Condition == spec.Working:
		return &r.Working
	case c.Condition == spec.WaitingForSomething:
		return &r.Waiting
	}
	return &r.Ended
}

func NewCard(s *query.Snapshot, cfg *config.Config, work query.Work) Card {
	fillCondition(s, work.Item)
	it, c := work.Item, work.Condition
	card := Card{
		Item: it.Ref, Title: it.Title, URL: ticketURL(cfg, it.Ref), Condition: c.Kind, Reason: c.Situation, Since: c.Since,
		Message: prompt.ConditionText(c), Needs: []Need{}, Host: it.Settings.Host, HostError: s.HostError(it),
		Pull: c.Pull, PullURL: ticketURL(cfg, c.Pull), PullState: c.PullState, CI: c.CI,
		Worked: Seconds(work.TimeIn(spec.Working).Seconds()), Waited: Seconds(work.TimeIn(spec.WaitingForPerson).Seconds()),
	}
	if q := dispatch.RequestNumbered(it, c.Request); q != nil && q.Posted.Comment.ID != 0 {
		card.ReplyURL = q.Posted.Comment.URL(cfg.WebURL())
	} else if question, err := spec.ParseObject(it.Question, nil); err == nil {
		card.ReplyURL = question.URL(cfg.WebURL())
	}
	if step := it.Workflow.Step(); step != nil && it.Active() {
		card.Step = step.Name
	}
	for _, total := range it.Spent.Totals {
		card.Add(total, cfg.Prices)
	}
	if card.Tokens < it.Spent.Tokens.Total() { // an item keeps the totals of its latest conversations only
		card.Add(spec.Usage{Model: "unknown", Tokens: spec.Tokens{Input: it.Spent.Tokens.Total() - card.Tokens}}, nil)
	}
	return card
}

func ticketURL(cfg *config.Config, ref spec.Ref) string {
	if ref == "" {
		return ""
	}
	return spec.Object{Kind: spec.ObjectTicket, On: ref}.URL(cfg.WebURL())
}

// Section is one of a report's lists.
type Section struct {
	Name, Title string
	Cards       []Card
}

// Sections returns the lists in the order in which they matter.
func (r *Report) Sections() []Section {
	return []Section{
		{"needs-you", "Needs you", r.NeedsYou}, {"review", "Ready for review", r.Review}, {"merged", "Merged", r.Merged},
		{"working", "Working", r.Working}, {"waiting", "Waiting", r.Waiting}, {"ended", "Closed or stopped", r.Ended},
	}
}

// Meaning says the card's situation in a few words.
func (c Card) Meaning() string { return meaningOf(spec.DecideCondition, spec.Reason(c.Reason)).Words }

// PullName is the pull request as its item's repository names it.
func (c Card) PullName() string { return shortRef(c.Item, c.Pull) }

var ciWords = map[spec.CIState]string{
	spec.CINone: "no CI", spec.CIRunning: "CI running", spec.CIGreen: "CI passed", spec.CIRed: "CI failed",
	spec.CINeedsApproval: "CI needs approval", spec.CIConflict: "conflicts",
}

// PullWords says how an open pull request's CI stands, or how one has ended.
func (c Card) PullWords() string { return cmp.Or(ciWords[c.CI], string(c.PullState)) }

// Figures returns what the item has used.
func (c Card) Figures() []string {
	return append(c.Words(), "worked "+c.Worked.String(), "waited "+c.Waited.String()+" for people")
}

// Details returns the needs that say more than the card's condition does.
func (c Card) Details() []Need {
	return slices.DeleteFunc(slices.Clone(c.Needs), func(need Need) bool { return need.isCondition })
}

// facts is the card's line of figures, with its pull request under the given name.
func (c Card) facts(pull string) string {
	var facts []string
	if c.Pull != "" {
		facts = append(facts, "pull request "+pull+", "+c.PullWords())
	}
	if c.Step != "" {
		facts = append(facts, "step "+c.Step)
	}
	if c.Host != "" {
		facts = append(facts, "on "+c.Host)
	}
	return strings.Join(append(facts, c.Figures()...), " · ")
}
