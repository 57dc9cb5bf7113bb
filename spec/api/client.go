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
)

const (
	// MaxWork is how long the daemon works on one request: enough to sit out a
	// one-minute rate limit, and less than the two minutes that agents give a command.
	MaxWork = 100 * time.Second
	// callTimeout leaves the daemon time to say why it ran out of its own.
	callTimeout = MaxWork + 15*time.Second
	// quickTimeout is for a call that touches neither GitHub nor the disk.
	quickTimeout = 10 * time.Second
)

type Client struct{ Transport http.RoundTripper }

// NewClient returns a client of the operator's socket. Whether a daemon runs shows at the first call.
func NewClient(stateDir string) *Client { return NewClientAt(SocketPath(stateDir)) }

// NewClientAt returns a client of the socket at path. It keeps no connection open.
func NewClientAt(path string) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return Dial(ctx, path) }
	return &Client{&http.Transport{DisableKeepAlives: true, DialContext: dial}}
}

func (route Route[Req, Res]) Call(ctx context.Context, c *Client, req Req) (res Res, err error) {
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
	response, err := (&http.Client{Transport: c.Transport, Timeout: callTimeout}).Do(request)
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

func (c *Client) Health(ctx context.Context) (Health, error) {
	ctx, cancel := context.WithTimeout(ctx, quickTimeout)
	defer cancel()
	return HealthRoute.Call(ctx, c, Empty{})
}
