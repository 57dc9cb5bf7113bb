package fake

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxBody is the length in characters past which GitHub refuses a body.
const maxBody = 65536

// form is every field that a write here takes.
type form struct {
	Title, Body, Head, Base, Content string
	Draft                            bool
	InReplyTo                        int64 `json:"in_reply_to"`
}

func (c call) form(needsBody bool) (form, *answer) {
	var f form
	switch {
	case c.Body == nil || json.NewDecoder(c.Body).Decode(&f) != nil:
		return f, refuse(http.StatusBadRequest, "Problems parsing JSON")
	case needsBody && strings.TrimSpace(f.Body) == "":
		return f, invalid("body", "Body cannot be blank")
	case utf8.RuneCountInString(f.Body) > maxBody:
		return f, invalid("body", "Body is too long (maximum is 65536 characters)")
	}
	return f, nil
}

func createComment(c call, is *Issue) *answer {
	f, refusal := c.form(true)
	if refusal != nil {
		return refusal
	}
	return reply(http.StatusCreated, is.comment(c.s.options.Login, f.Body).json())
}

func createReply(c call, is *Issue) *answer {
	f, refusal := c.form(true)
	if refusal != nil {
		return refusal
	}
	login, thread := c.s.options.Login, c.visible(is, true)
	i := slices.IndexFunc(thread, func(first *Comment) bool { return first.ID == cmp.Or(c.id(), f.InReplyTo) })
	switch {
	case i < 0:
		return notFound()
	case c.id() != 0 && thread[i].replyTo != 0:
		return invalid("in_reply_to", "Replies to replies are not supported")
	case slices.ContainsFunc(is.reviews, func(v *Review) bool { return v.state == pending && v.author == login }):
		return invalid("user_id", "user_id can only have one pending review per pull request")
	}
	return reply(http.StatusCreated, thread[i].reply(login, f.Body).json())
}

func createPull(c call) *answer {
	f, refusal := c.form(false)
	if refusal != nil {
		return refusal
	}
	p := Pull{Branch: f.Head[strings.Index(f.Head, ":")+1:], Base: f.Base, Draft: f.Draft}
	if f.Title == "" || p.Branch == "" || p.Base == "" {
		return invalid("title", "title, head and base are required")
	}
	if resolve := c.s.options.Head; resolve != nil {
		if p.Head = resolve(c.name, p.Branch); p.Head == "" {
			return reply(http.StatusUnprocessableEntity, object{
				"message": "Validation Failed",
				"errors":  []object{{"resource": "PullRequest", "field": "head", "code": "invalid"}},
			})
		}
	}
	for _, is := range c.issues {
		if is.pull != nil && is.closed.IsZero() && !is.pull.Fork && is.pull.Branch == p.Branch && is.pull.Base == p.Base {
			return invalid("", "A pull request already exists for "+is.headOwner()+":"+p.Branch+".")
		}
	}
	return reply(http.StatusCreated, c.open(c.s.options.Login, f.Title, f.Body, &p).fullPullJSON())
}

func editPull(c call, is *Issue) *answer {
	f, refusal := c.form(false)
	if refusal != nil {
		return refusal
	}
	if resolve := c.s.options.Head; f.Base != "" && resolve != nil && resolve(c.name, f.Base) == "" {
		return invalid("base", "Proposed base branch '"+f.Base+"' was not found")
	}
	is.pull.Base = cmp.Or(f.Base, is.pull.Base)
	is.edit(c.s.options.Login, cmp.Or(f.Title, is.title), cmp.Or(f.Body, is.body))
	return reply(http.StatusOK, is.fullPullJSON())
}

func reactOnComment(c call, comment *Comment) *answer { return react(c, &comment.reactions) }

func react(c call, reactions *[]string) *answer {
	f, refusal := c.form(false)
	if refusal != nil {
		return refusal
	}
	if !slices.Contains([]string{"+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"}, f.Content) {
		return invalid("content", "content is not included in the list")
	}
	status := http.StatusOK
	if !slices.Contains(*reactions, f.Content) {
		status, *reactions = http.StatusCreated, append(*reactions, f.Content)
	}
	return reply(status, object{"id": c.s.nextID("reaction"), "content": f.Content, "user": userJSON(c.s.options.Login)})
}
