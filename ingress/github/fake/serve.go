package fake

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Request is one line of the request log.
type Request struct {
	Method, Host, Path, Query string
	Token                     string // as sent; empty if none was
	Status                    int    // 0: never answered
	At                        time.Time
}

// Fault spoils the next requests that match it.
type Fault struct {
	Method string // empty matches any
	Path   string // a part of the path; empty matches any
	Query  string // a part of the query; empty matches any
	Skip   int    // matching requests to let through first
	Times  int    // 0 means once; negative, until Heal

	Status     int    // 0 drops the connection without an answer
	Message    string // SecondaryLimit, for one
	RetryAfter int    // seconds
	Stored     bool   // the request takes effect all the same
	Hang       bool   // say nothing until the caller gives up
}

// SecondaryLimit is the Fault.Message that makes a 403 a secondary rate limit.
const SecondaryLimit = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."

func (s *Server) Fail(f Fault) {
	defer s.lock()()
	f.Times = cmp.Or(f.Times, 1)
	s.faults = append(s.faults, &f)
}

// SetDown drops every connection while it is set.
func (s *Server) SetDown(down bool) {
	defer s.lock()()
	s.down = down
}

// Heal removes every fault and brings the server up.
func (s *Server) Heal() {
	defer s.lock()()
	s.faults, s.down = nil, false
}

// SetQuota leaves that many requests until a reset after d. It needs Options.Quota.
func (s *Server) SetQuota(remaining int, d time.Duration) {
	defer s.lock()()
	s.used, s.reset = s.options.Quota-remaining, s.now().Add(d)
}

// Before calls f ahead of each request. f may play people, to change things in mid-scan.
func (s *Server) Before(f func(Request)) {
	defer s.lock()()
	s.before = f
}

// SetToken changes the one token that is accepted.
func (s *Server) SetToken(token string) {
	defer s.lock()()
	s.options.Token = token
}

func (s *Server) Requests() []Request {
	defer s.lock()()
	return slices.Clone(s.requests)
}

// TakeRequests returns the request log and empties it.
func (s *Server) TakeRequests() []Request {
	defer s.lock()()
	log := s.requests
	s.requests = nil
	return log
}

// answer is a response in the making.
type answer struct {
	status int
	header http.Header
	body   []byte
}

func (a *answer) Header() http.Header    { return a.header }
func (a *answer) WriteHeader(status int) { a.status = status }

func (a *answer) Write(p []byte) (int, error) {
	a.body = append(a.body, p...)
	return len(p), nil
}

func reply(status int, value any) *answer {
	body, err := json.Marshal(value)
	if err != nil {
		panic(err) // only plain values are ever passed
	}
	return &answer{status, http.Header{"Content-Type": {"application/json; charset=utf-8"}}, body}
}

func refuse(status int, message string) *answer {
	return reply(status, object{"message": cmp.Or(message, http.StatusText(status)), "documentation_url": "https://docs.github.com/rest"})
}

func notFound() *answer { return refuse(http.StatusNotFound, "") }

func invalid(field, message string) *answer {
	return reply(http.StatusUnprocessableEntity, object{
		"message": "Validation Failed",
		"errors":  []object{{"field": field, "code": "custom", "message": message}},
	})
}

func redirect(status int, to string) *answer {
	a := reply(status, object{"message": http.StatusText(status), "url": to})
	a.header.Set("Location", to)
	return a
}

func (s *Server) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if !s.serve(w, req) {
		panic(http.ErrAbortHandler)
	}
}

// serve reports whether the request was answered.
func (s *Server) serve(w http.ResponseWriter, req *http.Request) bool {
	_, token, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	line := Request{Method: req.Method, Host: cmp.Or(req.Host, req.URL.Host), Path: req.URL.Path, Query: req.URL.RawQuery, Token: token}
	s.mu.Lock()
	before := s.before
	s.mu.Unlock()
	if before != nil {
		before(line)
	}

	s.mu.Lock()
	a, hang := s.spoil(req, token)
	line.Status, line.At = a.status, s.now()
	s.requests = append(s.requests, line)
	due := s.hooks.takeDue()
	s.mu.Unlock()

	if s.options.Quirks.WebhookFirst || a.status == 0 {
		s.Deliver(due...)
	} else {
		defer s.Deliver(due...)
	}
	if hang {
		select {
		case <-req.Context().Done():
		case <-s.closing:
		}
	}
	if a.status == 0 {
		return false
	}
	maps.Copy(w.Header(), a.header)
	w.Header().Set("Date", line.At.Format(http.TimeFormat))
	w.Header().Set("Content-Length", strconv.Itoa(len(a.body)))
	w.WriteHeader(a.status)
	if _, err := w.Write(a.body); err != nil && len(a.body) > 0 {
		return false
	}
	return http.NewResponseController(w).Flush() == nil
}

// spoil answers as the first matching fault says, or else properly.
func (s *Server) spoil(req *http.Request, token string) (a *answer, hang bool) {
	if s.down {
		return &answer{}, false
	}
	for _, f := range s.faults {
		if f.Times == 0 || f.Method != "" && f.Method != req.Method ||
			!strings.Contains(req.URL.Path, f.Path) || !strings.Contains(req.URL.RawQuery, f.Query) {
			continue
		}
		if f.Skip > 0 {
			f.Skip--
			continue
		}
		f.Times--
		if f.Stored {
			s.meter(req, token)
		}
		a = refuse(f.Status, f.Message)
		if f.RetryAfter > 0 {
			a.header.Set("Retry-After", strconv.Itoa(f.RetryAfter))
		}
		s.stampQuota(a)
		return a, f.Hang
	}
	return s.meter(req, token), false
}

// meter checks the token and the quota around the answer proper.
func (s *Server) meter(req *http.Request, token string) *answer {
	if a := s.serveApps(req, token); a != nil {
		return a
	}
	if in := s.installationOf(token); in != nil {
		defer in.actAs(token)()
	}
	switch {
	case strings.HasPrefix(req.URL.Path, logPath):
		return s.download(req)
	case attachmentID.MatchString(req.URL.Path):
		return s.attachment(req, token)
	case token == "" || s.options.Token != "" && token != s.options.Token:
		return refuse(http.StatusUnauthorized, "Bad credentials")
	case req.UserAgent() == "":
		return refuse(http.StatusForbidden, "Please make sure your request has a User-Agent header")
	}
	if now := s.now(); !now.Before(s.reset) {
		s.used, s.reset = 0, now.Add(time.Hour)
	}
	a := refuse(http.StatusForbidden, "API rate limit exceeded")
	if s.options.Quota == 0 || s.used < s.options.Quota {
		a = s.locate(req)
		if req.Method == http.MethodGet && a.status == http.StatusOK {
			etag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(append([]byte(token), a.body...)))
			a.header.Set("ETag", etag)
			if req.Header.Get("If-None-Match") == etag {
				a = &answer{status: http.StatusNotModified, header: http.Header{"Etag": {etag}}}
			}
		}
		if a.status != http.StatusNotModified {
			s.used++
		}
	}
	if s.grant.scopes != nil {
		a.header.Set("X-OAuth-Scopes", *s.grant.scopes)
	}
	s.stampQuota(a)
	return a
}

func (s *Server) stampQuota(a *answer) {
	if s.options.Quota == 0 || s.reset.IsZero() {
		return
	}
	a.header.Set("X-RateLimit-Limit", strconv.Itoa(s.options.Quota))
	a.header.Set("X-RateLimit-Remaining", strconv.Itoa(s.options.Quota-s.used))
	a.header.Set("X-RateLimit-Used", strconv.Itoa(s.used))
	a.header.Set("X-RateLimit-Reset", strconv.FormatInt(s.reset.Unix(), 10))
	a.header.Set("X-RateLimit-Resource", "core")
}

type repoKey struct{}

// locate finds the repository that a path names, and routes the rest of the path.
func (s *Server) locate(req *http.Request) *answer {
	path := strings.TrimPrefix(req.URL.Path, "/api/v3")
	parts := strings.Split(path, "/")[1:]
	var repo *Repo
	var rest []string
	switch {
	case req.URL.Path == "/graphql" || req.URL.Path == "/api/graphql":
		return s.graphQL(req)
	case path == "/user" && isBot(s.options.Login):
		return refuse(http.StatusForbidden, "Resource not accessible by integration")
	case path == "/user":
		return reply(http.StatusOK, userJSON(s.options.Login))
	case len(parts) >= 3 && parts[0] == "repos":
		name := parts[1] + "/" + parts[2]
		repo, rest = s.names[strings.ToLower(name)], parts[3:]
		if repo != nil && !repo.hidden && !strings.EqualFold(repo.name, name) {
			to := strings.Join(append([]string{repo.idURL()}, rest...), "/")
			if req.Method != http.MethodGet {
				return redirect(http.StatusTemporaryRedirect, to)
			}
			return redirect(http.StatusMovedPermanently, strings.TrimSuffix(to+"?"+req.URL.RawQuery, "?"))
		}
	case len(parts) >= 2 && parts[0] == "repositories":
		if i := slices.IndexFunc(s.repos, func(r *Repo) bool { return strconv.FormatInt(r.ID, 10) == parts[1] }); i >= 0 {
			repo, rest = s.repos[i], parts[2:]
		}
	}
	if repo == nil || repo.hidden || strings.HasSuffix(path, "/") {
		return notFound()
	}
	if a := s.grant.check(req.Method, rest); a != nil {
		return a
	}
	inner := req.Clone(context.WithValue(req.Context(), repoKey{}, repo))
	inner.URL.Path, inner.URL.RawPath = "/"+strings.Join(rest, "/"), ""
	a := &answer{header: http.Header{}}
	s.mux.ServeHTTP(a, inner)
	return a
}
