package fake

import (
	"strings"
	"time"
)

// The states of a review, as REST spells them.
const (
	Approved         = "APPROVED"
	ChangesRequested = "CHANGES_REQUESTED"
	Commented        = "COMMENTED"
	pending          = "PENDING"
)

type Review struct {
	ID       int64
	Comments []*Comment

	on                        *Issue
	author, state, body, head string
	submitted                 time.Time
}

// Inline is a comment on lines of the diff, or on a whole file if Line is 0.
type Inline struct {
	Path string
	Line int
	Body string

	StartLine int    // the first line, if there are several
	Side      string // LEFT for a deleted line; RIGHT if empty
	StartSide string // Side if empty
	Hunk      string
}

// Review submits a review at once.
func (is *Issue) Review(by, state, body string, comments ...Inline) *Review {
	defer is.r.s.lock()()
	review := is.draft(by, comments)
	review.submit(state, body)
	return review
}

// Draft starts a pending review, which only its author sees.
func (is *Issue) Draft(by string, comments ...Inline) *Review {
	defer is.r.s.lock()()
	return is.draft(by, comments)
}

func (is *Issue) draft(by string, comments []Inline) *Review {
	review := &Review{ID: is.r.s.nextID("review"), on: is, author: by, state: pending, head: is.pull.Head}
	for _, c := range comments {
		review.Comments = append(review.Comments, is.addComment("inline", &Comment{Author: by, body: c.Body, review: review, place: c}))
	}
	is.reviews = append(is.reviews, review)
	return review
}

// Submit publishes a pending review.
func (v *Review) Submit(state, body string) {
	defer v.on.r.s.lock()()
	v.submit(state, body)
}

func (v *Review) submit(state, body string) {
	s := v.on.r.s
	quirks := s.options.Quirks
	v.state, v.body, v.submitted = strings.ToUpper(state), body, s.now()
	if !quirks.ReviewLeavesPull {
		v.on.updated = v.submitted
	}
	v.emit("submitted")
	if quirks.EditedOnSubmit {
		v.emit("edited")
	}
	for _, c := range v.Comments {
		c.published = v.submitted
		if !quirks.DraftKeepsTime {
			c.updated = v.submitted
		}
		if quirks.DraftGetsNewID {
			c.ID = s.nextID("inline")
		}
		c.emit("created", v.author, object{})
	}
}

func (v *Review) emit(action string) {
	review := v.json()
	review["state"], review["body"] = strings.ToLower(v.state), orNull(v.body)
	v.on.r.emit("pull_request_review", action, v.author, object{"review": review, "pull_request": v.on.pullJSON()})
}
