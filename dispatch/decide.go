// Package dispatch is the reducer: the only place where loop has policy. It has
// no clock, randomness or I/O. Decide says what an event means; Apply folds an
// event and its recorded decisions into state, whatever rules made them.
package dispatch

import (
	"loop/spec"
)

// Rules is the version of Decide. Raise it with any change that could decide a
// recorded event differently: replay then reports drift, not a failure.
const Rules = 2

// Decide says what e means for s, and changes nothing. Commit e and the decisions
// together before acting on any, so that a crash cannot lose a promised delivery.
func Decide(s Source, e *spec.Event) (decisions []spec.Decision) {
	defer func() {
		// A bug must not stop the daemon at the same event on every start.
		if value := recover(); value != nil {
			decisions = afterPanic(s, e, value)
		}
	}()
	r := reducer{State: State{base: s}, e: e, repo: e.Item.Repo()}
	// The source picks the handler, so that no webhook can pass for one of loop's own events.
	switch {
	case e.Kind == spec.RepoWatched && e.Source != spec.SourceWebhook:
		r.onRepoWatched()
	case e.Source == spec.SourceLoop:
		r.onLoopEvent()
	case e.Source == spec.SourceControl && e.Kind == spec.PostRequested:
		r.queueWrite(e.Data.Write)
	case e.Source == spec.SourceControl && e.Kind == spec.ControlRevoke:
		r.onRevoke()
	case e.Source == spec.SourceControl:
		r.onControl()
	default:
		r.onGitHubEvent()
	}
	r.settle()
	return r.decisions
}

// settle runs after every event, for the items that it has touched. It draws the consequences that
// depend on state alone: budgets, requests, slots, why a delivery waits, and what the ticket shows.
func (r *reducer) settle() {
	for i := 0; i < len(r.touched); i++ { // the list can grow
		it := r.item(r.touched[i])
		if untoldWait(&r.State, it).IsZero() {
			r.tellGaveUp(it)
		}
		r.enforceBudgets(it)
		r.settleRequests(it)
		r.settleWorkflow(it)
		r.assignSlot(it)
	}
	r.endIdleOutages()
	r.fillSlots()
	for _, ref := range r.touched {
		it := r.item(ref)
		r.updateHold(it)
		r.noteCondition(it)
		r.tellOfLimit(it)
		r.updateStatus(it)
	}
}

// reducer decides one event. It applies each decision to a scratch State as it
// makes it, so that the next rule sees the outcome of the last.
type reducer struct {
	State
	e           *spec.Event
	repo        string // of the item that the event is routed to
	decisions   []spec.Decision
	isDelivered bool       // the event has been queued for an agent, which it can be only once
	touched     []spec.Ref // the items whose slot, hold or condition may have to change
}

// policy returns the settings of the repository that the event is routed to.
func (r *reducer) policy() *spec.Policy { return r.Global().PolicyOf(r.repo) }

// policyOf returns the settings of an item's repository.
func policyOf(s Source, it *spec.Item) *spec.Policy { return s.Global().PolicyOf(it.Ref.Repo()) }

// touchSlots has every item with an agent looked at again, after a change that concerns them all.
func (r *reducer) touchSlots() {
	for _, ref := range r.Global().Slots {
		r.touched = with(r.touched, ref)
	}
}

func (r *reducer) emit(d spec.Decision) {
	r.decisions = append(r.decisions, d)
	if err := r.apply(r.e, &d); err != nil {
		panic(err) // Decide records it
	}
	if d.Item != "" && d.Kind != spec.DecideIgnore && d.Kind != spec.DecidePost {
		r.touched = with(r.touched, d.Item)
	}
}

func (r *reducer) ignore(item spec.Ref, reason spec.IgnoreReason) {
	r.emit(spec.Ignore(item, reason, spec.Detail{}))
}

// ownerOf returns the item that a ticket's events act on: the issue that it is linked to, or else the ticket itself.
func (r *reducer) ownerOf(ticket *spec.Item) *spec.Item {
	if ticket.Pull.Owner != "" {
		return r.item(ticket.Pull.Owner)
	}
	return ticket
}

func ticketObject(ref spec.Ref) spec.Object { return spec.Object{Kind: spec.ObjectTicket, On: ref} }

func ids(deliveries []spec.Delivery) []int64 {
	list := make([]int64, len(deliveries))
	for i, d := range deliveries {
		list[i] = d.ID
	}
	return list
}

func (r *reducer) onLoopEvent() {
	switch e := r.e; {
	case e.Kind == spec.PolicySet && e.Data.Policy != nil:
		r.dropOtherReport(e.Data.Policy.Report)
		r.emit(spec.Track("", spec.PolicyChanged, spec.Detail{}))
		if !r.underRules1() {
			r.touchSlots() // a budget may have changed
			r.updateReport()
		}
	case e.Data.Post != nil:
		r.onPostOutcome(e.Data.Post)
	case e.Item == "":
		r.ignore("", spec.Malformed)
	case e.Kind == spec.TimerDue:
		r.onTimerDue(r.item(e.Item))
	case e.Kind == spec.WorkspaceRemoved:
		r.emit(spec.Track(e.Item, spec.Removed, spec.Detail{}))
	case e.Kind == spec.WorkspaceKept:
		r.emit(spec.Track(e.Item, spec.Kept, spec.Detail{}))
	case e.Kind == spec.TeardownFinished:
		r.emit(spec.Track(e.Item, spec.TornDown, spec.Detail{}))
	case e.Kind == spec.NetworkRefused:
		r.emit(spec.Track(e.Item, spec.NetworkNoted, spec.Detail{}))
	case e.Kind == spec.ReviewRecorded:
		r.emit(spec.ChangeStep(e.Item, spec.StepRecorded, spec.Detail{}))
	case e.Kind == spec.CheckFinished:
		r.onCheckFinished(r.item(e.Item), e.Data.Session)
	case e.Kind == spec.CheckExplained:
		r.onCheckExplained()
	case e.Kind == spec.PullConflicted, e.Kind == spec.PullMergeable:
		r.onMergeability(r.item(e.Item))
	case e.Kind == spec.BlockersRead:
		r.onBlockersRead(r.item(e.Item))
	case e.Kind == spec.BranchPushed:
		r.onBranchPushed(r.item(e.Item))
	case e.Data.Session != nil:
		r.onSessionReport(r.item(e.Item), e.Data.Session)
	default:
		r.ignore(e.Item, spec.Malformed)
	}
}
