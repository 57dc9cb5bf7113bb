package dispatch

import (
	"time"

	"loop/spec"
)

// This file tells a ticket when its pull request waits for a person: for a review, or to close the issue after a merge.

const (
	// announceAfter lets the next job of a workflow start before the pull request is called green.
	announceAfter = 3 * time.Second
	// closeAfterMerge is the time for GitHub to close an issue whose pull request was merged, and for a quick look to see that.
	closeAfterMerge = 8 * time.Second
)

// announceWait is the time until a ticket is told, with a mention, that its pull request is now a person's to move on.
func announceWait(s Source, it *spec.Item) spec.Wait {
	c := &it.Condition
	isNews := (c.Situation == spec.SituationReview || c.Situation == spec.SituationLeftOpen) && it.Announced != announcementOf(c)
	if p := policyOf(s, it); !isNews || !p.Status && !p.Notify {
		return spec.Wait{}
	}
	if c.Situation == spec.SituationLeftOpen {
		return spec.WaitFor(c.Since, closeAfterMerge)
	}
	return spec.WaitFor(c.Since, announceAfter)
}

func announcementOf(c *spec.Condition) spec.Announced {
	return spec.Announced{Situation: c.Situation, Head: c.Head}
}

func (r *reducer) announce(it *spec.Item) {
	c := it.Condition
	which, detail := spec.NoticeReview, spec.Detail{About: ticketObject(c.Pull), Cause: spec.Cause(c.CI)}
	if c.Situation == spec.SituationLeftOpen {
		which, detail = spec.NoticeLeftOpen, spec.Detail{About: ticketObject(it.Ref), Others: []spec.Object{ticketObject(c.Pull)}}
	}
	r.emit(spec.Track(it.Ref, spec.PullAnnounced, spec.Detail{}))
	if policyOf(r, it).Status {
		r.notice(it, which, detail)
	} else {
		r.alert(it, spec.Cause(which), detail.About)
	}
}
