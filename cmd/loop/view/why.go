package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"loop/dispatch"
	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/config"
	"loop/store/query"
)

// Outcome is what became of a comment or review.
type Outcome string

const (
	Delivered   Outcome = "delivered"
	Unconfirmed Outcome = "unconfirmed" // pasted into an agent that confirms prompts, which has not yet confirmed this one
	Queued      Outcome = "queued"
	Held        Outcome = "held"
	Retrying    Outcome = "retrying"
	GaveUp      Outcome = "gaveUp"
	Cancelled   Outcome = "cancelled"
	Ignored     Outcome = "ignored"
	Commanded   Outcome = "command" // its command was run, and it had nothing to deliver
	Unseen      Outcome = "unseen"
)

// Why is what became of a comment or review, and what to do about it.
type Why struct {
	URL       string      `json:"url"`
	Item      spec.Ref    `json:"item"` // where it was, or would be, routed
	Outcome   Outcome     `json:"outcome"`
	Reason    spec.Reason `json:"reason,omitempty"`
	At        time.Time   `json:"at,omitzero"`
	Answer    string      `json:"answer"`
	AnswerURL string      `json:"answer_url,omitempty"` // where the agent has answered it
	Notes     []string    `json:"notes"`
	Errors    []Failure   `json:"errors"` // one for each failed attempt
	Next      string      `json:"next"`

	DaemonRunning bool      `json:"daemon_running"`
	LastPoll      time.Time `json:"last_poll,omitzero"`
	LastWebhook   time.Time `json:"last_webhook,omitzero"`
	Events        []Event   `json:"events"`

	trail *query.Trail
}

// Failure is a failed attempt at a delivery.
type Failure struct {
	Seq    int64       `json:"seq"`
	At     time.Time   `json:"at"`
	Reason spec.Reason `json:"reason"`
	Error  string      `json:"error,omitempty"`
}

// Explain says in words what became of a comment or review.
func Explain(t *query.Trail, cfg *config.Config, daemonRunning bool) *Why {
	w := &Why{
		URL: t.Object.URL(cfg.WebURL()), Item: t.Item.Ref, Notes: []string{}, Errors: []Failure{}, trail: t,
		DaemonRunning: daemonRunning, LastPoll: t.LastPoll.At, LastWebhook: t.LastWebhook, Events: Events(t.Global, t.Item.Ref, t.Entries),
	}
	switch {
	case t.First == nil:
		w.explainUnseen(cfg)
	case t.Delivery != nil:
		w.explainDelivery()
	default:
		w.explainNeverQueued()
	}
	w.addNotes()
	waits := slices.Contains([]Outcome{Unconfirmed, Queued, Held, Retrying}, w.Outcome)
	if waits && !daemonRunning {
		w.Next = "The daemon is not running, so nothing moves: start it with `loop run`. " + w.Next
	}
	w.Next = strings.NewReplacer("ITEM", string(w.Item), "REPO", t.Object.On.Repo(), "LABEL", w.policy().Label).Replace(w.Next)
	return w
}

func (w *Why) policy() *spec.Policy { return w.trail.Global.PolicyOf(w.Item.Repo()) }

// setAnswer sets the outcome, and an answer of the form "Held since TIME: meaning (reason)."
func (w *Why) setAnswer(outcome Outcome, verb string, at time.Time, kind spec.DecisionKind, reason spec.Reason, next string) {
	w.Outcome, w.Reason, w.At, w.Next = outcome, reason, at, next
	w.Answer = fmt.Sprintf("%s %s: %s (%s).", verb, fullTime(at), meaningOf(kind, reason).Words, reason)
}

func (w *Why) explainDelivery() {
	t, row := w.trail, w.trail.Delivery
	for _, entry := range t.Entries {
		for _, d := range entry.Decisions {
			failed := d.Kind == spec.DecideRetry || d.Kind == spec.DecideGaveUp
			if failed && d.Detail.Attempts > 0 && t.Concerns(&d) {
				w.Errors = append(w.Errors, Failure{entry.Event.Seq, entry.Event.At, d.Reason, failure(&entry.Event)})
			}
		}
	}
	switch {
	case row.State == spec.Confirmed:
		w.setAnswer(Delivered, "Delivered at", row.At, spec.DecideConfirm, row.Reason, nothingToDo)
		w.explainTurn()
	case row.Reason == spec.Reason(spec.HoldDialog) && t.Item.Condition.Request != 0 && t.Item.Condition.Situation != spec.SituationTerminal:
		w.setAnswer(Held, "Held since", row.At, spec.DecideHold, row.Reason, prompt.ConditionText(t.Item.Condition))
	case row.State == spec.Pasted && t.In(t.Item.Queue):
		w.setAnswer(Unconfirmed, "Unconfirmed since", row.At, spec.DecidePasted, row.Reason,
			"A busy agent takes it later. If it is idle, look with "+attachCommand+"; if it did not arrive, post it again.")
		w.Notes = append(w.Notes, "The agent has not yet said that it took it. It is never pasted twice into one process.")
	case row.State == spec.Pasted:
		w.setAnswer(Delivered, "Delivered at", row.At, spec.DecidePasted, row.Reason, nothingToDo)
	case row.State == spec.Held:
		w.setAnswer(Held, "Held since", row.At, spec.DecideHold, row.Reason, cmp.Or(nextStepIfHeld[spec.HoldReason(row.Reason)], deliveredLater))
	case row.State == spec.Cancelled:
		w.setAnswer(Cancelled, "Cancelled at", row.At, spec.DecideCancel, row.Reason, w.sendAgain())
	case row.State == spec.GaveUp && t.Item.Active() && t.In(t.Item.GaveUp):
		w.setAnswer(GaveUp, "Given up at", row.At, spec.DecideGaveUp, row.Reason,
			"Fix the cause (`loop doctor` may find it), then run `loop retry ITEM` or comment `/loop retry`.")
	case row.State == spec.GaveUp:
		w.setAnswer(GaveUp, "Given up at", row.At, spec.DecideGaveUp, row.Reason, "Fix the cause (`loop doctor` may find it). "+w.sendAgain())
	case row.Attempts > 0 && len(w.Errors) > 0:
		last := w.Errors[len(w.Errors)-1]
		w.setAnswer(Retrying, "Retrying after a failure at", last.At, spec.DecideRetry, last.Reason, deliveredLater)
		if due := t.Item.Backoff.Until; !due.IsZero() {
			w.Next = "The next attempt is due at " + fullTime(due) + "; `loop retry ITEM` makes it now."
		}
	default:
		_, d := t.FindLast(func(d *spec.Decision) bool { return d.Reason == row.Reason && d.Kind != spec.DecidePaste })
		w.setAnswer(Queued, "Queued since", row.At, cmp.Or(d, &spec.Decision{}).Kind, row.Reason, deliveredLater)
	}
}

// explainTurn says if the turn that took the comment has failed, and is not yet finished.
func (w *Why) explainTurn() {
	t, turn := w.trail, &w.trail.Item.Turn
	isItsTurn := slices.ContainsFunc(turn.Heard, func(heard spec.Heard) bool { return heard.ID == t.First.Event.Seq })
	if isItsTurn && turn.Fault.Kind != "" && t.Item.Active() {
		w.Notes = append(w.Notes, "The turn that took it ended in an error of the model's service: "+faultWords(turn.Fault)+".")
		w.Next = prompt.ConditionText(t.Item.Condition)
	}
}

func (w *Why) sendAgain() string {
	switch t := w.trail; {
	case t.HasReason(spec.Reason(spec.Deleted)):
		return nothingToDo
	case t.Item.Gone:
		return nextStepIfIgnored[spec.TicketGone]
	case t.Item.Active():
		return "The item is running now. " + postAgain
	}
	return startFirst
}

func (w *Why) explainNeverQueued() {
	t := w.trail
	if name, ran := t.Command(); ran != nil {
		w.Outcome, w.Reason, w.At, w.Next = Commanded, spec.Requested, ran.At, nothingToDo
		w.Answer = fmt.Sprintf("Command run at %s: `/loop %s`. A command is for loop, and is not sent to the agent.", fullTime(ran.At), name)
		return
	}
	if e, d := t.FindLast(func(d *spec.Decision) bool { return d.Kind == spec.DecideCancel }); e != nil {
		w.setAnswer(Cancelled, "Cancelled at", e.At, d.Kind, d.Reason, nothingToDo)
		return
	}
	e, d := &t.First.Event, cmp.Or(t.Refusal(), &spec.Decision{Reason: spec.Reason(spec.Unhandled)})
	w.setAnswer(Ignored, "Ignored at", e.At, spec.DecideIgnore, d.Reason, cmp.Or(nextStepIfIgnored[spec.IgnoreReason(d.Reason)], postAgain))
	isThis := func(m spec.PendingEvent) bool { return m.ID == e.Seq }
	onPull := t.Object.Kind != spec.ObjectComment || e.Data.Issue != nil && e.Data.Issue.IsPull
	switch {
	case spec.Is(d.Reason, spec.Unauthorized) && w.policy().Authorized(e.Actor):
		w.Next = e.Actor + " is authorized now. " + postAgain
	case spec.Is(d.Reason, spec.Unauthorized) && w.policy().IsReviewer(e.Actor):
		w.Next = e.Actor + " is in reviewers, which covers only reviews and inline comments on an item's pull requests. To pass it on, post it yourself."
	case spec.Is(d.Reason, spec.Unauthorized):
		w.Next = "To pass it on, post it yourself. To trust " + cmp.Or(e.Actor, "its author") + ", add them to authorizedUsers and reload the daemon with SIGHUP."
		if t.Object.Kind != spec.ObjectComment {
			w.Next += " To deliver their reviews only as advice, add them to reviewers."
		}
	case spec.Is(d.Reason, spec.AdviceMuted) && !slices.ContainsFunc(t.Item.Advice.Held, isThis):
		w.Next = "It is no longer held, as a person has written since. To pass it on, post it yourself."
	case !spec.Is(d.Reason, spec.NotStarted):
	case t.In(dispatch.HeldComments(t.Item)):
		w.Next = "The item was stopped by its close. Comment `/loop start`, and the agent gets this comment too."
	case onPull && t.Item.Ref == t.Object.On && t.Item.Start == 0:
		w.Next = "The pull request belongs to no item. Put \"Closes #N\" in its description, or start it with `/loop start`; then post it again."
	default:
		w.Next = w.sendAgain()
	}
	if t.Pending != nil && slices.ContainsFunc(t.Item.Pending, isThis) {
		w.Notes = append(w.Notes, "If the start or link came first on GitHub and is merely late here, it is still delivered.")
	}
}

func (w *Why) explainUnseen(cfg *config.Config) {
	poll := w.trail.LastPoll
	w.Outcome, w.Answer = Unseen, "Never seen: no webhook or poll has brought it."
	if len(w.trail.Mentions) > 0 {
		w.Answer = "Never seen as new: only an edit or its deletion has arrived."
	}
	last := func(t time.Time) string {
		if t.IsZero() {
			return "never"
		}
		return fullTime(t) + ", " + ago(t, time.Now())
	}
	w.Notes = append(w.Notes, "Last poll of "+w.trail.Object.On.Repo()+": "+last(poll.At)+".", "Last webhook: "+last(w.LastWebhook)+".")
	if poll.Error != "" {
		w.Notes = append(w.Notes, "Polling fails: "+spec.PrintableLine(poll.Error))
	}
	switch polling := cfg.Poll.Interval.Duration > 0; {
	case !w.trail.Global.Watches(w.trail.Object.On.Repo()):
		w.Next = "The daemon does not watch REPO. " + nextStepIfIgnored[spec.UnknownRepo]
	case !w.DaemonRunning && polling:
		w.Next = "The daemon is not running: start it with `loop run`, and its first poll catches up."
	case !w.DaemonRunning:
		w.Next = "The daemon is not running: start it with `loop run`, then redeliver it in the repository's webhook settings."
	case !polling:
		w.Next = "Polling is off, so a missed webhook stays missed. Redeliver it in the repository's webhook settings, or set poll.interval."
	case poll.Error != "":
		w.Next = "Fix what polling fails on (`loop doctor` may find it); the next poll catches up."
	default:
		w.Next = "If it is newer than the last poll, wait " + cfg.Poll.Interval.String() + ". If not, it is older than the watch, " +
			"deleted, part of a review that is not submitted, or on a ticket that loop does not follow: post it again on a running item."
	}
}

var noticeNotes = map[spec.PostOutcome]string{
	spec.PostSent:      "A notice on the ticket says so.",
	spec.PostRetried:   "A notice for the ticket is still to be posted.",
	spec.PostDropped:   "The notice was out of date before it could be posted.",
	spec.PostAbandoned: "GitHub refused the notice, so the ticket was not told.",
}

func (w *Why) addNotes() {
	t := w.trail
	if t.First == nil {
		return
	}
	note := func(applies bool, format string, args ...any) {
		if applies {
			w.Notes = append(w.Notes, fmt.Sprintf(format, args...))
		}
	}
	if t.Answer != nil {
		w.AnswerURL = t.Answer.Event.URL
		note(true, "The agent has answered: %s", w.AnswerURL)
	}
	name, ran := t.Command()
	note(ran != nil && w.Outcome != Commanded, "Its command, `/loop %s`, was run.", name)
	if d := t.Refusal(); d != nil && ran == nil {
		note(name != "", "Its command, `/loop %s`, was not run (%s).", name, d.Reason)
		note(spec.Is(d.Reason, spec.Ambiguous) && t.Delivery != nil, "It has different commands, so none was run (ambiguous).")
	}
	note(t.HasReason(spec.Reason(spec.CameEarly)), "It came early, before the start or link that it needed, and was queued when that arrived.")
	note(t.HasReason(spec.Reason(spec.KeptForRestart)), "It was written after the item was closed, or its start was lost in a restore, and was queued when the item was started again.")
	note(t.HasReason(spec.Reason(spec.NewAdvice)), "Its author is in reviewers, so it is marked as advice, and no command in it is run.")
	note(t.HasReason(spec.Reason(spec.Mistyped)) && t.Delivery != nil, "A line of it looks like a command but is not one, so none was run (mistyped).")
	note(w.Outcome == Held && len(t.Item.Blockers.Open) > 0, "It is blocked by %s.", joined(t.Item.Blockers.Open))
	note(w.Outcome == Held && t.HostError != "", "Its host's error: %s", spec.PrintableLine(t.HostError))
	note(t.HasReason(spec.Reason(spec.PossibleRepeat)), "An agent went away with it, so it was queued again, marked as a possible repeat.")
	note(len(w.Errors) > 0, "%s failed.", spec.Count(len(w.Errors), "attempt"))
	note(t.NoticeOutcome() != "" && slices.Contains([]Outcome{GaveUp, Ignored, Unconfirmed, Cancelled}, w.Outcome), "%s", noticeNotes[t.NoticeOutcome()])
	edited := false
	for _, m := range t.Mentions {
		e := &m.Event
		note(e.Kind.IsNew() && e.Data.Duplicate != 0, "It came a second time by %s (event %d), and that duplicate was ignored.", e.Source, e.Seq)
		edited = edited || e.Kind.Action() == "edited"
	}
	note(edited, "It was edited later. An edit is not delivered: post a new comment instead.")
}
