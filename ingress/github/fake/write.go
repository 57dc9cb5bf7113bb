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

// withForm reads the request's body into c.form, or refuses it.
func withForm(handle func(call) *answer) func(call) *answer {
	return func(c call) *answer {
		switch {
		case c.Body == nil || json.NewDecoder(c.Body).Decode(&c.form) != nil:
			return refuse(http.StatusBadRequest, "Problems parsing JSON")
		case strings.HasSuffix(c.URL.Path, "/comments") && strings.TrimSpace(c.form.Body) == "":
			return invalid("body", "Body cannot be blank")
		case utf8.RuneCountInString(c.form.Body) > maxBody:
			return invalid("body", "Body is too long (maximum is 65536 characters)")
		}
		return handle(c)
	}
}

func createComment(c call, is *Issue) *answer {
	return reply(http.StatusCreated, is.comment(c.s.options.Login, c.form.Body).json())
}

func editComment(c call, comment *Comment) *answer {
	comment.edit(c.s.options.Login, c.form.Body)
	return reply(http.StatusOK, comment.json())
}

func createReply(c call, is *Issue) *answer {
	login, thread := c.s.options.Login, c.visible(is, true)
	i := slices.IndexFunc(thread, func(first *Comment) bool { return first.ID == c.form.InReplyTo })
	switch {
	case i < 0:
		return notFound()
	case slices.ContainsFunc(is.reviews, func(v *Review) bool { return v.state == pending && v.author == login }):
		return invalid("user_id", "user_id can only have one pending review per pull request")
	}
	return reply(http.StatusCreated, thread[i].reply(login, c.form.Body).json())
}

func createPull(c call) *answer {
	f := c.form
	p := Pull{Branch: f.Head[strings.Index(f.Head, ":")+1:], Base: f.Base, Draft: f.Draft}
	if f.Title == "" || p.Branch == "" || p.Base == "" {
		return invalid("title", "title, head and base are required")
	}
	if resolve := c.s.options.Head; resolve != nil {
		p.Head = resolve(c.name, p.Branch)
		if p.Head == "" {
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
	f := c.form
	if resolve := c.s.options.Head; f.Base != "" && resolve != nil && resolve(c.name, f.Base) == "" {
		return invalid("base", "Proposed base branch '"+f.Base+"' was not found")
	}
	is.pull.Base = cmp.Or(f.Base, is.pull.Base)
	is.edit(c.s.options.Login, cmp.Or(f.Title, is.title), cmp.Or(f.Body, is.body))
	return reply(http.StatusOK, is.fullPullJSON())
}

func reactOnComment(c call, comment *Comment) *answer { return react(c, &comment.reactions) }

func react(c call, reactions *[]string) *answer {
	content := c.form.Content
	if !slices.Contains([]string{"+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"}, content) {
		return invalid("content", "content is not included in the list")
	}
	status := http.StatusOK
	if !slices.Contains(*reactions, content) {
		status, *reactions = http.StatusCreated, append(*reactions, content)
	}
	return reply(status, object{"id": c.s.nextID("reaction"), "content": content, "user": userJSON(c.s.options.Login)})
}
