package view

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"loop/spec"
)

// Event is a recorded event with its decisions, and words for both.
type Event struct {
	spec.Event
	Summary   string     `json:"summary"`
	Decisions []Decision `json:"decisions"`

	isOwn       bool // it is about a comment that loop has posted
	isEcho      bool // and tells nothing that another event has not
	isRewritten bool // loop keeps editing that comment, so its first text would mislead
}

// Decision is a decision with plain words for its reason.
type Decision struct {
	spec.Decision
	Meaning string `json:"meaning"`
}

func (d *Decision) routine() bool { return meaningOf(d.Kind, d.Reason).Weight == spec.Routine }

// Events adds words to entries. Refs in the repository of from are shortened.
func Events(g *spec.Global, from spec.Ref, entries []spec.Entry) []Event {
	events := make([]Event, len(entries))
	for i, entry := range entries {
		events[i] = Event{Event: entry.Event, Summary: summary(from, &entry.Event), Decisions: withMeanings(entry.Decisions)}
		events[i].nameOwnPost(g.PolicyOf(entry.Event.Item.Repo()), from)
	}
	return events
}

// ownTags matches the hidden lines with which loop's posts begin. The second says what kind of post it is.
var ownTags = regexp.MustCompile(`^\s*` + spec.Marker + `\s*(?:<!-- the-loop:(\w+)[^>]*-->\s*)?`)

var ownPosts = map[string]string{"notice": "a notice", "status": "its status comment", "report": "its report", "post": "the agent's words"}

// nameOwnPost calls loop's post loop's, whichever account it was made with. Anyone can type the
// marker, so it counts only from loop's account, or from a person whose token loop may have had.
func (e *Event) nameOwnPost(policy *spec.Policy, from spec.Ref) {
	c, action := e.Data.Comment, e.Kind.Action()
	if e.Kind == "pull_request.opened" && isSigned(e.Data.PullRequest) && strings.EqualFold(e.Actor, policy.Self) {
		e.Summary = "loop opened " + shortRef(from, e.Item)
		e.isEcho = !slices.ContainsFunc(e.Decisions, func(d Decision) bool { return d.Kind == spec.DecideLink }) // it may overtake the verb's own event
	}
	if c == nil || e.Source == spec.SourceControl || action == "deleted" {
		return
	}
	tags := ownTags.FindStringSubmatch(c.Body)
	if tags == nil || !strings.EqualFold(e.Actor, policy.Self) && (tags[1] == "" || !policy.Authorized(e.Actor)) {
		return
	}
	verb := "posted"
	if action == "edited" {
		verb = "edited"
	}
	e.Summary = fmt.Sprintf("loop %s %s on %s", verb, cmp.Or(ownPosts[tags[1]], "a comment"), shortRef(from, e.Item))
	e.isRewritten = tags[1] == "status" || tags[1] == "report"
	e.isOwn, e.isEcho = true, tags[1] == "post" || action == "edited" && tags[1] != ""
}

// isSigned reports whether a pull request has the description that `loop pr create` writes.
func isSigned(pull *spec.Ticket) bool { return pull != nil && ownTags.MatchString(pull.Body) }

func withMeanings(decisions []spec.Decision) []Decision {
	list := make([]Decision, len(decisions))
	for i, d := range decisions {
		list[i] = Decision{d, meaningOf(d.Kind, d.Reason).Words}
	}
	return list
}

func meaningOf(kind spec.DecisionKind, reason spec.Reason) spec.Meaning {
	return cmp.Or(spec.Meanings[kind][reason], spec.Meaning{Weight: spec.Noted, Words: "this version of loop has no words for it"})
}

// actionPhrases says what an actor did. TICKET is the event's own item.
var actionPhrases = map[spec.Kind]string{
	"issue_comment.created":               "commented on TICKET",
	"issue_comment.edited":                "edited a comment on TICKET",
	"issue_comment.deleted":               "deleted a comment on TICKET",
	"pull_request_review_comment.created": "commented on TICKET",
	"pull_request_review_comment.edited":  "edited an inline comment on TICKET",
	"pull_request_review_comment.deleted": "deleted an inline comment on TICKET",
	"pull_request_review.submitted":       "reviewed TICKET",
	"pull_request_review.edited":          "edited a review of TICKET",
	"pull_request_review.dismissed":       "dismissed a review of TICKET",
	"pull_request.synchronize":            "pushed to TICKET",
	"pull_request.dequeued":               "removed TICKET from the merge queue",
	spec.PostRequested:                    "asked loop to write to GitHub for TICKET",
	spec.ControlAsk:                       "asked on TICKET",
	spec.ControlComment:                   "commented on TICKET",
	spec.ControlResolve:                   "resolved a review thread",
	spec.ControlEdit:                      "edited TICKET",
	spec.ControlReady:                     "marked TICKET ready for review",
	spec.ControlSubmit:                    "submitted a text for its step",
	spec.ControlReply:                     "replied in a review thread",
}

// summary says in one line what happened.
func summary(from spec.Ref, e *spec.Event) string {
	d := &e.Data
	if check := cmp.Or(d.CheckRun, d.WorkflowRun, d.CheckSuite, d.Status); check != nil {
		name := strings.ReplaceAll(e.Kind.Name(), "_", " ")
		if check.Name != "" {
			name += ` "` + snippet(check.Name) + `"`
		}
		return fmt.Sprintf("%s on %.7s: %s", name, check.Head, cmp.Or(check.Conclusion, check.Status, e.Kind.Action()))
	}
	switch e.Kind {
	case spec.PullConflicted:
		return shortRef(from, e.Item) + " conflicts with its base"
	case spec.PullMergeable:
		return shortRef(from, e.Item) + " no longer conflicts with its base"
	case spec.BlockersRead:
		return "open issues that block " + shortRef(from, e.Item) + ": " + joined(d.Blockers)
	}
	if e.Source == spec.SourceLoop || e.Kind == spec.RepoWatched {
		return strings.TrimSpace(string(e.Kind) + " " + cmp.Or(shortRef(from, e.Item), d.Repo))
	}
	actor := cmp.Or(e.Actor, "someone")
	if caller, _, _ := strings.Cut(actor, " "); e.Source == spec.SourceControl && caller == spec.AgentActor+string(from) {
		actor = "the agent"
	}
	return actor + " " + actionPhrase(e, cmp.Or(shortRef(from, e.Item), d.Repo, "GitHub"))
}

func actionPhrase(e *spec.Event, ticket string) string {
	d, action := &e.Data, e.Kind.Action()
	onTicket := e.Kind.Name() == "issues" || e.Kind.Name() == "pull_request"
	known := strings.Replace(actionPhrases[e.Kind], "TICKET", ticket, 1)
	switch {
	case action == "submitted" && d.Review != nil && d.Review.State == "approved":
		return "approved " + ticket
	case action == "submitted" && d.Review != nil && d.Review.State == "changes_requested":
		return "requested changes on " + ticket
	case action == "created" && known != "" && d.Comment != nil && d.Comment.Path != "":
		return known + " at " + strings.TrimSuffix(fmt.Sprintf("%s:%d", snippet(d.Comment.Path), d.Comment.Line), ":0")
	case known != "":
		return known
	case e.Kind == spec.ControlLink && isSigned(d.PullRequest) && !d.Time.IsZero(): // `loop pr link` gives no time
		return fmt.Sprintf("opened #%d for %s", d.PullRequest.Number, ticket)
	case e.Kind == spec.ControlLink && d.PullRequest != nil:
		return fmt.Sprintf("linked #%d to %s", d.PullRequest.Number, ticket)
	case e.Kind == spec.ControlRevoke:
		return fmt.Sprintf("revoked grant %d", d.Grant)
	case e.Source == spec.SourceControl:
		return "asked loop to " + action + " " + ticket
	case onTicket && action == "labeled":
		return `added the label "` + snippet(d.Label) + `" to ` + ticket
	case onTicket && action == "unlabeled":
		return `removed the label "` + snippet(d.Label) + `" from ` + ticket
	case action == "closed" && d.PullRequest != nil && d.PullRequest.Merged != nil && *d.PullRequest.Merged:
		return "merged " + ticket
	case onTicket && strings.HasSuffix(action, "ed") && !strings.Contains(action, "_"):
		return action + " " + ticket
	}
	return "caused " + string(e.Kind) + " on " + ticket
}

// shortRef returns "#N" for a ref in the same repository as from, and else the whole ref.
func shortRef(from, ref spec.Ref) string {
	if ref.Repo() == from.Repo() {
		return strings.TrimPrefix(string(ref), ref.Repo())
	}
	return string(ref)
}

// ownSignature is the small print that ends loop's posts.
var ownSignature = regexp.MustCompile(`\s*<sub>[^<]*</sub>\s*$`)

// text is what the event says, if it says anything.
func (e *Event) text() string {
	switch d := &e.Data; {
	case e.isRewritten:
		return ""
	case e.isOwn, d.Comment != nil && e.Source == spec.SourceControl:
		return ownSignature.ReplaceAllString(ownTags.ReplaceAllString(d.Comment.Body, ""), "")
	case d.Comment != nil || d.Review != nil:
		return cmp.Or(d.Comment, d.Review).Body
	case d.PullRequest != nil && (e.Kind.Action() == "opened" || e.Kind == spec.ControlLink):
		return d.PullRequest.Title
	case d.CheckRun != nil || d.Status != nil:
		check := cmp.Or(d.CheckRun, d.Status)
		return cmp.Or(check.Title, check.Summary)
	}
	return e.Data.Reason
}

// failure is the error that an event reports, if any.
func failure(e *spec.Event) string {
	switch d := &e.Data; {
	case d.Session != nil && d.Session.Failure.Kind != "":
		return faultWords(d.Session.Failure)
	case d.Session != nil && d.Session.Run != nil && d.Session.Run.Failed():
		return scriptFailure(d.Session.Run)
	case d.Session != nil:
		return d.Session.Error
	case d.Post != nil:
		return d.Post.Error
	}
	return e.Data.Malformed
}

var faults = map[spec.FaultKind]string{
	spec.FaultPassing: "it is overloaded or out of reach",
	spec.FaultLimit:   "the account has reached a rate or usage limit",
	spec.FaultSignIn:  "it refuses the account",
	spec.FaultRefused: "it refuses the request",
}

func faultWords(f spec.Fault) string {
	return strings.TrimSuffix(fmt.Sprintf("%s (%d)", faults[f.Kind], f.Status), " (0)")
}
