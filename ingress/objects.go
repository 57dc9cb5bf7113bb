package ingress

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
)

// Ticket reads one REST issue or pull request; IsPull says which. A field that cannot be read is left zero.
func Ticket(raw []byte) spec.Ticket {
	root, err := parse(raw)
	if err != nil {
		return spec.Ticket{}
	}
	ticket, _ := readTicket(root, repository{})
	return *ticket
}

// times holds the timestamps of one GitHub object. ended is when it was submitted, closed or completed.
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
	repo := repository{id: positiveInt(member(object, "id"))}
	if name := copyText(member(object, "full_name")); len(name) <= maxRepoName && spec.ValidRepo(name) {
		repo.name = strings.ToLower(name)
	}
	return repo
}

func (r repository) sameAs(other repository) bool {
	if r.id != 0 && other.id != 0 {
		return r.id == other.id
	}
	return r.name != "" && r.name == other.name
}

func login(user gjson.Result) string { return copyText(member(user, "login")) }

// readTicket reads an issue or a pull request. If a pull request names no base repository, repo stands in.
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
			t.Number = smallInt(value)
		case "title":
			t.Title = copyText(value)
		case "body":
			t.Body = copyText(value)
		case "state":
			t.State = copyText(value)
		case "html_url":
			t.URL = copyText(value)
		case "user":
			t.Author = login(value)
		case "draft":
			t.Draft = optionalBool(value)
		case "merged":
			t.Merged = optionalBool(value)
		case "merged_at":
			mergedAt = value
		case "pull_request":
			if value.IsObject() {
				t.IsPull, mergedAt = true, member(value, "merged_at")
			}
		case "head":
			t.IsPull = t.IsPull || value.IsObject()
			t.Head, t.Branch = copyText(member(value, "sha")), copyText(member(value, "ref"))
			head = readRepository(member(value, "repo"))
		case "base":
			t.Base, base = copyText(member(value, "ref")), readRepository(member(value, "repo"))
		default:
			at.read(key, value)
		}
	}
	if t.Merged == nil && mergedAt.Exists() { // REST lists give merged_at, but not merged
		t.Merged = new(mergedAt.Type == gjson.String)
	}
	t.Created, t.Updated = at.created, at.updated
	t.Fork = t.IsPull && !head.sameAs(cmp.Or(base, repo))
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
	t.hasConversation = true
	c := new(spec.Comment)
	var originalLine int
	for key, value := range members(object) {
		switch key {
		case "id":
			c.ID = positiveInt(value)
		case "user":
			c.Author = login(value)
		case "body":
			c.Body = copyText(value)
			t.bodyTooLong = t.bodyTooLong || len(value.Str) > MaxText
		case "html_url":
			c.URL = copyText(value)
		case "state":
			c.State = strings.ToLower(copyText(value))
		case "path":
			c.Path = copyText(value)
		case "line":
			c.Line = smallInt(value)
		case "original_line":
			originalLine = smallInt(value)
		case "pull_request_review_id":
			c.ReviewID = positiveInt(value)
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
			c.ID = positiveInt(value)
		case "check_suite":
			c.Suite, c.Branch = positiveInt(member(value, "id")), copyText(member(value, "head_branch"))
		case "check_suite_id":
			c.Suite = positiveInt(value)
		case "run_attempt":
			c.Attempt = smallInt(value)
		case "head_sha":
			c.Head = copyText(value)
		case "head_branch":
			c.Branch = copyText(value)
		case "name":
			c.Name = copyText(value)
		case "status":
			c.Status = copyText(value)
		case "conclusion":
			c.Conclusion = copyText(value)
		case "html_url":
			c.URL = copyText(value)
		case "output":
			c.Title, c.Summary = copyText(member(value, "title")), copyText(member(value, "summary"))
		default:
			at.read(key, value)
		}
	}
	return c, at
}

// readStatusField reads one field of a commit status, whose fields are at the top level of its payload.
func readStatusField(c *spec.Check, key string, value gjson.Result) {
	switch key {
	case "sha":
		c.Head = copyText(value)
	case "context":
		c.Name = copyText(value)
	case "state":
		c.Conclusion = copyText(value)
	case "description":
		c.Summary = copyText(value)
	case "target_url":
		c.URL = copyText(value)
	}
}
