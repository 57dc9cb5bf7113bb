package dispatch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"loop/spec"
)

const (
	// interruptTimeout is how long an agent has to end its turn, before it is restarted.
	interruptTimeout = 10 * time.Second
	// A timer that fires later than lateTimer shows that the daemon was away. Its worker then has patience to report what it missed.
	lateTimer, patience = 15 * time.Second, 15 * time.Second
)

// onSignal decides one of an agent's own signals.
func (r *reducer) onSignal(it *spec.Item, report *spec.SessionReport) {
	r.emit(spec.Track(it.Ref, spec.Signalled, spec.Detail{}))
	switch report.Signal {
	case "prompt":
		if it.Session.Attached && len(it.Queue)+len(it.Turn.Heard) == 0 {
			r.emitSinceRules2(spec.ChangeTurn(it.Ref, spec.TurnTyped, spec.Detail{}))
		}
	case "stopped":
		r.clearDeaths(it)
		if !r.underRules1() {
			r.relayLastWord(it, report)
			r.emit(spec.ChangeTurn(it.Ref, spec.TurnEnded, spec.Detail{}))
		}
	case "failed":
		r.onTurnFailed(it, report.Failure)
	}
}

// relayLastWord posts the last message of a turn in which the agent has not answered by itself.
func (r *reducer) relayLastWord(it *spec.Item, report *spec.SessionReport) {
	turn, p := &it.Turn, policyOf(r, it)
	var asked time.Time // a post from before the latest message is no answer to it
	for _, heard := range turn.Heard {
		asked = heard.Offered
	}
	// The turn could end only once the agent had the reply to its question, even if that is not recorded yet.
	for _, reply := range repliesInDoubt(it) {
		asked = cmp.Or(reply.Written, asked)
	}
	// An earlier turn's post may be recorded late, and so may the end of this turn.
	hasPosted := slices.ContainsFunc(turn.Posts, func(at time.Time) bool {
		return !at.Before(asked) && !at.Before(turn.Ended) && !at.After(signalTime(r.e))
	})
	unprompted := len(turn.Heard)+len(Unconfirmed(it)) == 0
	switch {
	case !p.Relay || !it.Active() || hasPosted || strings.TrimSpace(report.Message) == "":
	case unprompted && (turn.Typed || it.Session.Attached || turn.Message == digestOf(report.Message)):
	case PostLimitWait(p, it, r.e.At) > 0:
		r.refusePost(it)
	default:
		detail := spec.Detail{Post: r.lastWordID(it, report), About: lastWordPlace(it), Deliveries: unanswered(turn)}
		if c := it.Condition; c.PullState != spec.PullIsMerged && it.Spent.Over == "" { // those have notices of their own
			detail.Mention = r.personFor(it)
		}
		r.emit(spec.RelayText(it.Ref, spec.RelayLastWord, detail))
		if detail.Mention != "" {
			r.alert(it, spec.Cause(spec.RelayLastWord), detail.About)
		}
	}
}

// lastWordID is the same in every history of a ledger, so that a restored one finds what the lost one has relayed.
func (r *reducer) lastWordID(it *spec.Item, report *spec.SessionReport) string {
	if report.At.IsZero() {
		return r.newPostID()
	}
	return "word-" + digestOf(fmt.Sprint(it.Ref, " ", report.At.UnixMilli(), " ", report.Message))
}

// signalTime is when a signal fired. The agent's clock is believed only for the past.
func signalTime(e *spec.Event) time.Time {
	if at := e.Data.Session.At; !at.IsZero() && at.Before(e.At) {
		return at
	}
	return e.At
}

// lastWordPlace is where the message that caused the turn was written. News of CI or a conflict is about its pull request.
func lastWordPlace(it *spec.Item) spec.Object {
	var causes []spec.Delivery
	for _, heard := range it.Turn.Heard {
		causes = append(causes, spec.Delivery{ID: heard.ID, About: heard.About})
	}
	if place, written := placeOfLast(it, causes); written {
		return place
	}
	if len(causes) > 0 {
		return causes[len(causes)-1].About
	}
	return conversationOf(it)
}

func unanswered(turn *spec.Turn) (deliveries []int64) {
	for _, heard := range turn.Heard {
		if !heard.Answered && heard.About.Kind != spec.ObjectTicket {
			deliveries = append(deliveries, heard.ID)
		}
	}
	return deliveries
}

// noteAnswered links a post that GitHub now has to the messages that it answers.
func (r *reducer) noteAnswered(post *spec.Post) {
	it, answers := r.item(post.Item), post.Answers
	if speaksForAgent(post) {
		// A quick agent posts before its taking of the prompt is recorded.
		answers = slices.Concat(unanswered(&it.Turn), ids(slices.DeleteFunc(slices.Clone(it.Queue), func(d spec.Delivery) bool {
			return isWaiting(it, d) || d.About.Kind == spec.ObjectTicket
		})))
	}
	if len(answers) > 0 {
		r.emitSinceRules2(spec.ChangeTurn(it.Ref, spec.TurnAnswered, spec.Detail{Deliveries: answers}))
	}
}

// speaksForAgent reports a comment, a question or a new pull request of the agent's own.
func speaksForAgent(post *spec.Post) bool {
	return post.Write != nil && strings.HasPrefix(post.Actor, spec.AgentActor) && (post.Write.IsComment() || post.Write.Kind == spec.ControlLink)
}

// canInterrupt reports whether an item has an agent that may be in a turn.
func canInterrupt(it *spec.Item) bool {
	s := &it.Session
	return s.Live() && s.Confirms && s.End == "" && (s.Prompted || it.Paste != nil || s.Phase == spec.PhaseWorking)
}

func (r *reducer) interrupt(it *spec.Item) {
	if canInterrupt(it) && it.Turn.Interrupt.IsZero() {
		r.emit(spec.ChangeTurn(it.Ref, spec.TurnToInterrupt, spec.Detail{RetryAt: r.e.At.Add(interruptTimeout)}))
	} else if !it.Turn.CarryOn.IsZero() {
		r.emit(spec.ChangeTurn(it.Ref, spec.TurnInterrupted, spec.Detail{}))
	}
}

// afterPatience returns a wait for the agent, made longer while its worker is catching up.
func afterPatience(it *spec.Item, wait spec.Wait) spec.Wait {
	if it.Turn.Patience.Until.After(wait.Until) {
		return it.Turn.Patience
	}
	return wait
}

// putOffIfLate extends a wait for the agent whose timer is late, and reports whether it did.
// The daemon was away then, and the agent may have worked or finished meanwhile.
func (r *reducer) putOffIfLate(it *spec.Item, wait spec.Wait) bool {
	if r.e.At.Sub(wait.Until).Abs() <= lateTimer || wait == it.Turn.Patience {
		return false
	}
	r.emit(spec.ChangeTurn(it.Ref, spec.TurnUnseen, spec.Detail{RetryAt: r.e.At.Add(patience)}))
	return true
}

// stallWait is the time until the ticket is told that a turn shows no activity.
func stallWait(s Source, it *spec.Item) spec.Wait {
	after := policyOf(s, it).StalledAfter
	if after == 0 || !it.Active() || it.Session.Phase != spec.PhaseWorking || it.Turn.Stalled || isAsking(it) {
		return spec.Wait{}
	}
	return afterPatience(it, spec.WaitFor(laterOf(it.Session.Changed, it.Turn.Active), after))
}

func (r *reducer) tellOfStall(it *spec.Item) {
	if !r.putOffIfLate(it, stallWait(r, it)) {
		r.notice(it, spec.NoticeStalled, spec.Detail{About: conversationOf(it)})
	}
}
