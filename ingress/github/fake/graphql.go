package fake

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

func (is *Issue) nodeID() string    { return fmt.Sprintf("PR_%d_%d", is.r.ID, is.pullID) }
func (c *Comment) threadID() string { return fmt.Sprintf("PRRT_%d", c.ID) }

// Resolved reports whether the review thread that the comment starts is resolved.
func (c *Comment) Resolved() bool {
	defer c.on.r.s.lock()()
	return c.resolved
}

type variables struct {
	ID, Owner, Name, After string
	Number                 int
}

// operations are those that loop sends, each under a part of the query that tells it from the others.
var operations = map[string]func(*Server, variables) object{
	"markPullRequestReadyForReview(": func(s *Server, v variables) object { return s.markReady(v.ID) },
	"resolveReviewThread(":           func(s *Server, v variables) object { return s.resolveThread(v.ID) },
	"reviewThreads(":                 func(s *Server, v variables) object { return s.reviewThreads(v.Owner+"/"+v.Name, v.Number, v.After) },
	"RemovedFromMergeQueueEvent":     func(s *Server, v variables) object { return s.lastRemoval(v.Owner+"/"+v.Name, v.Number) },
}

// Operations returns, for each GraphQL operation that the API serves, the part of a query that it is known by.
func Operations() []string { return slices.Sorted(maps.Keys(operations)) }

// graphQL refuses with status 200, as GitHub does.
func (s *Server) graphQL(req *http.Request) *answer {
	var request struct {
		Query     string
		Variables variables
	}
	if req.Method != http.MethodPost || json.NewDecoder(req.Body).Decode(&request) != nil {
		return refuse(http.StatusBadRequest, "Problems parsing JSON")
	}
	var data object
	for part, run := range operations {
		if strings.Contains(request.Query, part) {
			data = run(s, request.Variables)
		}
	}
	if data == nil {
		return reply(http.StatusOK, object{"data": nil, "errors": []object{{"type": "NOT_FOUND", "message": "Could not resolve to a node"}}})
	}
	return reply(http.StatusOK, object{"data": data})
}

func (s *Server) markReady(id string) object {
	for _, r := range s.repos {
		for _, is := range r.issues {
			if is.pull != nil && is.nodeID() == id {
				is.pull.Draft, is.updated = false, s.now()
				is.emit("ready_for_review", s.options.Login, object{})
				return object{"markPullRequestReadyForReview": object{"pullRequest": object{"isDraft": false}}}
			}
		}
	}
	return nil
}

func (s *Server) resolveThread(id string) object {
	for _, r := range s.repos {
		for _, c := range r.visible(nil, true) {
			if c.replyTo == 0 && c.threadID() == id {
				c.resolved = true
				return object{"resolveReviewThread": object{"thread": object{"isResolved": true}}}
			}
		}
	}
	return nil
}

func (s *Server) reviewThreads(name string, number int, after string) object {
	r := s.names[strings.ToLower(name)]
	if r == nil || r.hidden || r.issue(number) == nil {
		return nil
	}
	firsts := filter(r.visible(r.issue(number), true), func(c *Comment) bool { return c.replyTo == 0 })
	from, _ := strconv.Atoi(after) // 0 for the first page
	to := min(from+100, len(firsts))
	return object{"repository": object{"pullRequest": object{"reviewThreads": object{
		"nodes": each(firsts[min(from, to):to], func(c *Comment) object {
			return object{"id": c.threadID(), "comments": object{"nodes": []object{{"fullDatabaseId": strconv.FormatInt(c.ID, 10)}}}}
		}),
		"pageInfo": object{"hasNextPage": to < len(firsts), "endCursor": strconv.Itoa(to)},
	}}}}
}
