package fake

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// repoRoutes are under /repos/{owner}/{repo}.
var repoRoutes = map[string]func(call) *answer{
	"GET /{$}":              func(c call) *answer { return reply(http.StatusOK, c.json()) },
	"GET /labels":           func(c call) *answer { return list(c, "", c.labels, labelJSON) },
	"GET /labels/{name...}": getLabel,

	"GET /issues":                             withIssues(listIssues),
	"GET /issues/events":                      withIssues(listEvents),
	"GET /issues/comments":                    withIssues(func(c call) *answer { return listComments(c, nil, false) }),
	"GET /issues/comments/{id}":               onComment(false, getComment),
	"GET /issues/{n}":                         onIssue(func(c call, is *Issue) *answer { return c.withBodyHTML(is.json(), is.body) }),
	"GET /issues/{n}/comments":                onIssue(func(c call, is *Issue) *answer { return listComments(c, is, false) }),
	"GET /issues/{n}/events":                  onIssue(listIssueEvents),
	"GET /issues/{n}/dependencies/blocked_by": onIssue(listBlockers),
	"POST /issues/{n}/comments":               withForm(onIssue(createComment)),
	"PATCH /issues/comments/{id}":             withForm(onComment(false, editComment)),
	"POST /issues/{n}/reactions":              withForm(onIssue(func(c call, is *Issue) *answer { return react(c, &is.reactions) })),
	"POST /issues/comments/{id}/reactions":    withForm(onComment(false, reactOnComment)),

	"GET /pulls":                          listPulls,
	"POST /pulls":                         withForm(createPull),
	"GET /pulls/comments":                 func(c call) *answer { return listComments(c, nil, true) },
	"GET /pulls/comments/{id}":            onComment(true, getComment),
	"GET /pulls/{n}":                      onPull(func(_ call, is *Issue) *answer { return reply(http.StatusOK, is.singlePullJSON()) }),
	"GET /pulls/{n}/comments":             onPull(func(c call, is *Issue) *answer { return listComments(c, is, true) }),
	"GET /pulls/{n}/reviews":              onPull(listReviews),
	"GET /pulls/{n}/reviews/{id}":         onPull(getReview),
	"PATCH /pulls/{n}":                    withForm(onPull(editPull)),
	"POST /pulls/{n}/comments":            withForm(onPull(createReply)),
	"POST /pulls/comments/{id}/reactions": withForm(onComment(true, reactOnComment)),

	"GET /commits/{sha}/check-runs":    withChecks(listCheckRuns),
	"GET /check-runs/{id}/annotations": withChecks(listAnnotations),
	"GET /commits/{sha}/status":        listStatuses,
	"GET /actions/runs":                listRuns,
	"GET /actions/runs/{id}/jobs":      listJobs,
	"GET /actions/jobs/{id}/logs":      jobLog,
}

// otherRoutes are those that locate and serveApps answer themselves.
var otherRoutes = []string{
	"GET /user", "GET /repositories/{id}", "POST /graphql",
	"GET /app", "GET /repos/{owner}/{repo}/installation", "POST /app/installations/{id}/access_tokens", "POST /app-manifests/{code}/conversions",
}

// Routes returns the method and path of all that the API serves, such as "GET /repos/{owner}/{repo}/pulls/{n}".
func Routes() []string {
	routes := slices.Clone(otherRoutes)
	for pattern := range repoRoutes {
		routes = append(routes, strings.TrimSuffix(strings.Replace(pattern, " ", " /repos/{owner}/{repo}", 1), "/{$}"))
	}
	slices.Sort(routes)
	return routes
}

// listUnderTicket matches the patterns that a ServeMux refuses as ambiguous beside GET /issues/comments/{id}.
var listUnderTicket = regexp.MustCompile(`^GET /\w+/\{n\}/\w+$`)

func (s *Server) routes() {
	s.route("/", func(call) *answer { return notFound() })
	for pattern, handle := range repoRoutes {
		if !listUnderTicket.MatchString(pattern) {
			s.route(pattern, handle)
		}
	}
	for _, ticket := range []string{"GET /issues/{n}/", "GET /pulls/{n}/"} {
		s.route(ticket+"{list}", func(c call) *answer {
			if handle := repoRoutes[ticket+c.PathValue("list")]; handle != nil {
				return handle(c)
			}
			return notFound()
		})
	}
}

// route serves a pattern under /repos/{owner}/{repo}.
func (s *Server) route(pattern string, handle func(call) *answer) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, req *http.Request) {
		*w.(*answer) = *handle(call{Repo: req.Context().Value(repoKey{}).(*Repo), Request: req})
	})
}
