package deliver

import (
	"context"
	"errors"
	"slices"

	"loop/dispatch"
	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/host"
)

// maxOpenRequests bounds what an agent can put before a person at once. The rest follow as those close.
const maxOpenRequests = 8

// requestEvents reports how the agent's open requests differ from the ledger's: first those that have closed.
func (w *worker) requestEvents(it *spec.Item, seen *host.Observation) (events []spec.Event) {
	if seen.Phase == "" {
		return nil
	}
	for _, q := range it.Requests {
		// A verdict that is due may have been given before a crash. Answer finds that out.
		if q.ID != "" && !q.Handed && q.IsOpen() && !slices.ContainsFunc(seen.Requests, func(a spec.Asking) bool { return a.ID == q.ID }) {
			events = append(events, w.requestEvent(spec.RequestClosed, q.ID))
		}
	}
	for _, asking := range seen.Requests[:min(len(seen.Requests), maxOpenRequests)] {
		i := slices.IndexFunc(it.Requests, func(q spec.Request) bool { return q.ID == asking.ID })
		if i < 0 || it.Requests[i].IsOpen() && asking.TerminalOnly && !it.Requests[i].TerminalOnly {
			events = append(events, w.event(spec.RequestOpened, spec.SessionReport{Request: new(prompt.Recorded(asking, w.Redact))}))
		}
	}
	return events
}

func (w *worker) requestEvent(kind spec.Kind, id string) spec.Event {
	return w.event(kind, spec.SessionReport{Request: &spec.Asking{ID: id}})
}

// answer gives the agent a verdict that the ledger has recorded.
func (w *worker) answer(ctx context.Context, it *spec.Item) error {
	q := dispatch.VerdictDue(it)
	answer := host.Answer{Request: q.ID, Verdict: q.Verdict}
	events, err := w.Ledger.Events(ctx, q.Seq, max(q.Reply, q.Seq))
	if err != nil {
		return err
	}
	switch reply := events[len(events)-1].Text(); {
	case q.Cause != "":
		answer.Reason = prompt.PlanTaken(q.Cause == spec.Cause(spec.StepSubmitted))
	case q.Verdict == spec.VerdictDeny:
		answer.Reason = prompt.Denial(reply)
	case q.Verdict == spec.VerdictAnswer:
		answer.Answers = prompt.Answers(events[0].Data.Session.Request.Questions, reply)
	}
	w.lookDue.Store(true)
	switch err := w.Host.Answer(ctx, w.agentOf(it), answer); {
	case errors.Is(err, host.ErrRequestClosed):
		return w.report(ctx, w.requestEvent(spec.RequestClosed, q.ID))
	case err != nil: // a look shows if the agent is gone or out of reach
		_, lookErr := w.ask(ctx, it, w.Host.Look)
		return errors.Join(err, lookErr)
	}
	return w.report(ctx, w.requestEvent(spec.RequestAnswered, q.ID))
}
