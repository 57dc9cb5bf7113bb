package ingress

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"

	"loop/spec"
)

// key is the event's identity. Where both sources can see an occurrence it is
// built only from what both are told. Anything doubtful is identified by its
// payload, which a redelivery repeats exactly; so a faulty event can never take
// the key of a sound one.
func (t *translation) key() string {
	if t.Data.Malformed == "" {
		if key := t.objectKey(); key != "" {
			return key
		}
	}
	return fmt.Sprintf("%s:%s:%s", t.Source, t.Kind, digest(t.Payload))
}

func (t *translation) objectKey() string {
	if t.newComment() {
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
	}
	if name := t.Kind.Name(); t.Source == spec.SourcePoll && (name == "issues" || name == "pull_request") {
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
	if t.id != 0 {
		return fmt.Sprintf("%s:%d", key, t.id)
	}
	facts := []string{t.Actor, t.Data.Label}
	if t.created.IsZero() { // no event was read, only the ticket's state
		facts = append(facts, ticket.Head, ticket.Before, ticket.State, ticket.Title, ticket.Body)
	}
	return fmt.Sprintf("%s:%d:%s", key, t.Data.Time.Unix(), digest(fmt.Appendf(nil, "%q", facts)))
}

// digest is 128 bits of SHA-256: beyond collision, and short in an index.
func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}
