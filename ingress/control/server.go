// Package control serves the control API: steering commands, which it records
// for the reducer to judge, and the verbs by which an agent reaches GitHub
// without a token.
package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"loop/ingress/github"
	"loop/spec"
	"loop/spec/api"
	"loop/spec/config"
)

const (
	// readTimeout is ample for a megabyte over a local socket.
	readTimeout = 30 * time.Second
	// drainTimeout lets a post that is under way finish and be recorded, without holding up a stop.
	drainTimeout = 3 * time.Second
)

// Ledger is the part of spec.Ledger that the server uses.
type Ledger interface {
	Submit(ctx context.Context, events ...spec.Event) ([]spec.Entry, error)
	Events(ctx context.Context, seqs ...int64) ([]spec.Event, error)
	Global() *spec.Global
	Item(ctx context.Context, ref spec.Ref) (*spec.Item, error)
}

// Options are a Server's dependencies. Nudge, Stale and Log may be nil.
type Options struct {
	Ledger  Ledger
	GitHub  *github.Client
	Config  *config.Config
	Version string
	Started time.Time // when the daemon started; default: now
	Nudge   func(spec.Ref)
	Stale   func(context.Context) ([]spec.Drift, error)
	Log     *slog.Logger
}

// Server answers the control API. Its api.Verbs can also be called directly.
type Server struct {
	opts   Options
	routes map[string]route // by "METHOD path"
	unsure unsurePosts
	next   atomic.Pointer[Server] // answers in its place, if set
}

// route is one operation. req and res are zero values of its bodies, for the contract test.
type route struct {
	serve    func(ctx context.Context, body io.Reader) (any, error)
	req, res any
}

// New returns a server.
func New(opts Options) *Server {
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	opts.Started = cmp.Or(opts.Started, time.Now()).UTC()
	s := &Server{opts: opts, routes: map[string]route{}}
	handle(s, api.HealthRoute, s.health)
	handle(s, api.StaleRoute, s.stale)
	handle(s, api.NudgeRoute, s.nudge)
	handle(s, api.StartRoute, s.steer(spec.ControlStart))
	handle(s, api.StopRoute, s.steer(spec.ControlStop))
	handle(s, api.PauseRoute, s.steer(spec.ControlPause))
	handle(s, api.ResumeRoute, s.steer(spec.ControlResume))
	handle(s, api.RetryRoute, s.steer(spec.ControlRetry))
	handle(s, api.CleanupRoute, s.steer(spec.ControlCleanup))
	handle(s, api.RestartRoute, s.steer(spec.ControlRestart))
	handle(s, api.AskRoute, s.Ask)
	handle(s, api.CommentRoute, s.Comment)
	handle(s, api.ShowRoute, s.ShowTicket)
	handle(s, api.CreateRoute, s.CreatePull)
	handle(s, api.EditRoute, s.EditPull)
	handle(s, api.ReadyRoute, s.ReadyPull)
	handle(s, api.LinkRoute, s.LinkPull)
	handle(s, api.ReplyRoute, s.Reply)
	handle(s, api.StatusRoute, s.PullStatus)
	handle(s, api.LogsRoute, s.PullLogs)
	return s
}

func handle[Req, Res any](s *Server, r api.Route[Req, Res], f func(context.Context, Req) (Res, error)) {
	s.routes[r.Method+" "+r.Path] = route{
		req: *new(Req),
		res: *new(Res),
		serve: func(ctx context.Context, body io.Reader) (any, error) {
			var req Req
			if r.Method != http.MethodGet {
				if err := decode(body, &req); err != nil {
					return nil, err
				}
			}
			return f(ctx, req)
		},
	}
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

// Serve answers requests until ctx ends, and closes the listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:      http.HandlerFunc(s.serveHTTP),
		ConnContext:  withPeer,
		ReadTimeout:  readTimeout,
		WriteTimeout: api.MaxWork + readTimeout,
		ErrorLog:     slog.NewLogLogger(s.opts.Log.Handler(), slog.LevelWarn),
	}
	defer server.Close()
	defer listener.Close() // now, even if the goroutine has not begun
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return fmt.Errorf("serve the control socket: %w", err)
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(drain); err != nil {
		s.opts.Log.Warn("control requests were cut short", "error", err)
	}
	return nil
}

// Follow has next answer the requests that come to s from now on.
func (s *Server) Follow(next *Server) { s.next.Store(next) }

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	res, err := cmp.Or(s.next.Load(), s).answer(w, r)
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		// Whatever the handlers did not classify came from reading the ledger.
		failure := fail(api.LedgerFailed, "run `loop doctor`", "read the ledger (%v)", err)
		errors.As(err, &failure)
		s.opts.Log.Info("control request failed", "path", r.URL.EscapedPath(), "code", failure.Code, "cause", failure.Cause)
		w.WriteHeader(statuses[failure.Code])
		res = failure
	}
	_ = json.NewEncoder(w).Encode(res) // it fails only if the caller has gone
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request) (any, error) {
	route, ok := s.routes[r.Method+" "+r.URL.Path]
	if !ok {
		return nil, fail(api.UnknownRoute, restartAdvice, "loop %s has no %s %s", s.opts.Version, r.Method, r.URL.Path)
	}
	ctx, cancel := context.WithTimeout(r.Context(), api.MaxWork)
	defer cancel()
	return route.serve(ctx, http.MaxBytesReader(w, r.Body, api.MaxRequest))
}

func (s *Server) health(context.Context, api.Empty) (api.Health, error) {
	return api.Health{Version: s.opts.Version, PID: os.Getpid(), Instance: s.opts.Config.Instance, Started: s.opts.Started}, nil
}

func (s *Server) stale(ctx context.Context, _ api.Empty) (api.Stale, error) {
	stale := api.Stale{Sessions: []spec.Drift{}}
	if s.opts.Stale == nil {
		return stale, nil
	}
	sessions, err := s.opts.Stale(ctx)
	if err != nil {
		return stale, fail(api.Unchecked, "correct that and try again", "the daemon cannot check its sessions (%v)", err)
	}
	stale.Sessions = append(stale.Sessions, sessions...)
	return stale, nil
}
