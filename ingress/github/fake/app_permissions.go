package fake

import (
	"net/http"
	"slices"
	"strings"
)

// grant is what a token may do. The zero value allows all.
type grant struct {
	permissions map[string]string
	scopes      *string
}

// SetPermissions makes the token a fine-grained one, with permissions such as "issues": "write".
func (s *Server) SetPermissions(permissions map[string]string) {
	defer s.lock()()
	s.grant.permissions = permissions
}

// SetScopes makes the token a classic one, whose answers list its scopes. They are not enforced.
func (s *Server) SetScopes(scopes string) {
	defer s.lock()()
	s.grant.scopes = &scopes
}

// check refuses a request for a path under a repository, or returns nil.
func (g grant) check(method string, path []string) *answer {
	if g.permissions == nil || len(path) == 0 {
		return nil
	}
	needs := map[string]string{
		"issues": "issues", "pulls": "pull_requests", "commits": "contents", "git": "contents", "actions": "actions", "check-runs": "checks",
	}[path[0]]
	if path[0] == "commits" && len(path) > 2 {
		needs = map[string]string{"check-runs": "checks", "status": "statuses"}[path[len(path)-1]]
	}
	level := "write"
	if method == http.MethodGet {
		level = "read"
	}
	switch has := g.permissions[needs]; {
	case needs != "" && has != level && has != "write":
		a := refuse(http.StatusForbidden, "Resource not accessible by integration")
		a.header.Set("X-Accepted-GitHub-Permissions", needs+"="+level)
		return a
	case method == http.MethodPost && slices.Contains([]string{"issues", "git/refs"}, strings.Join(path, "/")):
		return refuse(http.StatusUnprocessableEntity, "Invalid request") // loop sends these only empty
	}
	return nil
}
