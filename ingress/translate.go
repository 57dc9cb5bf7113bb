// Package ingress is the one translation from a GitHub object to an event. The
// webhook listener and the poller both use it, so they cannot disagree.
package ingress

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"loop/spec"
)

// eventWord fits every event name and action that GitHub defines.
var eventWord = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)

// ownEventNames are the names of loop's own events, which Translate refuses. The signature does not cover
// an event's name, so a replayed body could otherwise pose as a control call or a worker's report.
var ownEventNames = []string{
	spec.PolicySet.Name(), spec.TimerDue.Name(), spec.RepoWatched.Name(), spec.ControlStart.Name(),
	spec.SessionStarted.Name(), spec.AgentSignalled.Name(), spec.DeliveryPasted.Name(),
	spec.WorkspaceKept.Name(), spec.PostDone.Name(), spec.BranchPushed.Name(),
	spec.PullConflicted.Name(), spec.BlockersRead.Name(), spec.RequestOpened.Name(), spec.SetupStarted.Name(),
	spec.TeardownFinished.Name(), spec.NetworkRefused.Name(), spec.CheckFinished.Name(), spec.ReviewRecorded.Name(),
}

// subjectKeys gives, for an event's name, the key in its payload of the object that it is about.
var subjectKeys = map[string]string{
	"issues": "issue", "issue_comment": "comment",
	"pull_request": "pull_request", "pull_request_review": "review", "pull_request_review_comment": "comment",
	"check_run": "check_run", "check_suite": "check_suite", "workflow_run": "workflow_run",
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
	t := translation{Event: spec.Event{Source: source, Kind: spec.Kind(name), Payload: payload}, root: root}
	t.read()
	t.setOrigin()
	t.Data.Malformed = t.whyMalformed()
	t.Key = t.key()
	t.dropTicketBodies()
	return t.Event, nil
}

// translation is an event being built, together with the payload that it comes from.
type translation struct {
	spec.Event
	root object
}

func (t *translation) read() {
	root, name, d := t.root, t.Kind.Name(), &t.Data
	// A repository_dispatch chooses its own action, so not every one is a word.
	if action := root.text("action"); eventWord.MatchString(action) {
		t.Kind = spec.Kind(name + "." + action)
	}
	repo := readRepository(root["repository"])
	d.Repo, d.RepoID = repo.name, repo.id
	t.Actor, d.Label = root.textIn("sender", "login"), root.textIn("label", "name")

	objects := map[string]object{}
	for _, key := range subjectKeys {
		if objects[key] == nil {
			objects[key] = readObject(root[key])
		}
	}
	d.Comment, d.Review = readComment(objects["comment"]), readComment(objects["review"])
	d.Issue, d.PullRequest = readTicket(objects["issue"], repository{}), readTicket(objects["pull_request"], repo)
	d.CheckRun, d.CheckSuite = readCheck(objects["check_run"]), readCheck(objects["check_suite"])
	d.WorkflowRun = readCheck(objects["workflow_run"])
	d.Time = cmp.Or(timestamp(root["created_at"]), timeOf(objects[cmp.Or(subjectKeys[name], "pull_request")], t.Kind.Action()))
	switch {
	case name == "status":
		d.Status = readStatus(root)
	case t.Kind == "issues.edited", t.Kind == "pull_request.edited":
		d.SameBody = root["changes"].IsObject() && !member(root["changes"], "body").Exists()
	case t.Kind == "pull_request.dequeued":
		d.Reason = root.text("reason")
	case name == "issue_dependencies" && strings.HasPrefix(t.Kind.Action(), "blocked_by"): // the other actions come from the blocker's repository
		d.Issue = readTicket(readObject(root["blocked_issue"]), repository{})
	}
	if d.CheckSuite != nil {
		d.CheckSuite.Suite = d.CheckSuite.ID
	}
	if d.PullRequest != nil {
		d.PullRequest.Fork = d.PullRequest.Fork || !d.PullRequest.IsPull // with no head to judge by, assume a fork
		d.PullRequest.IsPull = true
		if t.Kind.Action() == "synchronize" {
			d.PullRequest.Before = root.text("before")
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

// setOrigin fills in where the event happened, and who caused it.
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
		isOtherEvent = t.Data.Comment != nil || t.Data.Review != nil || t.root["thread"].Exists()
	case "check_run", "check_suite", "workflow_run", "status":
		isOtherEvent = t.root["deployment"].Exists()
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
	case t.comment() != nil && len(member(t.root[subjectKeys[name]], "body").Str) > MaxText:
		return fmt.Sprintf("the body is over %d bytes, which GitHub does not allow", MaxText)
	}
	return ""
}

// dropTicketBodies keeps the ledger's rows small. A ticket's description is needed only
// by an event that can start an agent, link a pull request to an issue, or tell of an edit.
func (t *translation) dropTicketBodies() {
	switch name := t.Kind.Name(); {
	case name == "pull_request", name == "pull_request_review":
	case t.Kind == "issues.labeled", t.Kind == "issues.unlabeled", t.Kind == "issues.edited":
	case t.Data.Comment != nil && strings.Contains(strings.ToLower(t.Data.Comment.Body), "loop"):
	default:
		for _, ticket := range []*spec.Ticket{t.Data.Issue, t.Data.PullRequest} {
			if ticket != nil {
				ticket.Body = ""
			}
		}
	}
}
