package fake

import (
	"cmp"
	"slices"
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
