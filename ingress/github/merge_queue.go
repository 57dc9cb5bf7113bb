package github

import (
	"cmp"
	"context"
	"strings"

	"loop/spec"
)

const removalQuery = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) { nodes { ... on RemovedFromMergeQueueEvent { reason } } }
  } }
}`

// webhookReasons are the webhook's words for those reasons that GraphQL words differently.
var webhookReasons = map[string]string{"FAILED_CHECKS": "CI_FAILURE", "CHECKS_TIMED_OUT": "CI_TIMEOUT", "MERGED": "MERGE"}

// DequeueReason returns why a pull request last left the merge queue, or "" if it never has. The reason is
// spelled as in the dequeued webhook: CI_FAILURE, CI_TIMEOUT, MERGE_CONFLICT, MANUAL, MERGE and others.
func (c *Client) DequeueReason(ctx context.Context, pull spec.Ref) (string, error) {
	owner, name := splitRepo(pull.Repo())
	var data struct {
		Repository struct {
			PullRequest struct {
				TimelineItems struct{ Nodes []struct{ Reason string } }
			}
		}
	}
	err := c.graphQL(ctx, removalQuery, map[string]any{"owner": owner, "name": name, "number": pull.Number()}, &data)
	removals := data.Repository.PullRequest.TimelineItems.Nodes
	if err != nil || len(removals) == 0 {
		return "", err
	}
	reason := strings.ToUpper(removals[0].Reason)
	return cmp.Or(webhookReasons[reason], reason), nil
}
