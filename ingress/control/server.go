// Package control serves the control API: steering commands, which it records
// for the reducer to judge, and the verbs by which an agent reaches GitHub
// without a token.
package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"loop/dispatch/outbox"
	"loop/ingress/github"
	"loop/spec"
	"loop/spec/api"
	"loop/spec/config"
)

// Options are a Server's dependencies. Log may be nil, and without a daemon so may the functions.
type Options struct {
	Ledger  spec.Ledger
	GitHub  *github.Client // for reading
	Outbox  *outbox.Outbox // for writing
	Config  *config.Config
	Version string
	Started time.Time                // when the daemon started; default: now
	Redact  func(text string) string // masks the secrets in a submission
	Nudge   func(spec.Ref)
	Stale   func(context.Context) ([]spec.Drift, error)
	Health  func(context.Context) error
	Page    func() string // where the page is served, or ""
	// PutImage saves an image in the workspace dir of an item that runs on another host, and returns its path there.
	PutImage func(ctx context.Context, item spec.Ref, dir, name string, data []byte) (string, error)
	// ReadLog returns what an item's agent has said and run, masked.
	ReadLog func(ctx context.Context, it *spec.Item, after spec.LogPosition, screen bool) (spec.Log, error)
	// FindDeletions records which of the comments that wait for a ticket's agent have been deleted.
	FindDeletions func(ctx context.Context, ticket spec.Ref) error
	Log           *slog.Logger
}

type Server struct {
	opts   atomic.Pointer[Options]
	routes map[string]*route // by "METHOD path"
}

// route is one operation. req and res are zero values of its bodies, for the contract test.
type route struct {
	serve       func(ctx context.Context, body io.Reader) (any, error)
	req, res    any
	forSessions bool // and not only for the operator
}

func New(opts Options) *Server {
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	opts.Started = cmp.Or(opts.Started, time.Now()).UTC()
	s := &Server{routes: map[string]*route{}}
	s.opts.Store(&opts)
	handle(s, api.HealthRoute, s.health)
	handle(s, api.StaleRoute, s.stale)
	handle(s, api.GitHubRoute, s.gitHub)
	handleVerb(s, api.NudgeRoute, (*call).nudge)
	handle(s, api.StartRoute, s.steer(spec.ControlStart))
	handle(s, api.StopRoute, s.steer(spec.ControlStop))
	handle(s, api.PauseRoute, s.steer(spec.ControlPause))
	handle(s, api.ResumeRoute, s.steer(spec.ControlResume))
	handle(s, api.RetryRoute, s.steer(spec.ControlRetry))
	handle(s, api.CleanupRoute, s.steer(spec.ControlCleanup))
	handle(s, api.RestartRoute, s.steer(spec.ControlRestart))
	handle(s, api.RevokeRoute, s.revoke)
	handle(s, api.SessionLogRoute, s.sessionLog)
	handleVerb(s, api.AskRoute, (*call).ask)
	handleVerb(s, api.SubmitRoute, (*call).submit)
	handleVerb(s, api.CommentRoute, (*call).postComment)
	handleVerb(s, api.ShowRoute, (*call).showTicket)
	handleVerb(s, api.CreateRoute, (*call).createPull)
	handleVerb(s, api.EditRoute, (*call).editPull)
	handleVerb(s, api.ReadyRoute, (*call).readyPull)
	handleVerb(s, api.LinkRoute, (*call).linkPull)
	handleVerb(s, api.ReplyRoute, (*call).reply)
	handleVerb(s, api.StatusRoute, (*call).pullStatus)
	handleVerb(s, api.LogsRoute, (*call).pullLogs)
	return s
}

// Follow has s answer, from now on, with the options of next.
func (s *Server) Follow(next *Server) { s.opts.Store(next.opts.Load()) }

func handle[Req, Res any](s *Server, r api.Route[Req, Res], f func(context.Context, Req) (Res, error)) {
	serve := func(ctx context.Context, body io.Reader) (any, error) {
		var req Req
		if r.Method != http.MethodGet {
			if err := decode(body, &req); err != nil {
				return nil, err
			}
		}
		return f(ctx, req)
	}
	s.routes[r.Method+" "+r.Path] = &route{serve: serve, req: *new(Req), res: *new(Res)}
}

// handleVerb is handle for what an agent may ask about an item.
func handleVerb[Req interface{ About() api.Target }, Res any](s *Server, r api.Route[Req, Res], f func(*call, context.Context, Req) (Res, error)) {
	handle(s, r, func(ctx context.Context, req Req) (res Res, err error) {
		c, err := s.begin(ctx, req.About(), false)
		if err != nil {
			return res, err
		}
		return f(c, ctx, req)
	})
	s.routes[r.Method+" "+r.Path].forSessions = true
}

// decode refuses unknown fields, so that an old daemon never ignores a newer client's option.
func decode(body io.Reader, req any) error {
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(req)
	if err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		}
		err = cmp.Or(err, errors.New("more follows the object"))
	}
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return fail(api.TooLarge, "send less", "the request is over %d bytes", api.MaxRequest)
	case strings.HasPrefix(err.Error(), "json: unknown field"):
		return fail(api.UnknownField, restartAdvice, "the request has an %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return fail(api.BadRequest, "send one JSON object, as openapi.yaml describes", "the request is malformed (%v)", err)
}

// RoundTrip answers a request from this process itself, for a verb that runs without a daemon.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	s.serveHTTP(answer, r)
	return answer.Result(), nil
}

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	caller := callerOf(r.Context())
	caller.pending = new([]func())
	ctx, cancel := context.WithTimeout(context.WithValue(r.Context(), callerKey{}, caller), api.MaxWork)
	defer cancel()
	res, err := s.answer(ctx, r, http.MaxBytesReader(w, r.Body, api.MaxRequest))
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		// Whatever the handlers did not classify came from reading the ledger.
		failure := fail(api.LedgerFailed, "run `loop doctor`", "read the ledger (%v)", err)
		errors.As(err, &failure)
		s.opts.Load().Log.Info("control request failed", "path", r.URL.EscapedPath(), "code", failure.Code, "cause", failure.Cause)
		w.WriteHeader(statuses[failure.Code])
		res = failure
	}
	// Any of these fails only if the caller has gone.
	if errors.Join(r.Context().Err(), json.NewEncoder(w).Encode(res), http.NewResponseController(w).Flush()) == nil {
		for _, f := range *caller.pending {
			f()
		}
	}
}

func (s *Server) answer(ctx context.Context, r *http.Request, body io.Reader) (any, error) {
	route, ok := s.routes[r.Method+" "+r.URL.Path]
	if !ok {
		return nil, fail(api.UnknownRoute, restartAdvice, "loop %s has no %s %s", s.opts.Load().Version, r.Method, r.URL.Path)
	}
	if callerOf(ctx).session != "" && !route.forSessions {
		return nil, fail(api.NotYours, "ask for it with `loop ask`", "a session can use only the agent's verbs, and %s is for the operator", r.URL.Path)
	}
	return route.serve(ctx, body)
}
