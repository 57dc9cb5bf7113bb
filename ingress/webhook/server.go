// Package webhook receives GitHub's webhooks, and acknowledges one only after
// the ledger has committed it.
package webhook

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"mime"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"loop/ingress"
	"loop/spec"
	"loop/spec/api"
)

const (
	// GitHub gives up on a delivery after 10 seconds, and Enterprise Server after 30.
	headerTimeout = 10 * time.Second
	ioTimeout     = time.Minute
	// maxHeader is several times what GitHub and a few proxies send.
	maxHeader = 16 << 10
	// shutdownGrace lets the deliveries under way be committed and answered.
	shutdownGrace = 2 * time.Second
)

// Ledger is what the server needs of the engine.
type Ledger interface {
	Submit(ctx context.Context, events ...spec.Event) ([]spec.Entry, error)
	// Health returns nil if a commit can be made. It answers in a few seconds, and is cheap however often it is called.
	Health(ctx context.Context) error
}

// Server answers POST /webhook and GET /healthz.
type Server struct {
	ledger     Ledger
	secret     atomic.Pointer[[]byte]
	log        *slog.Logger
	bodies     *bodyLimits
	conns      *connLimiter
	lastWarned atomic.Int64 // the second in which a refusal was last logged
}

// New refuses an empty secret, with which anyone could sign.
func New(ledger Ledger, secret string, log *slog.Logger) (*Server, error) {
	if strings.TrimSpace(secret) == "" {
		return nil, errors.New("the webhook secret is empty: set the variable that webhook.secretEnv names, or remove webhook from the configuration")
	}
	log = cmp.Or(log, slog.New(slog.DiscardHandler))
	s := &Server{ledger: ledger, log: log, bodies: newBodyLimits(), conns: &connLimiter{limit: maxConns, open: map[net.Conn]*connStatus{}}}
	s.secret.Store(new([]byte(secret)))
	return s, nil
}

// Follow makes s use next's secret from now on. A reload calls it, so that s keeps its connections.
func (s *Server) Follow(next *Server) { s.secret.Store(next.secret.Load()) }

// Serve answers on listener until ctx ends, and closes it.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	// A commit goes on after its sender hangs up, because GitHub does not repeat a delivery that timed out.
	commits, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()

	mux := http.NewServeMux()
	mux.HandleFunc("POST /webhook", func(w http.ResponseWriter, r *http.Request) { s.handle(commits, w, r) })
	mux.HandleFunc("GET /healthz", s.health)
	server := &http.Server{
		Handler:                      mux,
		ReadHeaderTimeout:            headerTimeout,
		ReadTimeout:                  ioTimeout,
		WriteTimeout:                 ioTimeout,
		IdleTimeout:                  ioTimeout,
		MaxHeaderBytes:               maxHeader,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		ConnContext:                  func(base context.Context, c net.Conn) context.Context { return s.conns.admit(base, c, ctx.Done()) },
		ConnState:                    s.conns.onStateChange,
	}
	return api.Serve(ctx, server, listener, shutdownGrace)
}

// health gives no cause, which may name a path, since anyone can ask.
func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if s.ledger.Health(r.Context()) != nil {
		answer(w, http.StatusServiceUnavailable, "the ledger cannot be written: see the daemon's log")
		return
	}
	answer(w, http.StatusOK, "ok")
}

// refusal is why a request was not recorded.
type refusal struct {
	status int
	reason string // for the sender
	cause  error  // for the log
}

func (s *Server) handle(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	refused := s.receive(ctx, r)
	if refused == nil {
		answer(w, http.StatusAccepted, "recorded")
		return
	}
	// Anyone can cause a refusal, so log at most one a second.
	now := time.Now().Unix()
	if s.lastWarned.Swap(now) != now {
		log := s.log.With("status", refused.status, "reason", refused.reason, "from", r.RemoteAddr)
		if refused.cause != nil {
			log = log.With("error", refused.cause)
		}
		log.Warn("webhook refused")
	}
	// Answer at once, then read what is still being sent. Closing with unread
	// data would reset the connection, and the sender might never see the reason.
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex() // HTTP/1 supports it
	w.Header().Set("Connection", "close")
	answer(w, refused.status, refused.reason)
	if control.Flush() == nil {
		_, _ = io.CopyN(io.Discard, r.Body, 2*MaxBody)
	}
}

func (s *Server) receive(ctx context.Context, r *http.Request) *refusal {
	if r.ContentLength > MaxBody {
		return tooLarge
	}
	digits, prefixed := strings.CutPrefix(r.Header.Get("X-Hub-Signature-256"), "sha256=")
	signature, err := hex.DecodeString(digits)
	if !prefixed || err != nil || len(signature) != sha256.Size {
		return &refusal{status: http.StatusUnauthorized, reason: "no sha256= signature in X-Hub-Signature-256: give the webhook a secret on GitHub"}
	}

	mac := hmac.New(sha256.New, *s.secret.Load())
	body, refused := s.bodies.read(io.TeeReader(r.Body, mac), r.ContentLength)
	if refused != nil {
		return refused
	}
	defer body.close()
	if !hmac.Equal(mac.Sum(nil), signature) {
		return &refusal{status: http.StatusUnauthorized, reason: "wrong signature: GitHub and loop must have the same webhook secret"}
	}
	s.conns.protect(r.Context())

	payload, err := body.load(ctx)
	if err != nil {
		return &refusal{http.StatusServiceUnavailable, "not recorded: the body could not be held; redeliver it", err}
	}
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType == "application/x-www-form-urlencoded" {
		if payload, err = formPayload(payload); err != nil {
			return &refusal{status: http.StatusBadRequest, reason: err.Error()}
		}
	}
	event, err := ingress.Translate(spec.SourceWebhook, r.Header.Get("X-GitHub-Event"), payload)
	if err != nil {
		return &refusal{status: http.StatusBadRequest, reason: err.Error()}
	}
	body.freeMemory()
	if _, err := s.ledger.Submit(ctx, event); err != nil {
		return &refusal{http.StatusServiceUnavailable, "perhaps not recorded: the ledger could not be written; redeliver it", err}
	}
	return nil
}

func answer(w http.ResponseWriter, status int, line string) {
	// Start the write timeout again, since the wait for the commit may have used it up.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(ioTimeout))
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(line)+1))
	w.WriteHeader(status)
	_, _ = io.WriteString(w, line+"\n")
}
