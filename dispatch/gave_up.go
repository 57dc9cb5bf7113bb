package dispatch

import (
	"slices"
	"time"

	"loop/spec"
)

// Each delivery that is given up has a record of its own, and those of one ticket share a notice.
// The parts of a review come as events of their own, so their notice waits for the rest.

const (
	// maxListed keeps a notice within GitHub's limit for a comment, however long the repository's name is.
	maxListed = 250
	// minUntoldWait is for a review whose parts are given up as they come, if prompt.reviewWait is less.
	minUntoldWait = time.Second
)

func (r *reducer) giveUp(it *spec.Item, d spec.Delivery, cause spec.FailureCause, attempts int) {
	r.emit(spec.GiveUp(it.Ref, cause, spec.Detail{Deliveries: []int64{d.ID}, Attempts: attempts}))
	if r.underRules1() {
		r.notice(it, spec.NoticeGaveUp, spec.Detail{Deliveries: []int64{d.ID}, About: d.About, Attempts: attempts, Cause: cause.Cause()})
	}
	r.react(it, spec.Confused, d.About)
	r.clearDeaths(it)
}

func untold(it *spec.Item) []spec.Delivery {
	if !slices.ContainsFunc(it.GaveUp, isUntold) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(it.GaveUp), func(d spec.Delivery) bool { return !isUntold(d) })
}

func isUntold(d spec.Delivery) bool { return d.Untold != "" }

func isReviewPart(d spec.Delivery) bool {
	return d.About.Kind == spec.ObjectReview || d.About.Kind == spec.ObjectInlineComment
}

// untoldWait is the longest that the notice waits for the rest of a review. It is zero if no more is expected.
func untoldWait(s Source, it *spec.Item) spec.Wait {
	given := untold(it)
	if !it.Active() || len(given) >= maxListed || !slices.ContainsFunc(given, isReviewPart) {
		return spec.Wait{}
	}
	switch {
	case slices.ContainsFunc(it.Queue, func(d spec.Delivery) bool { return isReviewPart(d) && d.Attempts > 0 && notPasted(d) }):
		return spec.WaitFor(given[0].GaveUpAt, maxBackoff)
	case given[0].Attempts <= 1: // there was no backoff in which the rest could have come
		return spec.WaitFor(given[len(given)-1].GaveUpAt, max(policyOf(s, it).Gather, minUntoldWait))
	}
	return spec.Wait{}
}

// tellGaveUp posts one notice for each ticket and cause.
func (r *reducer) tellGaveUp(it *spec.Item) {
	for given := untold(it); len(given) > 0; given = untold(it) {
		first := given[0]
		given = slices.DeleteFunc(given, func(d spec.Delivery) bool { return d.About.On != first.About.On || d.Untold != first.Untold })
		given = given[:min(len(given), maxListed)]
		detail := spec.Detail{Deliveries: ids(given), About: first.About, Attempts: first.Attempts, Cause: first.Untold.Cause()}
		for _, d := range given[1:] {
			detail.Others = append(detail.Others, d.About)
		}
		r.notice(it, spec.NoticeGaveUp, detail)
	}
}
