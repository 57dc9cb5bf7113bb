package dispatch

import (
	"slices"
	"time"

	"loop/spec"
)

// During a repository's outage, its items that need a new checkout stay in the line for a slot and spend no
// attempt. One at a time is launched as a probe. The outage is over when a launch gets past git and GitHub.

// The wait before a probe doubles from retry.backoff, within these.
const minProbeWait, maxProbeWait = time.Second, 30 * time.Second

// outageHolding returns the outage that keeps an item from being launched, or nil. A checkout that exists needs no network.
func outageHolding(g *spec.Global, it *spec.Item) *spec.Outage {
	if len(g.Outages) == 0 || it.Session.Dir != "" && !it.Offline {
		return nil
	}
	return g.OutageOf(it.Ref.Repo())
}

// heldBy returns, in order, the items in the line that an outage holds.
func heldBy(s Source, outage *spec.Outage) []spec.Ref {
	g := s.Global()
	return slices.DeleteFunc(slices.Clone(g.SlotQueue), func(ref spec.Ref) bool {
		return ref.Repo() != outage.Repo || outageHolding(g, s.Item(ref)) == nil
	})
}

func isProbed(s Source, outage *spec.Outage) bool {
	g := s.Global()
	return slices.ContainsFunc(g.Slots, func(ref spec.Ref) bool {
		it := s.Item(ref)
		return ref.Repo() == outage.Repo && it.Session.Phase == spec.PhaseLaunching && outageHolding(g, it) != nil
	})
}

// readyForSlot returns, in order, the items in the line that would be launched if slots were
// free. The probes take turns, so that a fault of one item cannot pass for an outage for ever.
func readyForSlot(s Source) []spec.Ref {
	g := s.Global()
	if len(g.Outages) == 0 {
		return g.SlotQueue
	}
	waits := map[spec.Ref]bool{}
	for i := range g.Outages {
		outage := &g.Outages[i]
		held, probeDue := heldBy(s, outage), outage.Wait.IsZero() && !isProbed(s, outage)
		for turn, ref := range held {
			waits[ref] = !probeDue || turn != (outage.Probes-1)%len(held)
		}
	}
	return slices.DeleteFunc(slices.Clone(g.SlotQueue), func(ref spec.Ref) bool { return waits[ref] })
}

// onOutage begins or prolongs an outage, which an item's launch has met. Launches that fail together count as one probe.
func (r *reducer) onOutage(it *spec.Item) {
	detail, known := spec.Detail{Attempts: 1}, r.Global().OutageOf(it.Ref.Repo())
	if known != nil {
		detail.Attempts = known.Probes + 1
	}
	detail.RetryAt = r.e.At.Add(spec.Backoff(min(max(r.policy().Backoff, minProbeWait), maxProbeWait), maxProbeWait, detail.Attempts))
	if known != nil && !known.Wait.IsZero() {
		detail.Attempts, detail.RetryAt = known.Probes, known.Wait.Until
	}
	r.emit(spec.Track(it.Ref, spec.OutageMet, detail))
	if known == nil {
		r.touched = append(r.touched, heldBy(&r.State, r.Global().OutageOf(it.Ref.Repo()))...)
	}
}

// endOutage follows a launch that got past git and GitHub, or the last item's leaving the line.
func (r *reducer) endOutage(outage *spec.Outage, by spec.Ref) {
	if outage != nil {
		r.touched = append(r.touched, heldBy(&r.State, outage)...)
		r.emit(spec.Track(by, spec.OutageOver, spec.Detail{Repo: outage.Repo}))
	}
}

// endIdleOutages forgets the outages that hold nothing, since no probe would ever end them.
func (r *reducer) endIdleOutages() {
	for _, outage := range slices.Clone(r.Global().Outages) {
		if len(heldBy(&r.State, &outage)) == 0 && !isProbed(&r.State, &outage) {
			r.endOutage(&outage, "")
		}
	}
}

// outageLedBy returns the outage in which an item is first in line, or nil. That item keeps the outage's timers.
func outageLedBy(s Source, it *spec.Item) *spec.Outage {
	g := s.Global()
	outage := outageHolding(g, it)
	if outage == nil {
		return nil
	}
	first := slices.IndexFunc(g.SlotQueue, func(ref spec.Ref) bool { return ref.Repo() == outage.Repo && outageHolding(g, s.Item(ref)) != nil })
	if first < 0 || g.SlotQueue[first] != it.Ref {
		return nil
	}
	return outage
}

func probeWait(s Source, it *spec.Item) spec.Wait {
	if outage := outageLedBy(s, it); outage != nil {
		return outage.Wait
	}
	return spec.Wait{}
}

// outageNoticeWait is the time until one ticket is told. A slow fetch is told of by its own item.
func outageNoticeWait(s Source, it *spec.Item) spec.Wait {
	if outage := outageLedBy(s, it); outage != nil && !outage.Told && !outage.Busy {
		return spec.WaitFor(outage.Since, s.Global().PolicyOf(outage.Repo).BlockedAfter)
	}
	return spec.Wait{}
}

func (r *reducer) tellOfOutage(it *spec.Item) {
	r.notice(it, spec.NoticeOutage, spec.Detail{About: ticketObject(it.Queue[0].About.On)})
}

func (s *State) applyOutage(e *spec.Event, d *spec.Decision) {
	g := s.global()
	switch repo := d.Item.Repo(); spec.Fact(d.Reason) {
	case spec.OutageMet:
		if g.OutageOf(repo) == nil {
			g.Outages = append(g.Outages, spec.Outage{Repo: repo, Since: e.At, Busy: true})
		}
		outage := g.OutageOf(repo)
		outage.Probes, outage.Wait = d.Detail.Attempts, waitUntil(e, d.Detail.RetryAt)
		if report := e.Data.Session; report.Offline || outage.Busy {
			outage.Busy, outage.Error = report.Busy, report.Error
		}
		s.item(d.Item).Offline = true
	case spec.OutageProbeDue:
		g.OutageOf(repo).Wait = spec.Wait{}
	default:
		g.Outages = slices.DeleteFunc(g.Outages, func(o spec.Outage) bool { return o.Repo == d.Detail.Repo })
	}
}
