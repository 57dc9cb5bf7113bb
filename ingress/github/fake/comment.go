package fake

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"loop/spec"
)

// Comment is a conversation comment or an inline one.
type Comment struct {
	ID     int64 // a draft's may change when it is submitted
	Author string

	on                          *Issue
	body                        string
	created, updated, published time.Time
	reactions                   []string

	review   *Review // set if inline
	place    Inline  // its Body is not kept up to date
	replyTo  int64
	resolved bool
}

func (is *Issue) Comment(by, body string) *Comment {
	defer is.r.s.lock()()
	return is.comment(by, body)
}

func (is *Issue) comment(by, body string) *Comment {
	c := is.addComment("comment", &Comment{Author: by, body: body})
	is.updated = c.created
	c.emit("created", by, object{})
	return c
}

func (is *Issue) addComment(kind string, c *Comment) *Comment {
	now := is.r.s.now()
	c.ID, c.on, c.created, c.updated, c.published = is.r.s.nextID(kind), is, now, now, now
	is.r.comments = append(is.r.comments, c)
	return c
}

// Comments returns the conversation, oldest first.
func (is *Issue) Comments() []*Comment {
	defer is.r.s.lock()()
	return is.r.visible(is, false)
}

// InlineComments returns the submitted inline comments, oldest first.
func (is *Issue) InlineComments() []*Comment {
	defer is.r.s.lock()()
	return slices.DeleteFunc(is.r.visible(is, true), (*Comment).isDraft)
}

// visible returns one kind of the comments that the token sees on an issue, or on all if that is nil.
func (r *Repo) visible(on *Issue, inline bool) []*Comment {
	return filter(r.comments, func(c *Comment) bool {
		return (on == nil || c.on == on) && inline == (c.review != nil) && (!c.isDraft() || c.Author == r.s.options.Login)
	})
}

func (c *Comment) isDraft() bool { return c.review != nil && c.review.state == pending }

func (c *Comment) Body() string {
	defer c.on.r.s.lock()()
	return c.body
}

// Reactions returns the comment's reactions, oldest first.
func (c *Comment) Reactions() []string {
	defer c.on.r.s.lock()()
	return slices.Clone(c.reactions)
}

// InReplyTo is the id of the first comment of its thread, or 0 if this comment is the first.
func (c *Comment) InReplyTo() int64 { return c.replyTo }

// Object identifies the comment as loop does.
func (c *Comment) Object() spec.Object {
	defer c.on.r.s.lock()()
	return c.object()
}

func (c *Comment) object() spec.Object {
	o := spec.Object{Kind: spec.ObjectComment, On: spec.NewRef(c.on.r.name, c.on.Number), ID: c.ID}
	if c.review != nil {
		o.Kind = spec.ObjectInlineComment
	}
	return o
}

func (c *Comment) URL() string {
	defer c.on.r.s.lock()()
	return c.url()
}

func (c *Comment) Edit(by, body string) {
	defer c.on.r.s.lock()()
	c.edit(by, body)
}

func (c *Comment) edit(by, body string) {
	from := c.body
	c.body, c.updated = body, c.on.r.s.now()
	c.emit("edited", by, object{"changes": object{"body": object{"from": from}}})
}

func (c *Comment) Delete(by string) {
	r := c.on.r
	defer r.s.lock()()
	r.comments = slices.DeleteFunc(r.comments, func(other *Comment) bool { return other == c })
	c.emit("deleted", by, object{})
}

// Reply answers in an inline comment's thread, which makes an empty review too.
func (c *Comment) Reply(by, body string) *Comment {
	defer c.on.r.s.lock()()
	return c.reply(by, body)
}

func (c *Comment) reply(by, body string) *Comment {
	inline := c.place
	inline.Body = body
	review := c.on.draft(by, []Inline{inline})
	answer := review.Comments[0]
	answer.replyTo = cmp.Or(c.replyTo, c.ID)
	review.submit(Commented, "")
	return answer
}

func (c *Comment) emit(action, by string, payload object) {
	payload["comment"] = c.json()
	switch {
	case c.review == nil:
		payload["issue"] = c.on.json()
	case c.isDraft():
		return
	default:
		payload["pull_request"] = c.on.pullJSON()
	}
	c.on.r.emit(string(c.object().Kind), action, by, payload)
}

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
