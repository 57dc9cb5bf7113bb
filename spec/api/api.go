// Package api is the control API that openapi.yaml describes: its routes, its
// bodies and a client.
package api

import (
	"errors"
	"slices"
	"time"

	"loop/spec"
)

// Route is an operation that takes a Req and answers with a Res.
type Route[Req, Res any] struct{ Method, Path string }

type SteerRoute = Route[Target, Outcome]

var (
	HealthRoute     = Route[Empty, Health]{"GET", "/api/v1/health"}
	StaleRoute      = Route[Empty, Stale]{"GET", "/api/v1/sessions/stale"}
	GitHubRoute     = Route[Empty, GitHub]{"GET", "/api/v1/github"}
	NudgeRoute      = Route[Target, Empty]{"POST", "/api/v1/sessions/nudge"}
	StartRoute      = SteerRoute{"POST", "/api/v1/sessions/start"}
	StopRoute       = SteerRoute{"POST", "/api/v1/sessions/stop"}
	PauseRoute      = SteerRoute{"POST", "/api/v1/sessions/pause"}
	ResumeRoute     = SteerRoute{"POST", "/api/v1/sessions/resume"}
	RetryRoute      = SteerRoute{"POST", "/api/v1/sessions/retry"}
	CleanupRoute    = SteerRoute{"POST", "/api/v1/sessions/cleanup"}
	RestartRoute    = SteerRoute{"POST", "/api/v1/sessions/restart"}
	RevokeRoute     = Route[RevokeRequest, Empty]{"POST", "/api/v1/grants/revoke"}
	SessionLogRoute = Route[SessionLogRequest, spec.Log]{"POST", "/api/v1/sessions/log"}
	AskRoute        = Route[TextRequest, Posted]{"POST", "/api/v1/sessions/ask"}
	SubmitRoute     = Route[SubmitRequest, Submitted]{"POST", "/api/v1/sessions/submit"}
	CommentRoute    = Route[TextRequest, Posted]{"POST", "/api/v1/tickets/comment"}
	ShowRoute       = Route[ShowRequest, Ticket]{"POST", "/api/v1/tickets/show"}
	CreateRoute     = Route[CreateRequest, Linked]{"POST", "/api/v1/pulls/create"}
	EditRoute       = Route[EditRequest, Changed]{"POST", "/api/v1/pulls/edit"}
	ReadyRoute      = Route[PullRequest, Changed]{"POST", "/api/v1/pulls/ready"}
	LinkRoute       = Route[PullRequest, Linked]{"POST", "/api/v1/pulls/link"}
	ReplyRoute      = Route[ReplyRequest, Posted]{"POST", "/api/v1/pulls/reply"}
	StatusRoute     = Route[StatusRequest, PullStatus]{"POST", "/api/v1/pulls/status"}
	LogsRoute       = Route[LogsRequest, PullLogs]{"POST", "/api/v1/pulls/logs"}
)

// MaxRequest bounds a request's bytes. GitHub's longest comment fits, however it is escaped.
const MaxRequest = 1 << 20

type Empty struct{}

// Health says which daemon answers, and whether it can record events.
type Health struct {
	Version  string    `json:"version"`
	PID      int       `json:"pid"`
	Instance string    `json:"instance"`
	Started  time.Time `json:"started"`
	// Problem says why no commit can be made. It is absent if one can.
	Problem string `json:"problem,omitempty"`
	Page    string `json:"page,omitempty"` // the host and port at which it serves the page
}

// GitHub says what keeps the daemon from using GitHub now.
type GitHub struct {
	TokenError string       `json:"token_error,omitempty"` // set if GitHub refuses the token
	Limits     []spec.Limit `json:"limits,omitempty"`      // GitHub's rate limits that are in force
}

// Stale is the sessions that a restart would give another environment.
type Stale struct {
	Sessions []spec.Drift `json:"sessions"`
}

// Target is the item that a request is about, and who makes it.
type Target struct {
	Item  string `json:"item"`            // as typed: the daemon resolves it
	Agent string `json:"agent,omitempty"` // the calling agent's own work item; empty for a person. A session's socket ignores it
}

// About returns the Target of any request that embeds one.
func (t Target) About() Target { return t }

// SessionLogRequest asks what an item's agent has said and run.
type SessionLogRequest struct {
	Item   string           `json:"item"`
	After  spec.LogPosition `json:"after,omitzero"`
	Screen bool             `json:"screen,omitempty"` // its terminal's text is wanted instead
}

type RevokeRequest struct {
	Grant int64 `json:"grant"`
}

// Outcome is what the reducer made of a steering command.
type Outcome struct {
	Item      spec.Ref   `json:"item"`
	Seq       int64      `json:"seq"`
	Decisions []Decision `json:"decisions"`
}

// Decision is a spec.Decision without the detail that only the reducer needs.
type Decision struct {
	Kind   spec.DecisionKind `json:"kind"`
	Item   spec.Ref          `json:"item,omitempty"`
	Reason spec.Reason       `json:"reason"`
}

// Refused returns why the command was refused, or "" if it was not.
func (o Outcome) Refused() spec.IgnoreReason {
	// Noting what the command showed of a pull request comes before the verdict.
	i := slices.IndexFunc(o.Decisions, func(d Decision) bool { return d.Kind != spec.DecideTrack && d.Kind != spec.DecideLink })
	if i >= 0 && o.Decisions[i].Kind == spec.DecideIgnore {
		return spec.IgnoreReason(o.Decisions[i].Reason)
	}
	return ""
}

// Code is the kind of an Error, as a short stable name.
type Code string

const (
	BadRequest   Code = "bad-request"
	TooLarge     Code = "too-large"
	UnknownRoute Code = "unknown-route"
	UnknownField Code = "unknown-field"
	UnknownRepo  Code = "unknown-repo"
	NotFound     Code = "not-found"
	NotYours     Code = "not-yours" // the ticket is not the calling agent's to change, or the route is the operator's
	NotPushed    Code = "not-pushed"
	WrongStep    Code = "wrong-step"     // the item's workflow does not allow it now
	TooManyPosts Code = "too-many-posts" // the agent has reached ticket.maxPosts
	GitHubFailed Code = "github"
	Unsure       Code = "unsure" // GitHub may or may not have the post
	LedgerFailed Code = "ledger"
	Unchecked    Code = "unchecked" // tmux, a host or env.file could not be read
)

// Error is the body of every failure.
type Error struct {
	Code  Code   `json:"code"`
	Cause string `json:"cause"`
	Fix   string `json:"fix"`
}

func (e *Error) Error() string { return e.Cause + ": " + e.Fix }

// Is makes a route or field that the daemon does not know an ErrTooOld.
func (e *Error) Is(target error) bool {
	return target == ErrTooOld && (e.Code == UnknownRoute || e.Code == UnknownField)
}

// After either of these, the daemon has certainly done nothing.
var (
	ErrNoDaemon = errors.New("the daemon is not running")
	ErrTooOld   = errors.New("the daemon is too old for this command")
)
