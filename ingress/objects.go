package ingress

import (
	"cmp"
	"strconv"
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
	return *readTicket(root, repository{})
}

// timeOf returns when an action happened to a GitHub object. Failing that, it returns the object's latest timestamp.
func timeOf(o object, action string) time.Time {
	created := cmp.Or(timestamp(o["created_at"]), timestamp(o["started_at"]))
	ended := cmp.Or(timestamp(o["submitted_at"]), timestamp(o["closed_at"]), timestamp(o["completed_at"]))
	var exact time.Time
	switch action {
	case "created", "opened":
		exact = created
	case "submitted", "closed", "completed":
		exact = ended
	}
	return cmp.Or(exact, timestamp(o["updated_at"]), ended, created)
}

type repository struct {
	id   int64
	name string // lower case; empty unless valid
}

// maxRepoName is GitHub's 39 characters for an owner and 100 for a name, with room to spare.
const maxRepoName = 200

func readRepository(value gjson.Result) repository {
	repo := repository{id: positiveInt(member(value, "id"))}
	if name := copyText(member(value, "full_name")); len(name) <= maxRepoName && spec.ValidRepo(name) {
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

// readTicket reads an issue or a pull request. If a pull request names no base repository, repo stands in.
func readTicket(o object, repo repository) *spec.Ticket {
	if o == nil {
		return nil
	}
	t := &spec.Ticket{
		Number: smallInt(o["number"]), URL: o.text("html_url"), Author: o.textIn("user", "login"),
		Title: o.text("title"), Body: o.text("body"), State: o.text("state"),
		Created: timestamp(o["created_at"]), Updated: timestamp(o["updated_at"]),
		IsPull: o["pull_request"].IsObject() || o["head"].IsObject(),
		Draft:  optionalBool(o["draft"]), Merged: optionalBool(o["merged"]),
		Head: o.textIn("head", "sha"), Branch: o.textIn("head", "ref"), Base: o.textIn("base", "ref"), BaseHead: o.textIn("base", "sha"),
		Blocked: positiveInt(member(o["issue_dependencies_summary"], "blocked_by")) > 0, Comments: smallInt(o["comments"]),
	}
	mergedAt := o["merged_at"]
	if o["pull_request"].IsObject() {
		mergedAt = member(o["pull_request"], "merged_at")
	}
	if t.Merged == nil && mergedAt.Exists() { // REST lists give merged_at, but not merged
		t.Merged = new(mergedAt.Type == gjson.String)
	}
	head, base := readRepository(member(o["head"], "repo")), readRepository(member(o["base"], "repo"))
	if t.IsPull && !head.sameAs(cmp.Or(base, repo)) {
		t.Fork, t.HeadRepo = true, head.name
	}
	return t
}

// readComment reads a conversation comment, an inline comment or a review.
func readComment(o object) *spec.Comment {
	if o == nil {
		return nil
	}
	c := &spec.Comment{
		ID: positiveInt(o["id"]), URL: o.text("html_url"), Author: o.textIn("user", "login"), Body: o.text("body"),
		State: strings.ToLower(o.text("state")), ReviewID: positiveInt(o["pull_request_review_id"]),
		Path: o.text("path"), Line: smallInt(o["line"]), StartLine: smallInt(o["start_line"]), ReplyTo: positiveInt(o["in_reply_to_id"]),
	}
	if c.Line == 0 { // it is outdated, and only the lines that it was written on are known
		c.Line, c.StartLine = smallInt(o["original_line"]), smallInt(o["original_start_line"])
	}
	side, startSide := strings.ToUpper(o.text("side")), strings.ToUpper(o.text("start_side"))
	if side == "LEFT" {
		c.Side = side
	}
	switch {
	case c.StartLine != 0 && startSide != "" && startSide != cmp.Or(side, "RIGHT"):
		c.StartSide = startSide
	case c.StartLine == c.Line:
		c.StartLine = 0
	}
	return c
}

// readCheck reads a check run, a check suite or a workflow run.
func readCheck(o object) *spec.Check {
	if o == nil {
		return nil
	}
	c := &spec.Check{
		ID: positiveInt(o["id"]), URL: o.text("html_url"), Name: o.text("name"), Attempt: smallInt(o["run_attempt"]),
		Suite: cmp.Or(positiveInt(o["check_suite_id"]), positiveInt(member(o["check_suite"], "id"))),
		Head:  o.text("head_sha"), Branch: cmp.Or(o.text("head_branch"), o.textIn("check_suite", "head_branch")),
		Status: o.text("status"), Conclusion: o.text("conclusion"),
		Title: o.textIn("output", "title"), Summary: o.textIn("output", "summary"),
		App: o.textIn("app", "slug"), Started: cmp.Or(timestamp(o["started_at"]), timestamp(o["run_started_at"])), Trigger: o.text("event"),
	}
	if id := positiveInt(o["workflow_id"]); id != 0 {
		c.Workflow = strconv.FormatInt(id, 10) + " " + c.Trigger
	}
	return c
}

// readStatus reads a commit status, whose fields are at the top level of its payload.
func readStatus(o object) *spec.Check {
	c := spec.Check{
		ID: positiveInt(o["id"]), URL: o.text("target_url"), Name: o.text("context"),
		Head: o.text("sha"), Conclusion: o.text("state"), Summary: o.text("description"),
	}
	if c == (spec.Check{}) {
		return nil
	}
	return &c
}
