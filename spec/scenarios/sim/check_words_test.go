package sim

import (
	"regexp"
	"slices"

	"loop/spec"
)

// checkCommands looks at what came of advice, and of the comments that ask only for a reply.
func (a *audit) checkCommands() {
	commanding := []spec.DecisionKind{spec.DecideStart, spec.DecideStop, spec.DecidePause, spec.DecideResume}
	replies := map[*remark]int{}
	for _, entry := range a.entries {
		r := a.byTag[tagIn(&entry.Event)]
		if r == nil {
			continue
		}
		for _, d := range entry.Decisions {
			isReply := d.Kind == spec.DecideNotice &&
				(spec.Is(d.Reason, spec.NoticeHelp) || spec.Is(d.Reason, spec.NoticeStatus) || spec.Is(d.Reason, spec.NoticeRefused))
			if isReply {
				replies[r]++
			}
			if r.advice && (isReply || slices.Contains(commanding, d.Kind)) {
				a.violate(adviceIsText, "%s led to %s:%s", r.tag, d.Kind, d.Reason)
			}
			if r.asks && slices.Contains(commanding, d.Kind) {
				a.violate(answered, "%s led to %s:%s", r.tag, d.Kind, d.Reason)
			}
		}
	}
	for _, r := range a.people.remarks {
		if n := replies[r]; r.asks && r.steers && n != 1 || !r.steers && n > 0 {
			a.violate(answered, "%s got %d replies", r.tag, n)
		} else if r.asks {
			a.counts[repliesGiven] += n
		}
	}
}

var editPattern = regexp.MustCompile(`edit-\d+`)

// checkEdits follows each new description that an agent heard back to who wrote it.
func (a *audit) checkEdits() {
	heardAs, last := map[string]int64{}, map[spec.Ref]string{}
	for _, h := range a.heard {
		tag := editPattern.FindString(h.text)
		if tag == "" || h.former {
			continue
		}
		a.counts[editsHeard]++
		if tag != last[h.by.item] { // two edits of one second can come in either order, and the newer is then told again
			delete(heardAs, tag)
		}
		last[h.by.item] = tag
		if by := a.people.editors[tag]; by == outsider || heardAs[tag] != 0 && heardAs[tag] != h.id {
			a.violate(edits, "%s by %s was heard as delivery %d, and before that as %d", tag, by, h.id, heardAs[tag])
		}
		heardAs[tag] = h.id
	}
}

// checkLaunch is called as an agent starts.
func (w *world) checkLaunch(item spec.Ref) {
	if t := w.people.tickets[item.Number()-1]; t.blocker != nil && !t.overridden && !t.unread {
		w.violate(waits, "the agent of %s was started", item)
	}
}
