package sim

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loop/dispatch/engine"
	"loop/spec"
)

// rule is something that must hold of every run.
type rule string

const (
	decided    rule = "every acknowledged event has a decision"
	accepted   rule = "a maintainer's comment on a running item is accepted"
	settled    rule = "what is accepted is delivered, cancelled with a reason or given up"
	once       rule = "a delivery is repeated only after its pane died, and marked"
	ordered    rule = "deliveries keep their order"
	whole      rule = "a comment reaches its own item's agent, whole"
	authorized rule = "only maintainers steer"
	noticed    rule = "each notice is posted exactly once, unless what it says has ceased to be so"
	gaveUpTold rule = "each gaveUp is linked by exactly one notice, unless it is retried, deleted or superseded first"
	dialogs    rule = "no input meets a dialog or a draft"
	slots      rule = "slots are never exceeded"
	oneAgent   rule = "no item has two living agents"
	quiesces   rule = "the run quiesces"
	replays    rule = "replay agrees"
	sound      rule = "nothing panics"

	failureTold  rule = "a job that is left failing on the last head is told to the agent, or the ticket is told that it is muted"
	onlyFailures rule = "of all results, only a failure or a timeout wakes the agent"
	resultOnce   rule = "a result is heard at most once"
	superseded   rule = "a failure is cancelled as superseded only by a newer result"
	conflictTold rule = "a conflict is told, once"
	ejectionTold rule = "an ejection from the merge queue is told, once, and a person's removal is not"
	adviceIsText rule = "advice is marked as such, and runs no command"
	answered     rule = "a maintainer's help, status or mistyped command gets one reply and no more, and an outsider's none"
	edits        rule = "only a maintainer's edit is heard, and at most once"
	waits        rule = "a blocked issue gets no agent without a command"

	outageIsFree rule = "an outage spends no attempt and gives nothing up"
	oneProbe     rule = "one item at a time probes a known outage, after a wait"
	outageEnds   rule = "an outage ends by itself"
	outageTold   rule = "a long outage is told"
	reallyHeard  rule = "what a restored ledger records as delivered has reached an agent"
	repeatMarked rule = "what is heard again after a restore is marked"

	oneStatus      rule = "at a quiet point, a started item has exactly one status comment"
	trueStatus     rule = "at a quiet point, the status comment shows the condition that the item is really in"
	countedOnce    rule = "tokens are counted once"
	requestShown   rule = "a request is posted once and exactly, and mentions a maintainer"
	commanded      rule = "nothing is allowed without a maintainer's command for that very request, or their grant for its exact text"
	ownAnswer      rule = "a denial or an answer is a maintainer's, and was written after its request was on GitHub"
	verdictArrives rule = "a maintainer's verdict on the one open request reaches the agent"
	lastWord       rule = "a last word is relayed at most once, exactly once where it is due, and not after the agent's own answer"

	gated      rule = "no gate opens without a maintainer's approval of its step's last version, written after that was on GitHub"
	stepEarned rule = "no step ends without a submission that was made for it, and has passed its check"
	keepsSteps rule = "an agent hears of each step in turn, and of those that were configured at its item's start"
	stepMode   rule = "an agent is read-only where its step says so, and may not push before the last gate"
)

type violation struct {
	rule rule
	what string
}

func (w *world) violate(r rule, format string, args ...any) {
	w.violations = append(w.violations, violation{r, fmt.Sprintf(format, args...)})
	w.logf("VIOLATION %s: %s", r, fmt.Sprintf(format, args...))
}

// describePanic adds the stack, unless an inner recover has.
func describePanic(cause any) string {
	if text, ok := cause.(string); ok && strings.Contains(text, "\ngoroutine ") {
		return text
	}
	return fmt.Sprintf("%v\n%s", cause, debug.Stack())
}

// The outcomes that the default seeds must reach, beside the faults.
const (
	guardRefusals  = "pastes refused by a guard"
	resumes        = "conversations resumed"
	repeats        = "deliveries heard again, marked"
	gaveUps        = "deliveries given up"
	cancellations  = "deliveries cancelled"
	sharedNotices  = "notices that link several gaveUps"
	droppedNotices = "notices dropped as out of date"
	owed           = "comments that had to be accepted"
	kept           = "outsiders' and own comments kept out"

	failuresOwed     = "CI failures that had to be told"
	failuresHeard    = "CI failures heard"
	timeoutsHeard    = "CI timeouts heard"
	failuresMuted    = "CI failures muted"
	failuresReplaced = "CI failures cancelled as superseded"
	conflictsHeard   = "conflicts heard"
	ejectionsHeard   = "ejections heard"
	adviceHeard      = "advice heard"
	repliesGiven     = "replies to help, status and mistyped commands"
	editsHeard       = "edits heard"
	unblocked        = "waits for a blocker ended"

	probes          = "outages probed"
	longOutages     = "outages that had to be told"
	straysFound     = "agents found after a restore"
	pastesMissed    = "pastes found after a restore"
	restoredRepeats = "heard again after a restore, marked"
	restoredHeard   = "deliveries heard after a restore"

	quietPoints        = "quiet points"
	statusReposted     = "status comments checked after a deletion"
	tokensAgree        = "token counts that agree"
	attemptsFailed     = "attempts failed"
	requestsMade       = "requests made"
	requestsAllowed    = "requests allowed by a command"
	requestsGranted    = "requests allowed by a grant"
	requestsDenied     = "requests denied"
	questionsAnswered  = "questions answered"
	answeredAtTerminal = "requests answered at the terminal"
	heardByHook        = "comments heard through a hook"
	interrupts         = "turns interrupted"
	verbsRun           = "posts tried by agents"
	wordsRelayed       = "last words relayed"
	wordsDue           = "last words that had to be relayed"
	wordsKept          = "last words not relayed, as the agent had answered"

	submitsRun      = "submissions made"
	plansTaken      = "plans refused or taken as submissions"
	checksFailed    = "checks failed"
	gatesOpened     = "gates opened"
	workflowsDone   = "workflows heard to be done"
	workflowEdits   = "workflows edited"
	oldEditions     = "steps heard of after their workflow was edited"
	reviewsRecorded = "approvals added to a document"
)

// audit is the ledger as it is on disk, beside the people's record.
type audit struct {
	*world
	entries    []spec.Entry
	steps      []step
	byTag      map[string]*remark
	deliveries []*delivery // in the order in which they were accepted
	byID       map[int64]*delivery
}

type delivery struct {
	event       *spec.Event
	remark      *remark // nil for what is no comment or review
	item        spec.Ref
	about       spec.Object
	last        spec.Decision
	lastSeq     int64
	gaveUps     int
	retries     int  // that a person asked for
	bare        bool // its event is only the occasion for a step's instructions
	revived     bool // by the start that followed a late stop
	heard       []hearing
	heardBefore bool // from the ledger that a restore has replaced
}

func (d *delivery) reached() bool { return len(d.heard) > 0 || d.heardBefore }

func (w *world) check() {
	a := &audit{world: w, byTag: map[string]*remark{}, byID: map[int64]*delivery{}}
	for _, r := range w.people.remarks {
		a.byTag[r.tag] = r
	}
	report, err := engine.Replay(w.ctx, w.store.Reader, engine.ReplayOptions{Visit: func(s *engine.Step) {
		a.entries = append(a.entries, spec.Entry{Event: s.Event, Decisions: s.Recorded})
	}})
	must(err)
	if !report.Agrees() {
		w.violate(replays, "%s%+v", report.Problem, report.Difference)
		a.readWhole()
	}
	w.counts["events"] += len(a.entries)
	a.checkDecided()
	a.gather()
	a.checkHeard()
	a.checkSettled()
	a.checkOrder()
	a.checkAccepted()
	a.checkNotices()
	a.checkResultsHeard()
	a.checkFailuresTold()
	a.checkMerging()
	a.checkCommands()
	a.checkEdits()
	a.checkOutages()
	a.checkLastWords()
	a.countFinds()
	if w.broken.keepsLedger {
		a.keepLedger()
	}
}

// readWhole reads past the point where replay stopped.
func (a *audit) readWhole() {
	snapshot, err := a.store.Snapshot(a.ctx)
	must(err)
	defer snapshot.Close()
	a.entries = nil
	must(snapshot.Scan(a.ctx, func(e *spec.Entry) bool {
		a.entries = append(a.entries, *e)
		return true
	}))
}

func (a *audit) checkDecided() {
	identity := func(e *spec.Event) string {
		return fmt.Sprint(e.Source, " ", e.Kind, " ", e.Item, " ", e.URL, " ", e.Data.Time.Unix())
	}
	has := map[string]bool{}
	for _, entry := range a.entries {
		e := &entry.Event
		has[identity(e)] = true
		if len(entry.Decisions) == 0 && e.Source != spec.SourceLoop || len(entry.Decisions) > 0 && spec.Is(entry.Decisions[0].Reason, spec.Unhandled) {
			a.violate(decided, "event %d, %s, has %v", e.Seq, e.Kind, entry.Decisions)
		}
	}
	for _, e := range a.acknowledged {
		if !has[identity(&e)] {
			a.violate(decided, "%s is not in the ledger", identity(&e))
		}
	}
}

// movesDeliveries is false of the decisions that only mention some.
func movesDeliveries(kind spec.DecisionKind) bool {
	return kind != spec.DecideNotice && kind != spec.DecideRelay && kind != spec.DecideTurn
}

// gather follows each delivery through the recorded decisions.
func (a *audit) gather() {
	for i := range a.entries {
		entry := &a.entries[i]
		for j, decision := range entry.Decisions {
			a.steps = append(a.steps, step{&entry.Decisions[j], &entry.Event, len(a.steps)})
			if !movesDeliveries(decision.Kind) {
				continue
			}
			for _, id := range decision.Detail.Deliveries {
				d := a.byID[id]
				switch {
				case d == nil:
					e := &a.entries[id-1].Event
					d = &delivery{event: e, remark: a.remarkOf(e), item: decision.Item, about: decision.Detail.About}
					if d.bare = spec.Is(decision.Reason, spec.NextStep); d.bare {
						d.remark = nil
					}
					a.byID[id], a.deliveries = d, append(a.deliveries, d)
				case decision.Kind == spec.DecideDeliver && d.last.Kind == spec.DecideGaveUp:
					d.retries++
				case decision.Kind == spec.DecideDeliver && d.last.Kind == spec.DecideCancel && spec.Is(d.last.Reason, spec.ItemStopped):
					d.revived = true
				case decision.Kind == spec.DecideDeliver:
					a.violate(once, "event %d is accepted again by event %d", id, entry.Event.Seq)
				case decision.Kind == spec.DecideGaveUp:
					d.gaveUps++
				}
				d.last, d.lastSeq = decision, entry.Event.Seq
			}
		}
	}
	a.counts["deliveries"] += len(a.deliveries)
}

// remarkOf returns the remark that an event is about, or nil. A bare command has no tag.
func (a *audit) remarkOf(e *spec.Event) *remark {
	if i := slices.IndexFunc(a.people.remarks, func(r *remark) bool { return r.isBare() && strings.HasSuffix(e.URL, "#"+r.anchor) }); i >= 0 {
		return a.people.remarks[i]
	}
	return a.byTag[tagIn(e)]
}

// checkHeard judges what the agents took by what the people wrote.
func (a *audit) checkHeard() {
	heardAs := map[*remark]int64{}
	for _, h := range a.heard {
		d := a.byID[h.id]
		if h.former {
			if d != nil && a.isAbout(h, d) {
				d.heardBefore = true
			}
			continue
		}
		if d == nil {
			a.violate(authorized, "pane %s heard delivery %d, which was never accepted", h.by.pane, h.id)
			continue
		}
		if d.heard = append(d.heard, h); len(d.heard) > 1 {
			a.counts[repeats]++
		}
		if item := a.people.tickets[h.by.item.Number()-1]; !slices.ContainsFunc(item.changes, func(c change) bool { return c.start }) {
			a.violate(authorized, "no maintainer started %s, and its agent heard delivery %d", item.ref, h.id)
		}
		excerpt := gjson.Parse(h.text[max(0, strings.Index(h.text, "{")):])
		body := excerpt.Get("*.body").Str
		r := a.byTag[tagPattern.FindString(h.text)]
		if r == nil && d.remark != nil && d.remark.isBare() {
			r = d.remark
		}
		if h.byHook { // it has the comment's words, and no excerpt
			a.counts[heardByHook]++
			if i := slices.IndexFunc(r.bodies, func(body string) bool { return strings.HasSuffix(h.text, strings.TrimSpace(body)) }); i >= 0 {
				body = r.bodies[i]
			}
		}
		switch {
		case r != d.remark, r == nil && body != "", h.by.item != d.item:
			a.violate(whole, "the agent of %s heard %q as delivery %d", h.by.item, h.text, h.id)
		case r == nil:
		case r.advice != strings.Contains(h.text, "A reviewer's advice:\n"):
			a.violate(adviceIsText, "pane %s heard %q", h.by.pane, h.text)
		case !r.steers && !r.advice:
			a.violate(authorized, "pane %s heard %s", h.by.pane, r.tag)
		case h.by.item != r.on.item.ref || !slices.Contains(r.bodies, body):
			a.violate(whole, "the agent of %s heard %q, written on %s as %q", h.by.item, body, r.on.ref, r.bodies)
		case heardAs[r] != 0 && heardAs[r] != h.id:
			a.violate(once, "%s was heard as deliveries %d and %d", r.tag, heardAs[r], h.id)
		default:
			if heardAs[r] = h.id; r.advice {
				a.counts[adviceHeard]++
			}
		}
	}
	for _, r := range a.people.remarks {
		if !r.steers && !r.advice && r.changes > 0 {
			a.counts[kept]++
		}
	}
}

func (a *audit) checkSettled() {
	for _, d := range a.deliveries {
		var ok bool
		switch d.last.Kind {
		case spec.DecidePasted, spec.DecideConfirm:
			ok = d.reached()
			a.counts["deliveries heard"]++
			if a.restored && d.lastSeq > a.backup.seq {
				if a.counts[restoredHeard]++; !ok {
					a.violate(reallyHeard, "delivery %d is recorded as %s by event %d", d.event.Seq, d.last.Kind, d.lastSeq)
				}
			}
		case spec.DecideCancel:
			ok = a.justified(d)
			a.counts[cancellations]++
			if r := d.remark; r != nil && spec.Is(d.last.Reason, spec.ItemStopped) && a.owes(r) && r.changes == len(r.on.item.changes) {
				a.violate(accepted, "%s was cancelled by an older stop that arrived late", r.tag)
			}
		case spec.DecideGaveUp:
			ok = d.gaveUps == d.retries+1
			a.counts[gaveUps]++
		}
		if !ok {
			a.violate(settled, "delivery %d ends as %s:%s, heard %d times and given up %d times", d.event.Seq, d.last.Kind, d.last.Reason, len(d.heard), d.gaveUps)
		}
		if len(d.heard) > 2+d.retries {
			a.violate(once, "delivery %d was heard %d times", d.event.Seq, len(d.heard))
		}
	}
}

// justified reports whether somebody had really done what a cancellation gives as its reason.
func (a *audit) justified(d *delivery) bool {
	switch spec.CancelCause(d.last.Reason) {
	case spec.Deleted:
		return d.remark != nil && d.remark.deleted && !slices.ContainsFunc(d.heard, func(h hearing) bool { return h.seq >= d.lastSeq })
	case spec.NewerResult:
		if a.counts[failuresReplaced]++; !a.hadNewerResult(d) {
			a.violate(superseded, "delivery %d was cancelled by event %d", d.event.Seq, d.lastSeq)
		}
		return true
	case spec.CarryOnCancelled:
		return d.remark == nil && a.people.tickets[d.item.Number()-1].interrupted
	case spec.ItemStopped:
		return slices.ContainsFunc(a.people.tickets[d.item.Number()-1].changes, func(c change) bool { return !c.start && c.seq < d.lastSeq })
	}
	return false
}

// checkOrder compares first hearings with the order of acceptance. What was given up may come back later.
func (a *audit) checkOrder() {
	latest, written := map[spec.Ref]int{}, map[spec.Ref]int{}
	for _, h := range a.heard {
		d := a.byID[h.id]
		if d == nil || h.former || h.byHook || d.retries > 0 || d.revived || d.heard[0] != h {
			continue
		}
		place := slices.Index(a.deliveries, d)
		if place < latest[d.item] {
			a.violate(ordered, "delivery %d was heard after %d", h.id, a.deliveries[latest[d.item]].event.Seq)
		}
		latest[d.item] = place
		// Webhooks come in any order, but the poller alone must keep that of a conversation.
		if r := d.remark; !a.hooks && r != nil && !r.command && strings.HasPrefix(r.anchor, "issuecomment") {
			place := slices.Index(a.people.remarks, r)
			if place < written[r.on.ref] {
				a.violate(ordered, "%s was heard after %s", r.tag, a.people.remarks[written[r.on.ref]].tag)
			}
			written[r.on.ref] = place
		}
	}
}

func (a *audit) checkAccepted() {
	for _, r := range a.people.remarks {
		if !a.owes(r) {
			continue
		}
		a.counts[owed]++
		if !slices.ContainsFunc(a.deliveries, func(d *delivery) bool { return d.remark == r }) {
			a.violate(accepted, "%s on %s was not", r.tag, r.on.ref)
		}
	}
}

// owes reports whether a remark was written to a running item, with nothing that could excuse loop.
func (a *audit) owes(r *remark) bool {
	changes := r.on.item.changes
	if !r.steers || r.command || r.deleted || !plainlyStarted(changes[:r.changes]) {
		return false
	}
	// After a restore, a later "/loop restart" may come before the start that was lost, and is then the start.
	if a.restored && slices.ContainsFunc(a.steps, func(s step) bool {
		if s.Kind != spec.DecideStart || s.Item != r.on.item.ref {
			return false
		}
		later := slices.ContainsFunc(a.people.remarks[slices.Index(a.people.remarks, r)+1:], func(o *remark) bool { return o.tag == tagIn(s.event) })
		return later && !a.hadStart(s.event.Seq, r.on.item, changes[r.changes-1])
	}) {
		return false
	}
	if len(changes) == r.changes {
		return true
	}
	// The next change may overtake the remark, its start or its link, unless loop had all three by then.
	seq := changes[r.changes].seq
	return a.had(seq, writes(r.tag)) && a.hadStart(seq, r.on.item, changes[r.changes-1]) && (r.on == r.on.item || a.had(seq, opensPull))
}

// plainlyStarted reports whether the last change is a start, with no other so near that their order is unknown.
func plainlyStarted(changes []change) bool {
	last := len(changes) - 1
	return last >= 0 && changes[last].start &&
		!slices.ContainsFunc(changes[:last], func(c change) bool { return changes[last].at.Sub(c.at) < tie })
}

// had reports whether such an event had reached the ledger by seq.
func (a *audit) had(seq int64, match func(*spec.Event) bool) bool {
	return slices.ContainsFunc(a.entries[:seq], func(entry spec.Entry) bool { return match(&entry.Event) })
}

func (a *audit) hadStart(seq int64, item *ticket, start change) bool {
	if start.tag != "" {
		return a.had(seq, writes(start.tag))
	}
	return a.had(seq, func(e *spec.Event) bool {
		return e.Kind == "issues.labeled" && e.Item == item.ref && e.Actor != outsider && e.Data.Time.Equal(start.at)
	})
}

func writes(tag string) func(*spec.Event) bool {
	return func(e *spec.Event) bool {
		return tagIn(e) == tag && (e.Kind.Action() == "created" || e.Kind.Action() == "submitted")
	}
}

func opensPull(e *spec.Event) bool { return e.Kind == "pull_request.opened" }
