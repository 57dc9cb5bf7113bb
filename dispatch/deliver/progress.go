package deliver

import (
	"slices"
	"time"

	"loop/dispatch"
	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/host"
)

// maxUsage bounds the totals in one report, and maxName the names in them.
const maxUsage, maxName = 100, 200

func isTurnEnd(s host.Signal) bool {
	return s.Name == host.SignalStopped || s.Name == host.SignalFailed
}

// signalEvent reports one of the agent's signals. Its text is masked before it enters the ledger.
func (w *worker) signalEvent(signal host.Signal, seen *host.Observation) spec.Event {
	report := spec.SessionReport{
		Signal: signal.Name, At: signal.At.UTC().Truncate(time.Millisecond), Failure: signal.Fault,
		Process: spec.Process{Conversation: seen.Conversation, Transcript: seen.Transcript},
	}
	report.Message, _ = prompt.Bounded(w.Redact(signal.Message), spec.MaxRelayed)
	e := w.event(spec.AgentSignalled, report)
	e.Key = "signal:" + w.launchID.Nonce + ":" + signal.ID // a restart reads them all again
	return e
}

// progressEvents reports the agent's tokens and activity, if that is due. If it is news and not yet due, the worker comes back.
func (w *worker) progressEvents(it *spec.Item, seen *host.Observation) []spec.Event {
	if seen.Phase == "" && !seen.Gone {
		return nil
	}
	report := spec.SessionReport{At: seen.Active.UTC().Truncate(time.Millisecond)}
	for _, total := range seen.Usage[max(0, len(seen.Usage)-maxUsage):] {
		total.Model, _ = prompt.Bounded(w.Redact(total.Model), maxName)
		report.Usage = append(report.Usage, total)
	}
	if report.At.After(w.Now()) {
		report.At = time.Time{}
	}
	isNews, gap := dispatch.ProgressWait(w.Ledger.Global(), it, report.Usage, report.At)
	turnIsOver := seen.Gone || seen.Phase != spec.PhaseWorking && it.Session.Phase == spec.PhaseWorking || slices.ContainsFunc(seen.Signals, isTurnEnd)
	w.progressDue = spec.Wait{}
	if wait := spec.WaitFor(w.progressAt, gap); isNews && !turnIsOver && wait.Left(w.Now()) > 0 {
		w.progressDue = wait
	} else if isNews {
		w.progressAt = w.Now()
		return []spec.Event{w.event(spec.AgentProgressed, report)}
	}
	return nil
}
