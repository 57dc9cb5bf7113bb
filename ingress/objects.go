package ingress

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
)

// Ticket reads one REST issue or pull request; IsPull says which. What cannot be read is left zero.
func Ticket(raw []byte) spec.Ticket {
	root, err := parse(raw)
	if err != nil {
		return spec.Ticket{}
	}
	ticket, _ := readTicket(root, repository{})
	return *ticket
}

// times are an object's own. ended is when it was submitted, closed or completed.
type times struct{ created, updated, ended time.Time }

func (t *times) read(key string, value gjson.Result) {
	switch key {
	case "created_at", "started_at":
		t.created = timestamp(value)
	case "updated_at":
		t.updated = timestamp(value)
	case "submitted_at", "closed_at", "completed_at":
		t.ended = timestamp(value)
	}
}

type repository struct {
	id   int64
	name string // lower case; empty unless valid
}

// maxRepoName is GitHub's 39 characters for an owner and 100 for a name, with room to spare.
const maxRepoName = 200

func readRepository(object gjson.Result) repository {
	repo := repository{id: positive(member(object, "id"))}
	if name := text(member(object, "full_name")); len(name) <= maxRepoName && spec.ValidRepo(name) {
		repo.name = strings.ToLower(name)
	}
	return repo
}

func (r repository) is(other repository) bool {
	if r.id != 0 && other.id != 0 {
		return r.id == other.id
	}
	return r.name != "" && r.name == other.name
}

func login(user gjson.Result) string { return text(member(user, "login")) }

// readTicket reads an issue or a pull request. repo is the base of one that names none.
func readTicket(object gjson.Result, repo repository) (*spec.Ticket, times) {
	var at times
	if !object.IsObject() {
		return nil, at
	}
	t := new(spec.Ticket)
	var head, base repository
	var mergedAt gjson.Result
	for key, value := range members(object) {
		switch key {
		case "number":
			t.Number = small(value)
		case "title":
			t.Title = text(value)
		case "body":
			t.Body = text(value)
		case "state":
			t.State = text(value)
		case "html_url":
			t.URL = text(value)
		case "user":
			t.Author = login(value)
		case "draft":
			t.Draft = flag(value)
		case "merged":
			t.Merged = flag(value)
		case "merged_at":
			mergedAt = value
		case "pull_request":
			if value.IsObject() {
				t.IsPull, mergedAt = true, member(value, "merged_at")
			}
		case "head":
			t.IsPull = t.IsPull || value.IsObject()
			t.Head, t.Branch = text(member(value, "sha")), text(member(value, "ref"))
			head = readRepository(member(value, "repo"))
		case "base":
			t.Base, base = text(member(value, "ref")), readRepository(member(value, "repo"))
		default:
			at.read(key, value)
		}
	}
	if t.Merged == nil && mergedAt.Exists() { // REST lists have only the time
		t.Merged = new(mergedAt.Type == gjson.String)
	}
	t.Created, t.Updated = at.created, at.updated
	t.Fork = t.IsPull && !head.is(cmp.Or(base, repo))
	if t.Fork {
		t.HeadRepo = head.name
	}
	return t, at
}

// readComment reads a conversation comment, an inline comment or a review.
func (t *translation) readComment(object gjson.Result) (*spec.Comment, times) {
	var at times
	if !object.IsObject() {
		return nil, at
	}
	t.conversation = true
	c := new(spec.Comment)
	var originalLine int
	for key, value := range members(object) {
		switch key {
		case "id":
			c.ID = positive(value)
		case "user":
			c.Author = login(value)
		case "body":
			c.Body = text(value)
			t.longBody = t.longBody || len(value.Str) > MaxText
		case "html_url":
			c.URL = text(value)
		case "state":
			c.State = strings.ToLower(text(value))
		case "path":
			c.Path = text(value)
		case "line":
			c.Line = small(value)
		case "original_line":
			originalLine = small(value)
		case "pull_request_review_id":
			c.ReviewID = positive(value)
		default:
			at.read(key, value)
		}
	}
	c.Line = cmp.Or(c.Line, originalLine)
	return c, at
}

// readCheck reads a check run, a check suite or a workflow run.
func readCheck(object gjson.Result) (*spec.Check, times) {
	var at times
	if !object.IsObject() {
		return nil, at
	}
	c := new(spec.Check)
	for key, value := range members(object) {
		switch key {
		case "id":
			c.ID = positive(value)
		case "check_suite":
			c.Suite, c.Branch = positive(member(value, "id")), text(member(value, "head_branch"))
		case "check_suite_id":
			c.Suite = positive(value)
		case "run_attempt":
			c.Attempt = small(value)
		case "head_sha":
			c.Head = text(value)
		case "head_branch":
			c.Branch = text(value)
		case "name":
			c.Name = text(value)
		case "status":
			c.Status = text(value)
		case "conclusion":
			c.Conclusion = text(value)
		case "html_url":
			c.URL = text(value)
		case "output":
			c.Title, c.Summary = text(member(value, "title")), text(member(value, "summary"))
		default:
			at.read(key, value)
		}
	}
	return c, at
}

// readStatusField reads one field of a commit status, which has no container of its own.
func readStatusField(c *spec.Check, key string, value gjson.Result) {
	switch key {
	case "sha":
		c.Head = text(value)
	case "context":
		c.Name = text(value)
	case "state":
		c.Conclusion = text(value)
	case "description":
		c.Summary = text(value)
	case "target_url":
		c.URL = text(value)
	}
}
