package sim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"loop/spec"
	"loop/spec/host"
)

const (
	minOutage, maxOutage = 20 * time.Second, 4 * time.Minute
	// earlyOutage scales the odds at the start, when no item has a checkout yet.
	earlyOutage = 60
	// The manual's bounds for the wait before a probe.
	minProbeWait, maxProbeWait = time.Second, 30 * time.Second
)

// outage is a fault that lasts.
type outage struct {
	fault
	until  time.Time
	status int           // of GitHub's answers; with 0 there are none
	stale  time.Duration // how long loop has left a slot free for it since it ended
}

// of returns what is out at a time, or nothing.
func (o outage) of(now time.Time) fault {
	if now.Before(o.until) {
		return o.fault
	}
	return ""
}

func (w *world) mayBeginOutage(scale float64) {
	if w.outage.of(w.now) != "" {
		return
	}
	if f := w.strikes(scale, gitOutage, githubOutage, fetchStalls); f != "" {
		lasts := minOutage + time.Duration(w.rand.Int64N(int64(maxOutage-minOutage)))
		w.outage = outage{fault: f, until: w.now.Add(lasts), status: pick(w, 0, http.StatusServiceUnavailable, http.StatusUnauthorized)}
		w.logf("it lasts %s", lasts.Round(time.Second))
	}
}

// reachGit is the part of making a checkout that needs the network.
func (w *world) reachGit(item spec.Ref) error {
	switch f := w.outage.of(w.now); {
	case f == "" || w.checkouts[item]:
		return nil
	case f == fetchStalls:
		w.pass(3 * time.Second)
		return host.ErrBusy
	}
	return fmt.Errorf("connection refused (%w)", host.ErrOffline)
}

// outlast runs, without other faults, until the outage is over.
func (w *world) outlast() {
	for w.outage.of(w.now) != "" {
		if !w.round((*program).move) {
			w.pass(2 * idleWait)
		}
	}
}

// checkRecovery is called after each idle wait, once git and GitHub are back.
func (w *world) checkRecovery() {
	if g := w.daemon.engine.Global(); len(g.Outages) == 0 || len(g.Slots) >= w.cfg.Agent.MaxSessions {
		w.outage.stale = 0
	} else if w.outage.stale += idleWait; w.outage.stale == maxProbeWait+2*idleWait {
		w.violate(outageEnds, "a slot has been free for %s, and the items still wait", w.outage.stale)
	}
}

// checkOutages follows each outage from the launch that met it. It knows such a launch by the Host's own error.
func (a *audit) checkOutages() {
	failedWith := func(e *spec.Event, err error) bool {
		return e.Kind == spec.SessionFailed && strings.Contains(e.Data.Session.Error, err.Error())
	}
	var known struct {
		since, offline, waitFrom time.Time
		told, owed               bool
	}
	none := known
	hasCheckout, wasOffline, launching := map[spec.Ref]bool{}, map[spec.Ref]bool{}, map[spec.Ref]bool{}
	for _, s := range a.steps {
		e, isFact := s.event, func(fact spec.Fact) bool { return s.Kind == spec.DecideTrack && spec.Is(s.Reason, fact) }
		switch {
		case s.Kind == spec.DecideRetry, s.Kind == spec.DecideGaveUp:
			if failedWith(e, host.ErrOffline) || failedWith(e, host.ErrBusy) {
				a.violate(outageIsFree, "event %d led to %s:%s", e.Seq, s.Kind, s.Reason)
			}
			if s.Kind == spec.DecideRetry { // it got past the network
				wasOffline[s.Item] = false
			}
		case isFact(spec.OutageMet):
			if wasOffline[s.Item] = true; known.since.IsZero() {
				known.since = e.At
			}
			if known.waitFrom.IsZero() {
				known.waitFrom = e.At
			}
			if known.offline.IsZero() && failedWith(e, host.ErrOffline) {
				known.offline = e.At
			}
		case isFact(spec.OutageOver):
			known = none
		case isFact(spec.Removed):
			hasCheckout[s.Item] = false
		case isFact(spec.OutageProbeDue) && e.Kind != spec.TimerDue: // a person has asked for it
			known.waitFrom = time.Time{}
		case isFact(spec.OutageProbeDue) && !known.offline.IsZero() && e.At.Sub(known.offline) >= a.cfg.Agent.BlockedAfter.Duration && !known.owed:
			known.owed = true
			a.counts[longOutages]++
			if !known.told && !slices.ContainsFunc(a.entries[e.Seq-1].Decisions, tellsOfOutage) {
				a.violate(outageTold, "it is %s old at event %d", e.At.Sub(known.offline), e.Seq)
			}
		case tellsOfOutage(*s.Decision):
			known.told = true
		case s.Kind == spec.DecideSession:
			restarts := spec.Is(s.Reason, spec.PhaseEnded) && slices.ContainsFunc(a.entries[e.Seq-1].Decisions, func(d spec.Decision) bool {
				return d.Kind == spec.DecideSpawn && d.Item == s.Item
			})
			if !restarts {
				delete(launching, s.Item)
			}
			if e.Kind == spec.SessionStarted || spec.Is(s.Reason, spec.AgentAdopted) {
				hasCheckout[s.Item], wasOffline[s.Item] = true, false
			}
		case s.Kind == spec.DecideSpawn && (!hasCheckout[s.Item] || wasOffline[s.Item]) && !launching[s.Item]:
			if !known.since.IsZero() && e.Kind != spec.ControlRestart { // the operator's restart waits for nothing
				if a.counts[probes]++; len(launching) > 0 || e.At.Sub(known.waitFrom) < minProbeWait {
					a.violate(oneProbe, "event %d launches %s at once, or beside %d others", e.Seq, s.Item, len(launching))
				}
			}
			launching[s.Item], known.waitFrom = true, time.Time{}
		}
	}
}

func tellsOfOutage(d spec.Decision) bool {
	return d.Kind == spec.DecideNotice && spec.Is(d.Reason, spec.NoticeOutage)
}
