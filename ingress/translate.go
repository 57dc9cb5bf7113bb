// Package ingress is the one translation from a GitHub object to an event. The
// webhook listener and the poller both use it, so they cannot disagree.
package ingress

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
)

// eventWord fits every event name and action that GitHub defines.
var eventWord = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)

// ownEventNames are the names of loop's own events, which Translate refuses. The signature does not cover
// an event's name, so a replayed body could otherwise pose as a control call or a worker's report.
var ownEventNames = []string{
	spec.PolicySet.Name(), spec.TimerDue.Name(), spec.RepoWatched.Name(), spec.ControlStart.Name(),
	spec.SessionStarted.Name(), spec.AgentSignalled.Name(), spec.DeliveryPasted.Name(),
	spec.WorkspaceKept.Name(), spec.PostDone.Name(),
}

// Translate turns a webhook-shaped payload into an event. name is its
// X-GitHub-Event. It fails only on an invalid name, or a payload that is not a
// JSON object within MaxDepth; any other fault is stated in Data.Malformed.
// Event.Payload is payload itself, and nothing else in the event refers to it.
//
// The poller may add two top-level fields from a REST issue event:
// created_at becomes Data.Time, and id identifies the event.
func Translate(source spec.Source, name string, payload []byte) (spec.Event, error) {
	if !eventWord.MatchString(name) || slices.Contains(ownEventNames, name) {
		return spec.Event{}, fmt.Errorf("%.64q is not the name of a GitHub event, such as issue_comment", name)
	}
	root, err := parse(payload)
	if err != nil {
		return spec.Event{}, err
	}
	t := translation{Event: spec.Event{Source: source, Kind: spec.Kind(name), Payload: payload}}
	t.read(root)
	t.setOrigin()
	t.Data.Malformed = t.whyMalformed()
	t.Key = t.key()
	t.dropTicketBodies()
	return t.Event, nil
}

// translation is an event being built, together with facts from the payload that the event does not keep.
type translation struct {
	spec.Event
	id      int64     // the top-level id, of a commit status or a polled issue event
	created time.Time // the top-level created_at
	times   times     // of the object that the event is about

	hasConversation bool // the payload has a comment, a review or a review thread
	hasDeployment   bool
	bodyTooLong     bool
}

func (t *translation) read(root gjson.Result) {
	d, name := &t.Data, t.Kind.Name()
	var repo repository
	var pull gjson.Result
	var status spec.Check
	var comment, review, issue, checkRun, checkSuite, workflowRun times
	for key, value := range members(root) {
		switch key {
		case "action":
			// A repository_dispatch chooses its own action, so not every one is a word.
			if action := copyText(value); eventWord.MatchString(action) {
				t.Kind = spec.Kind(name + "." + action)
			}
		case "repository":
			repo = readRepository(value)
		case "sender":
			t.Actor = login(value)
		case "comment":
			d.Comment, comment = t.readComment(value)
		case "review":
			d.Review, review = t.readComment(value)
		case "thread":
			t.hasConversation = true
		case "deployment":
			t.hasDeployment = true
		case "issue":
			d.Issue, issue = readTicket(value, repository{})
		case "pull_request":
			pull = value // read below, once the repository is known
		case "label":
			d.Label = copyText(member(value, "name"))
		case "check_run":
			d.CheckRun, checkRun = readCheck(value)
		case "check_suite":
			d.CheckSuite, checkSuite = readCheck(value)
		case "workflow_run":
			d.WorkflowRun, workflowRun = readCheck(value)
		case "id":
			t.id = positiveInt(value)
		case "created_at":
			t.created = timestamp(value)
		default:
			readStatusField(&status, key, value)
		}
	}
	d.Repo, d.RepoID = repo.name, repo.id
	d.PullRequest, t.times = readTicket(pull, repo)
	if d.PullRequest != nil {
		d.PullRequest.Fork = d.PullRequest.Fork || !d.PullRequest.IsPull // with no head to judge by, assume a fork
		d.PullRequest.IsPull = true
		if t.Kind.Action() == "synchronize" {
			d.PullRequest.Before = copyText(member(root, "before"))
		}
	}
	if d.CheckSuite != nil {
		d.CheckSuite.Suite = d.CheckSuite.ID
	}
	switch name {
	case "issue_comment", "pull_request_review_comment":
		t.times = comment
	case "pull_request_review":
		t.times = review
	case "issues":
		t.times = issue
	case "check_run":
		t.times = checkRun
	case "check_suite":
		t.times = checkSuite
	case "workflow_run":
		t.times = workflowRun
	case "status":
		status.ID = t.id
		if status != (spec.Check{}) {
			d.Status = &status
		}
	}
}

// comment returns the comment or review that the event is about, if any.
func (t *translation) comment() *spec.Comment {
	if t.Kind.Name() == "pull_request_review" {
		return t.Data.Review
	}
	return t.Data.Comment
}

// ticket returns the issue or pull request that the event is on, if any.
func (t *translation) ticket() *spec.Ticket {
	switch t.Kind.Name() {
	case "issues", "issue_comment":
		return t.Data.Issue
	case "pull_request", "pull_request_review", "pull_request_review_comment":
		return t.Data.PullRequest
	case "check_run", "check_suite", "workflow_run", "status":
		return nil
	}
	return cmp.Or(t.Data.Issue, t.Data.PullRequest)
}

// isNewComment reports whether the event is the creation of a comment or a review.
func (t *translation) isNewComment() bool {
	return t.Kind == "issue_comment.created" || t.Kind == "pull_request_review_comment.created" ||
		t.Kind == "pull_request_review.submitted"
}

// setOrigin fills in where the event happened, who caused it, and when.
func (t *translation) setOrigin() {
	if ticket := t.ticket(); ticket != nil {
		t.URL = ticket.URL
		if t.Data.Repo != "" && ticket.Number != 0 {
			t.Item = spec.NewRef(t.Data.Repo, ticket.Number)
		}
	}
	if comment := t.comment(); comment != nil {
		t.URL = cmp.Or(comment.URL, t.URL)
		if t.isNewComment() {
			t.Actor = comment.Author
		}
	}
	if check := t.Check(); check != nil {
		t.URL = check.URL
	}

	var exact time.Time
	switch t.Kind.Action() {
	case "created", "opened":
		exact = t.times.created
	case "submitted", "closed", "completed":
		exact = t.times.ended
	}
	t.Data.Time = cmp.Or(t.created, exact, t.times.updated, t.times.ended, t.times.created)
}

// whyMalformed says why the event cannot be acted on, or returns "". It also catches a signed
// body that is sent again under another name: the payload of a deleted comment, for one,
// has every field that the payload of a deleted issue has.
func (t *translation) whyMalformed() string {
	name := t.Kind.Name()
	var isOtherEvent bool
	var missing string
	switch name {
	case "issue_comment", "pull_request_review_comment", "pull_request_review":
		if c := t.comment(); c == nil || c.ID == 0 {
			missing = "comment or review with an id"
		}
	case "issues", "pull_request":
		isOtherEvent = t.hasConversation
	case "check_run", "check_suite", "workflow_run", "status":
		isOtherEvent = t.hasDeployment
		if c := t.Check(); c == nil || c.ID == 0 || c.Head == "" {
			missing = name + " with an id and a commit"
		}
	default:
		return ""
	}
	switch {
	case isOtherEvent, name == "status" && t.Kind.Action() != "":
		return "the payload is that of another event than " + name
	case missing != "":
		return "the payload has no " + missing
	case t.Data.Repo == "":
		return "the payload has no repository with a valid full_name"
	case t.Check() == nil && t.Item == "":
		return "the payload has no issue or pull request with a number"
	case name != "status" && t.Kind.Action() == "":
		return "the payload has no action"
	case t.bodyTooLong:
		return fmt.Sprintf("the body is over %d bytes, which GitHub does not allow", MaxText)
	}
	return ""
}

// dropTicketBodies keeps the ledger's rows small. A ticket's description is needed only
// by an event that can start an agent or link a pull request to an issue.
func (t *translation) dropTicketBodies() {
	switch name := t.Kind.Name(); {
	case name == "pull_request", name == "pull_request_review":
	case t.Kind == "issues.labeled", t.Kind == "issues.unlabeled":
	case t.Data.Comment != nil && strings.Contains(strings.ToLower(t.Data.Comment.Body), "loop"):
	default:
		for _, ticket := range []*spec.Ticket{t.Data.Issue, t.Data.PullRequest} {
			if ticket != nil {
				ticket.Body = ""
			}
		}
	}
}
