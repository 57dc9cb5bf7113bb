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

const (
	nothingToDo    = "Nothing to do."
	deliveredLater = "It goes by itself; `loop ledger show ITEM --follow` shows when."
	attachCommand  = "`loop sessions attach ITEM`"
	postAgain      = "To send it, post it again as a new comment."
	readTheRequest = "If a request is open, read it on the ticket and reply again."
	startFirst     = "Start the item with the label \"LABEL\" or the comment `/loop start`, then post it again."
)

var nextStepIfHeld = map[spec.HoldReason]string{
	spec.HoldPaused:       "Comment `/loop resume`, or run `loop sessions resume ITEM`.",
	spec.HoldNoSlot:       "It goes when a slot is free. To make room, stop an item of `loop sessions list`, or raise agent.maxSessions.",
	spec.HoldBlocked:      "It goes when the blocking issues are closed. To start the item now, comment `/loop start`.",
	spec.HoldStarting:     "It goes when the agent is ready. If that takes long, look at it with " + attachCommand + ".",
	spec.HoldDialog:       "Answer the dialog with " + attachCommand + "; then it goes by itself.",
	spec.HoldTyping:       "Send or clear that text with " + attachCommand + "; then it goes by itself.",
	spec.HoldBusy:         "It goes when the agent's turn ends.",
	spec.HoldUnreachable:  "It goes when tmux or the agent's host answers again. `loop status` has the error, and `loop doctor` checks both.",
	spec.HoldOffline:      "It goes by itself when git and GitHub answer; `loop status` has the last error.",
	spec.HoldNoHost:       "It goes by itself when the host is back. `loop status` says why it is not, and `loop doctor` checks it.",
	spec.HoldInterrupting: "It goes as soon as the agent's turn has been ended.",
	spec.HoldNewMode:      "It goes when the workflow's next step has begun.",
	spec.BackingOff:       "It goes with the next attempt; `loop retry ITEM` makes that now.",
	spec.HoldUsageLimit:   "It goes by itself when the limit ends. To try now, comment `/loop retry`.",
	spec.HoldDailyBudget:  "It goes by itself at midnight, UTC. To give today another budget, comment `/loop resume`.",
}

var nextStepIfIgnored = map[spec.IgnoreReason]string{
	spec.UnknownRepo:     "Add REPO to repos, or to --repo if the daemon has that, and restart the daemon; then post it again.",
	spec.SelfAuthored:    "Nothing to do, if loop or an agent wrote it. If a person did, post it again without the line " + spec.Marker + ".",
	spec.Ambiguous:       "Post one command in a comment.",
	spec.Mistyped:        "Write the command as plain text at the start of a new comment. `/loop help` lists the commands.",
	spec.TicketGone:      "If the issue was transferred, start it in its new repository.",
	spec.AdviceMuted:     "Comment `/loop retry` to send the advice that is held back.",
	spec.NoSession:       "Nothing to do: an agent is launched when a comment waits for it and a slot is free.",
	spec.Stale:           "A later command or label came first. If it is still wanted, post it again.",
	spec.BeforeWatch:     "Old comments are never acted on. " + postAgain,
	spec.EmptyReview:     "Nothing to do: its inline comments are delivered on their own. Ask about one of them by its own URL.",
	spec.Malformed:       "GitHub sent something unexpected. " + postAgain,
	spec.Unhandled:       "Report this, with the output of `loop ledger show ITEM --json`. " + postAgain,
	spec.AlreadyRunning:  nothingToDo,
	spec.AlreadyPaused:   "Nothing to do; `/loop resume` ends the pause.",
	spec.NothingToResume: nothingToDo,
	spec.NothingToRetry:  "Nothing to do; `loop ledger show ITEM` says what became of each event.",
	spec.NothingToClean:  nothingToDo,
	spec.StillRunning:    "Comment `/loop stop` first.",
	spec.CannotInterrupt: "To end the agent, comment `/loop stop`.",
	spec.NothingAsked:    readTheRequest,
	spec.NoLongerOpen:    readTheRequest,
	spec.NameTheRequest:  "Post it again with the request's number, as in `/loop allow R2`.",
	spec.NotShownWhole:   "Comment `/loop deny`, or answer it with " + attachCommand + ".",
	spec.OnlyAtTerminal:  "Answer it with " + attachCommand + ".",
	spec.IsAQuestion:     "Answer it in a comment with no command.",
	spec.UnknownWorkflow: "Post it again with plan, spec or a name from workflows, or as `/loop start` alone.",
	spec.OtherWorkflow:   "To change its workflow, comment `/loop stop`, and then start it with the other one.",
	spec.CannotRemember:  "To allow it once, comment `/loop allow`.",
}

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
		note(query.IsNew(e) && e.Data.Duplicate != 0, "It came a second time by %s (event %d), and that duplicate was ignored.", e.Source, e.Seq)
		edited = edited || e.Kind.Action() == "edited"
	}
	note(edited, "It was edited later. An edit is not delivered: post a new comment instead.")
}

var outcomeTones = map[Outcome]tone{Delivered: green, Commanded: green, GaveUp: red}

// Why prints the answer, the next step, and the events that lead there.
func (p *Printer) Why(w *Why) {
	verdict, rest, _ := strings.Cut(w.Answer, ": ")
	p.wrapped(nil, span{bold + ";" + cmp.Or(outcomeTones[w.Outcome], yellow), verdict}, span{plain, ": " + rest})
	for _, note := range w.Notes {
		p.wrapped(nil, span{plain, note})
	}
	p.line()
	p.wrapped([]span{{bold, "Next: "}}, span{plain, w.Next})
	var timeline Timeline
	if n := len(w.Events); n > 0 {
		timeline.LastSeq = w.Events[n-1].Seq
	}
	for _, entry := range w.Entries() {
		timeline.print(p, entry)
	}
}

// Entries returns the events that lead to the answer, with only the decisions that bear on it.
func (w *Why) Entries() (entries []*Entry) {
	t := w.trail
	timeline := Timeline{Items: append([]spec.Ref{w.Item, t.Object.On}, t.Item.Pulls...)}
	for _, e := range w.Events {
		own := slices.ContainsFunc(t.Mentions, func(m spec.Entry) bool { return m.Event.Seq == e.Seq })
		var shown []Decision
		for _, d := range e.Decisions {
			notable := own && timeline.concerns(d) && !d.routine()
			aboutComment := t.Concerns(&d.Decision) && d.Kind != spec.DecidePaste
			if notable || aboutComment {
				shown = append(shown, d)
			}
		}
		if entry := timeline.entry(&e, shown); entry != nil {
			entries = append(entries, entry)
		}
	}
	return entries
}
