package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/yamux"

	"loop/spec"
	"loop/spec/host"
)

const (
	// MaxAnswer holds every prompt of a long session, which is what a restarted daemon is told.
	MaxAnswer = 32 << 20
	// maxValues keeps an answer of many tiny values from growing a hundredfold in memory.
	maxValues = 200_000
	// maxFailure bounds an error's text.
	maxFailure = 4 << 10
	// causeHeader names the errors of causes that a failure wraps.
	causeHeader = "Loop-Cause"
)

// causes are the errors that keep their identity on a link. Those that hold up a whole
// repository are not among them: only the daemon's own git can tell of an outage.
var causes = map[string]error{
	"no-answer": host.ErrNoAnswer, "other-agent": host.ErrOtherAgent, "pull-unread": host.ErrPullUnread,
	"branch-clash": host.ErrBranchClash, "no-base": host.ErrNoBase, "request-closed": host.ErrRequestClosed,
	"disk-full": syscall.ENOSPC, "quota": syscall.EDQUOT, "unsupported": errors.ErrUnsupported,
}

// Failure is the host's own word that a call failed.
type Failure struct {
	text   string
	causes []error
}

func (f *Failure) Error() string   { return f.text }
func (f *Failure) Unwrap() []error { return f.causes }

// Fail answers a request with an error.
func Fail(w http.ResponseWriter, err error) {
	for name, cause := range causes {
		if errors.Is(err, cause) {
			w.Header().Add(causeHeader, name)
		}
	}
	http.Error(w, err.Error(), http.StatusUnprocessableEntity)
}

// Client makes calls on a link, each on a stream of its own.
type Client struct{ transport *http.Transport }

func NewClient(session *yamux.Session) Client {
	return Client{&http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return session.Open() },
		DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: maxLine,
	}}
}

// Post returns the answer's body. The error is a *Failure, or else wraps host.ErrNoAnswer.
func (c Client) Post(ctx context.Context, path string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://host"+path, body)
	if err != nil {
		return nil, noAnswer(err)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, noAnswer(err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxFailure))
	if err != nil || response.StatusCode != http.StatusUnprocessableEntity {
		return nil, noAnswer(errors.Join(fmt.Errorf("status %d", response.StatusCode), err))
	}
	failure := &Failure{text: spec.Printable(strings.TrimSpace(string(text)))}
	for name, cause := range causes {
		if slices.Contains(response.Header.Values(causeHeader), name) {
			failure.causes = append(failure.causes, cause)
		}
	}
	return nil, failure
}

func noAnswer(cause error) error {
	return fmt.Errorf("%w: no answer on the link to its host: %w", host.ErrNoAnswer, cause)
}

// Call is the name of a call that takes a Req and answers with a Res.
type Call[Req, Res any] string

func (c Call[Req, Res]) Do(ctx context.Context, client Client, req Req) (res Res, _ error) {
	request, err := json.Marshal(req)
	if err != nil {
		return res, err
	}
	body, err := client.Post(ctx, "/"+string(c), bytes.NewReader(request))
	if err != nil {
		return res, err
	}
	defer body.Close()
	answer, err := io.ReadAll(io.LimitReader(body, MaxAnswer+1))
	if err == nil && (len(answer) > MaxAnswer || hasTooManyValues(answer)) {
		err = errors.New("the answer is too large")
	}
	if err == nil {
		err = json.Unmarshal(answer, &res)
	}
	if err != nil {
		return *new(Res), noAnswer(err)
	}
	return res, nil
}

func hasTooManyValues(answer []byte) bool {
	if len(answer) < maxValues {
		return false
	}
	decoder := json.NewDecoder(bytes.NewReader(answer))
	for range maxValues {
		if _, err := decoder.Token(); err != nil {
			return false
		}
	}
	return true
}

// Handle has mux answer the call with serve.
func (c Call[Req, Res]) Handle(mux *http.ServeMux, serve func(context.Context, Req) (Res, error)) {
	mux.HandleFunc("POST /"+string(c), func(w http.ResponseWriter, r *http.Request) {
		var req Req
		request, err := io.ReadAll(r.Body) // only at its end does the server begin to watch for a caller that has gone
		if err != nil || json.Unmarshal(request, &req) != nil {
			http.Error(w, "the request is not whole", http.StatusBadRequest)
		} else if res, err := serve(r.Context(), req); err != nil {
			Fail(w, err)
		} else {
			_ = json.NewEncoder(w).Encode(res) // it fails only if the caller has gone
		}
	})
}
