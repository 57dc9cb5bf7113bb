package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"loop/spec"
)

const (
	// MaxWork is how long the daemon works on one request: enough to sit out a
	// one-minute rate limit, and less than the two minutes that agents give a command.
	MaxWork = 100 * time.Second
	// callTimeout leaves the daemon time to say why it ran out of its own.
	callTimeout = MaxWork + 15*time.Second
	// quickTimeout is for calls that touch neither GitHub nor the disk.
	quickTimeout = 10 * time.Second
)

// Client calls the daemon on one socket. It keeps no connection open.
type Client struct{ http *http.Client }

// NewClient returns a client of the operator's socket. Whether a daemon runs shows at the first call.
func NewClient(stateDir string) *Client { return NewClientAt(SocketPath(stateDir)) }

// NewClientAt returns a client of the socket at path.
func NewClientAt(path string) *Client {
	return &Client{http: &http.Client{
		Timeout: callTimeout,
		Transport: &http.Transport{
			DisableKeepAlives: true,
			DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return Dial(ctx, path) },
		},
	}}
}

func call[Req, Res any](ctx context.Context, c *Client, route Route[Req, Res], req Req) (res Res, err error) {
	var body []byte
	if route.Method != http.MethodGet {
		if body, err = json.Marshal(req); err != nil {
			return res, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, route.Method, "http://loop"+route.Path, bytes.NewReader(body))
	if err != nil {
		return res, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if errors.Is(err, ErrNoDaemon) {
		return res, ErrNoDaemon
	} else if err != nil {
		err = fmt.Errorf("no answer from the daemon: %w", errors.Unwrap(err)) // without the made-up URL
		if dial, ok := errors.AsType[*net.OpError](err); route.Method != http.MethodGet && (!ok || dial.Op != "dial") {
			err = fmt.Errorf("%w; it may have acted all the same, so look with `loop ticket show` before you post again", err)
		}
		return res, err
	}
	defer response.Body.Close()
	// The answer ends once the daemon has recorded that it was given, and only then is the same command a new one.
	defer io.Copy(io.Discard, response.Body) //nolint:errcheck // the result has been read by then
	if response.StatusCode != http.StatusOK {
		return res, failure(response)
	}
	if err := json.NewDecoder(response.Body).Decode(&res); err != nil {
		return res, fmt.Errorf("read the daemon's answer: %w", err)
	}
	return res, nil
}

func failure(response *http.Response) error {
	var e Error
	if err := json.NewDecoder(response.Body).Decode(&e); err == nil && e.Code != "" {
		return &e
	}
	if response.StatusCode == http.StatusNotFound {
		return ErrTooOld
	}
	return fmt.Errorf("the daemon answered %s", response.Status)
}

// Health says which daemon runs.
func (c *Client) Health(ctx context.Context) (Health, error) {
	ctx, cancel := context.WithTimeout(ctx, quickTimeout)
	defer cancel()
	return call(ctx, c, HealthRoute, Empty{})
}

// Stale says which sessions are stale, by the daemon's own environment.
func (c *Client) Stale(ctx context.Context) (Stale, error) {
	return call(ctx, c, StaleRoute, Empty{})
}

// Nudge has the daemon look at an item's session now.
func (c *Client) Nudge(ctx context.Context, item spec.Ref) error {
	ctx, cancel := context.WithTimeout(ctx, quickTimeout)
	defer cancel()
	_, err := call(ctx, c, NudgeRoute, Target{Item: string(item)})
	return err
}

// Steer sends a steering command, such as StopRoute.
func (c *Client) Steer(ctx context.Context, command SteerRoute, req Target) (Outcome, error) {
	return call(ctx, c, command, req)
}

// Ask posts a question.
func (c *Client) Ask(ctx context.Context, req TextRequest) (Posted, error) {
	return call(ctx, c, AskRoute, req)
}

// Comment posts a comment.
func (c *Client) Comment(ctx context.Context, req TextRequest) (Posted, error) {
	return call(ctx, c, CommentRoute, req)
}

// ShowTicket reads a ticket and its thread.
func (c *Client) ShowTicket(ctx context.Context, req ShowRequest) (Ticket, error) {
	return call(ctx, c, ShowRoute, req)
}

// CreatePull opens a pull request and links it.
func (c *Client) CreatePull(ctx context.Context, req CreateRequest) (Linked, error) {
	return call(ctx, c, CreateRoute, req)
}

// EditPull changes a pull request's title, body or base.
func (c *Client) EditPull(ctx context.Context, req EditRequest) (Changed, error) {
	return call(ctx, c, EditRoute, req)
}

// ReadyPull takes a pull request out of draft.
func (c *Client) ReadyPull(ctx context.Context, req PullRequest) (Changed, error) {
	return call(ctx, c, ReadyRoute, req)
}

// LinkPull links a pull request to the item.
func (c *Client) LinkPull(ctx context.Context, req PullRequest) (Linked, error) {
	return call(ctx, c, LinkRoute, req)
}

// Reply posts in a review thread.
func (c *Client) Reply(ctx context.Context, req ReplyRequest) (Posted, error) {
	return call(ctx, c, ReplyRoute, req)
}

// PullStatus reads checks and reviews.
func (c *Client) PullStatus(ctx context.Context, req StatusRequest) (PullStatus, error) {
	return call(ctx, c, StatusRoute, req)
}

// PullLogs reads the end of each failed job's log.
func (c *Client) PullLogs(ctx context.Context, req LogsRequest) (PullLogs, error) {
	return call(ctx, c, LogsRoute, req)
}
