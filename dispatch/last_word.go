package dispatch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"loop/spec"
)

// An agent's last word is the message with which it ends a turn. Nobody reads its terminal, so loop posts that for it.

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
		onlyAboutMerge := it.Condition.PullState == spec.PullIsMerged && len(detail.Deliveries) == 0
		if !onlyAboutMerge && it.Spent.Over == "" { // those have notices of their own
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
