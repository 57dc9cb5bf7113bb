package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"loop/spec"
)

// onlyReads is the context key of a POST that changes nothing, and so need not wait for a turn to write.
type onlyReads struct{}

// graphQL sends a query or mutation, and reads the answer's data into data.
func (c *Client) graphQL(ctx context.Context, query string, variables map[string]any, data any) error {
	address := "graphql"
	if strings.HasSuffix(c.transport().base.Path, "/api/v3/") {
		address = "../graphql" // Enterprise Server has it at /api/graphql
	}
	if strings.HasPrefix(query, "query") {
		ctx = context.WithValue(ctx, onlyReads{}, true)
	}
	req, err := c.api().NewRequest(http.MethodPost, address, map[string]any{"query": query, "variables": variables})
	if err != nil {
		return err
	}
	answer := struct {
		Data   any
		Errors []struct{ Message string }
	}{Data: data}
	if _, err := c.api().Do(ctx, req, &answer); err != nil {
		return explain(err)
	}
	if len(answer.Errors) > 0 { // a refusal comes with status 200
		return &GraphQLError{answer.Errors[0].Message}
	}
	return nil
}

type GraphQLError struct{ Message string }

func (e *GraphQLError) Error() string { return "GitHub answered: " + e.Message }

// MarkReady takes a pull request out of draft, which REST cannot do.
func (c *Client) MarkReady(ctx context.Context, ref spec.Ref) error {
	owner, name := splitRepo(ref.Repo())
	pull, _, err := c.api().PullRequests.Get(ctx, owner, name, ref.Number())
	if err != nil {
		return explain(err)
	}
	const mutation = `mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } } }`
	return c.graphQL(ctx, mutation, map[string]any{"id": pull.GetNodeID()}, nil)
}

// ResolveThread resolves the review thread that starts with first, which REST cannot do.
func (c *Client) ResolveThread(ctx context.Context, pull spec.Ref, first int64) error {
	id, err := c.threadID(ctx, pull, first)
	if err != nil {
		return fmt.Errorf("find the thread: %w", err)
	}
	const mutation = `mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { isResolved } } }`
	return c.graphQL(ctx, mutation, map[string]any{"id": id}, nil)
}

const threadsQuery = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      nodes { id comments(first: 1) { nodes { fullDatabaseId } } }
      pageInfo { hasNextPage endCursor }
    }
  } }
}`

type reviewThreads struct {
	Nodes []struct {
		ID       string
		Comments struct {
			Nodes []struct{ FullDatabaseID json.Number }
		}
	}
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

// threadID searches the threads, since a comment has no field that names its own.
func (c *Client) threadID(ctx context.Context, pull spec.Ref, first int64) (string, error) {
	owner, name := splitRepo(pull.Repo())
	variables := map[string]any{"owner": owner, "name": name, "number": pull.Number()}
	for {
		var data struct {
			Repository struct {
				PullRequest struct{ ReviewThreads reviewThreads }
			}
		}
		if err := c.graphQL(ctx, threadsQuery, variables, &data); err != nil {
			return "", err
		}
		threads := data.Repository.PullRequest.ReviewThreads
		for _, thread := range threads.Nodes {
			if comments := thread.Comments.Nodes; len(comments) > 0 && comments[0].FullDatabaseID.String() == strconv.FormatInt(first, 10) {
				return thread.ID, nil
			}
		}
		if !threads.PageInfo.HasNextPage {
			return "", errors.New("GitHub no longer lists it")
		}
		variables["after"] = threads.PageInfo.EndCursor
	}
}
