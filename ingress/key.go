package ingress

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"

	"loop/spec"
)

// key returns the event's identity: two events with the same key are duplicates.
// If both the webhook and the poller can see the event, the key uses only facts
// that both get. Any other event is identified by its payload, which a redelivery
// repeats exactly. So is a malformed one, so that it cannot take a good event's key.
func (t *translation) key() string {
	if t.Data.Malformed == "" {
		if key := t.objectKey(); key != "" {
			return key
		}
	}
	return fmt.Sprintf("%s:%s:%s", t.Source, t.Kind, digest(t.Payload))
}

// objectKey identifies the event by its GitHub object. It is empty for an event that cannot be identified that way.
func (t *translation) objectKey() string {
	if t.isNewComment() {
		return spec.Object{Kind: spec.ObjectKind(t.Kind.Name()), ID: t.comment().ID}.Key()
	}
	when := t.Data.Time.Unix()
	switch t.Kind {
	case "issue_comment.deleted", "pull_request_review_comment.deleted", "pull_request_review.dismissed":
		return fmt.Sprintf("%s:%d", t.Kind, t.comment().ID)
	case "issue_comment.edited", "pull_request_review_comment.edited":
		c := t.comment() // times are whole seconds, so the text tells two quick edits apart
		return fmt.Sprintf("%s:%d:%d:%s", t.Kind, c.ID, when, digest([]byte(c.Body)))
	case "check_run.completed", "check_suite.completed":
		return t.checkKey(when) // the same id completes again after a re-run
	case "workflow_run.completed", "status":
		return t.checkKey(int64(t.Check().Attempt))
	case "check_run.created":
		return t.checkKey(t.Check().Started.Unix())
	case "workflow_run.requested":
		return t.checkKey(int64(t.Check().Attempt)) + ":" + strconv.FormatBool(t.Check().Status == "waiting")
	}
	isTicketChange := t.Kind.Name() == "issues" || t.Kind.Name() == "pull_request"
	if t.Source == spec.SourcePoll && isTicketChange {
		return t.polledTicketKey()
	}
	return ""
}

func (t *translation) checkKey(occurrence int64) string {
	c := t.Check()
	return fmt.Sprintf("%s:%d:%d:%s", t.Kind, c.ID, occurrence, digest(fmt.Append(nil, c.Head, " ", c.Conclusion)))
}

// polledTicketKey leaves the payload out: REST embeds the ticket and its
// repository as they are now, so it differs each time that it is read.
func (t *translation) polledTicketKey() string {
	repo, ticket := t.Data.Repo, t.ticket()
	if t.Data.RepoID != 0 {
		repo = strconv.FormatInt(t.Data.RepoID, 10)
	}
	key := fmt.Sprintf("%s:%s:%s#%d", t.Source, t.Kind, repo, ticket.Number)
	if id := positiveInt(t.root["id"]); id != 0 {
		return fmt.Sprintf("%s:%d", key, id)
	}
	facts := []string{t.Actor, t.Data.Label}
	if timestamp(t.root["created_at"]).IsZero() { // the poller read the ticket's state, and not an issue event
		facts = append(facts, ticket.Head, ticket.Before, ticket.State, ticket.Title, ticket.Body)
	}
	return fmt.Sprintf("%s:%d:%s", key, t.Data.Time.Unix(), digest(fmt.Appendf(nil, "%q", facts)))
}

// digest returns half of a SHA-256 hash, which is enough to avoid collisions and keeps the index small.
func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}
