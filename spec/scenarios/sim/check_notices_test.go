package sim

import (
	"regexp"
	"slices"
	"strings"

	"loop/spec"
)

var (
	noticeID = regexp.MustCompile(`<!-- the-loop:notice (\S+) `)
	// linkPattern finds a link's ticket number and anchor.
	linkPattern = regexp.MustCompile(`\]\([^#)]*/(\d+)#?([^)]*)\)`)
)

// step is one decision, with its place among all of them.
type step struct {
	*spec.Decision
	event *spec.Event
	place int
}

// notice is one that was decided, and what came of it.
type notice struct {
	step
	dropped *step
	copies  []posted
}

type posted struct {
	on   *ticket
	body string
}

// checkNotices compares what GitHub has with what was decided.
func (a *audit) checkNotices() {
	var notices []*notice
	byID := map[string]*notice{}
	for _, s := range a.steps {
		if s.Kind == spec.DecideNotice {
			n := &notice{step: s}
			notices, byID[s.Detail.Post] = append(notices, n), n
		} else if n := byID[s.Detail.Post]; n != nil && spec.Is(s.Reason, spec.PostDropped) {
			n.dropped = &s
		}
	}
	for _, t := range a.people.tickets {
		for _, c := range t.Comments() {
			switch id := noticeID.FindStringSubmatch(c.Body()); {
			case id == nil, byID[id[1]] == nil && a.restored && a.backup.notices[id[1]]:
			case byID[id[1]] == nil:
				a.violate(noticed, "%s has notice %s, which was never decided", t.ref, id[1])
			default:
				a.counts["notices"]++
				byID[id[1]].copies = append(byID[id[1]].copies, posted{t, c.Body()})
			}
		}
	}
	for _, n := range notices {
		switch {
		case len(n.copies) > 1, len(n.copies) == 0 && n.dropped == nil:
			a.violate(noticed, "GitHub has %d of notice %s, %s", len(n.copies), n.Detail.Post, n.Reason)
		case n.dropped == nil:
		case spec.Is(n.Reason, spec.NoticeGaveUp), a.ceased(n):
			a.counts[droppedNotices]++
		default:
			a.violate(noticed, "notice %s, %s, was dropped by event %d while it was still so", n.Detail.Post, n.Reason, n.dropped.event.Seq)
		}
	}
	a.checkGaveUpsTold(slices.DeleteFunc(notices, func(n *notice) bool { return !spec.Is(n.Reason, spec.NoticeGaveUp) }))
}

// ceased reports whether something had made a notice untrue by the time that it was dropped.
func (a *audit) ceased(n *notice) bool {
	meanwhile := a.steps[n.place+1 : n.dropped.place]
	had := func(kinds ...spec.DecisionKind) bool {
		return slices.ContainsFunc(meanwhile, func(s step) bool { return s.Item == n.Item && slices.Contains(kinds, s.Kind) })
	}
	noted := func(fact spec.Fact) bool {
		return slices.ContainsFunc(meanwhile, func(s step) bool { return s.Kind == spec.DecideTrack && spec.Is(s.Reason, fact) })
	}
	turned := func(changes ...spec.TurnChange) bool {
		return slices.ContainsFunc(meanwhile, func(s step) bool {
			return s.Item == n.Item && s.Kind == spec.DecideTurn && slices.Contains(changes, spec.TurnChange(s.Reason))
		})
	}
	stopped := had(spec.DecideStop)
	switch spec.Notice(n.Reason) {
	case spec.NoticeWaiting:
		return stopped || !a.waitedForSlot(n.Item, n.dropped.place)
	case spec.NoticeBlockedBy:
		freed := a.people.tickets[n.Item.Number()-1].freed
		return stopped || freed > 0 && freed < n.dropped.event.Seq
	case spec.NoticeOutage:
		return stopped || noted(spec.OutageOver)
	case spec.NoticeBlocked:
		return stopped || had(spec.DecideSession, spec.DecideSpawn)
	case spec.NoticeUnconfirmed:
		return a.nextAbout(n.Detail.Deliveries[0], n.place) < n.dropped.place
	case spec.NoticeAdviceMuted:
		return stopped || had(spec.DecideCancel) || noted(spec.AdviceUnmuted)
	case spec.NoticeCIMuted:
		return noted(spec.CIUnmuted) || a.people.pull.wasClosed
	case spec.NoticeReopened:
		return had(spec.DecideStart)
	case spec.NoticeReview:
		return stopped || a.people.pull.wasClosed || a.people.builds.pushes > 0
	case spec.NoticeLeftOpen:
		return stopped
	case spec.NoticeStalled:
		return stopped || had(spec.DecideSession) || turned(spec.TurnProgressed, spec.TurnEnded)
	case spec.NoticeTurnFailed:
		return stopped || had(spec.DecideConfirm) || turned(spec.TurnEnded, spec.TurnInterrupted)
	case spec.NoticeUsageLimit:
		return stopped || noted(spec.LimitOver)
	case spec.NoticeBudget:
		return stopped || had(spec.DecideResume)
	case spec.NoticeCheckFailed:
		return stopped || had(spec.DecideStep)
	case spec.NoticeUseCommand:
		return had(spec.DecideRequest)
	}
	return false
}

// waitedForSlot reports whether one of an item's deliveries was held for a slot at some place.
func (a *audit) waitedForSlot(item spec.Ref, place int) bool {
	return slices.ContainsFunc(a.steps[:place], func(s step) bool {
		return s.Item == item && s.Kind == spec.DecideHold && spec.Is(s.Reason, spec.HoldNoSlot) &&
			slices.ContainsFunc(s.Detail.Deliveries, func(id int64) bool { return a.nextAbout(id, s.place) > place })
	})
}

// nextAbout returns the place of the next decision that moves a delivery on, or the end.
func (a *audit) nextAbout(id int64, after int) int {
	for _, s := range a.steps[after+1:] {
		if movesDeliveries(s.Kind) && slices.Contains(s.Detail.Deliveries, id) {
			return s.place
		}
	}
	return len(a.steps)
}

// checkGaveUpsTold follows each gaveUp to a link on GitHub. All that can follow one is a retry or a cancellation, whose reason checkSettled judges.
func (a *audit) checkGaveUpsTold(notices []*notice) {
	for _, s := range a.steps {
		if s.Kind != spec.DecideGaveUp {
			continue
		}
		id := s.Detail.Deliveries[0]
		over := a.nextAbout(id, s.place)
		own := slices.DeleteFunc(slices.Clone(notices), func(n *notice) bool {
			return n.place < s.place || n.place > over || !slices.Contains(n.Detail.Deliveries, id)
		})
		switch {
		case len(own) > 1, len(own) == 0 && over == len(a.steps):
			a.violate(gaveUpTold, "delivery %d, given up by event %d, has %d notices", id, s.event.Seq, len(own))
		case len(own) == 1 && own[0].dropped != nil && own[0].dropped.place < over:
			a.violate(gaveUpTold, "the notice of delivery %d was dropped by event %d", id, own[0].dropped.event.Seq)
		}
	}
	for _, n := range notices {
		if len(n.copies) == 0 {
			continue
		}
		var want, got []string
		for _, id := range n.Detail.Deliveries {
			d := a.byID[id]
			if d.gaveUps == 0 {
				a.violate(gaveUpTold, "notice %s is about delivery %d, which was not given up", n.Detail.Post, id)
			}
			want = append(want, a.linkTo(d))
		}
		on := n.copies[0].on.ref
		for _, link := range linkPattern.FindAllStringSubmatch(n.copies[0].body, -1) {
			got = append(got, repoName+"#"+link[1]+" "+link[2])
		}
		if !slices.Equal(got, want) || slices.ContainsFunc(got, func(link string) bool { return !strings.HasPrefix(link, string(on)+" ") }) {
			a.violate(gaveUpTold, "notice %s on %s links %q, not %q", n.Detail.Post, on, got, want)
		}
		if len(got) > 1 {
			a.counts[sharedNotices]++
		}
	}
}

// linkTo returns the ticket and the anchor of what a delivery is about.
func (a *audit) linkTo(d *delivery) string {
	switch {
	case d.remark != nil:
		return string(d.remark.on.ref) + " " + d.remark.anchor
	case d.event.Kind == spec.TimerDue, d.event.Kind == spec.CheckFinished, d.bare: // loop's own message is about the ticket that was last written on
		return string(d.about.On) + " "
	case d.event.Check() != nil:
		return string(a.people.pull.ref) + " "
	}
	return string(d.event.Item) + " "
}
