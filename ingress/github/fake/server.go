// Package fake is a stateful stand-in for GitHub's API and webhooks. Go
// methods play the people; the API answers as GitHub does, quirks included.
// All of it is safe for concurrent use.
package fake

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

// Options configure a Server. The zero value works.
type Options struct {
	Token string // the only token accepted; empty accepts any
	Login string // the token's user, "octocat" by default; "name[bot]" makes it an App's token
	Quota int    // requests an hour; 0 means no limit and no headers, as on Enterprise
	Now   func() time.Time
	// Head resolves the branch of a pull request made through the API; "" means
	// that it was never pushed. If nil, every branch exists at a made-up commit.
	Head   func(repo, branch string) string
	Quirks Quirks
}

// Quirks are behaviours that GitHub does not document. Each one that is set gives the less likely behaviour.
type Quirks struct {
	SinceExclusive      bool          // since means "after", not "at or after"
	DraftKeepsTime      bool          // submitting a review leaves its comments' updated_at alone
	DraftGetsNewID      bool          // submitting a review gives its comments new ids
	ReviewLeavesPull    bool          // a review does not move its pull request's updated_at
	CIMovesPull         bool          // a CI result moves its pull request's updated_at
	MergeOnly           bool          // a merge lists no closed event beside the merged one
	SharedIDs           bool          // ids of different kinds collide
	IssuesOffIsGone     bool          // with issues off, the repository-wide issue lists answer 410
	EditedOnSubmit      bool          // submitting a review sends an edited webhook too
	WebhookFirst        bool          // a post's webhook arrives before its 201
	NoDependencySummary bool          // issues do not say how many others block them
	Lag                 time.Duration // how late a new comment shows in repository-wide lists
}

// Contrary sets every quirk but Lag.
func Contrary() Quirks {
	return Quirks{true, true, true, true, true, true, true, true, true, true, true, 0}
}

type Server struct {
	options       Options
	root, logRoot string // no trailing slash; job logs are on a host of their own
	mux           *http.ServeMux
	listeners     []*http.Server
	closing       chan struct{}
	closeOnce     sync.Once

	mu       sync.Mutex
	offset   time.Duration
	frozen   time.Time
	ids      map[string]int64
	repos    []*Repo
	names    map[string]*Repo // lower case, former names too
	blocked  []*Issue         // those that have ever had a blocker
	down     bool
	faults   []*Fault
	requests []Request
	before   func(Request)
	used     int
	reset    time.Time
	hooks    hooks
	apps     []*App
	grant    grant // of the token

	attachments map[string]Attachment // by id
}

// New returns a server with no socket: reach it through Transport.
func New(o Options) *Server {
	o.Login = cmp.Or(o.Login, "octocat")
	if o.Now == nil {
		o.Now = time.Now
	}
	s := &Server{
		options: o, root: "http://github.invalid", logRoot: "http://logs.invalid",
		mux: http.NewServeMux(), closing: make(chan struct{}),
		ids: map[string]int64{}, names: map[string]*Repo{}, attachments: map[string]Attachment{},
	}
	s.routes()
	return s
}

// Start returns a server that listens on loopback until Close.
func Start(o Options) (*Server, error) {
	s := New(o)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, root := range []*string{&s.root, &s.logRoot} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			s.Close()
			return nil, err
		}
		*root = "http://" + listener.Addr().String()
		server := &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
		s.listeners = append(s.listeners, server)
		go server.Serve(listener) //nolint:errcheck // it ends with Close
	}
	return s, nil
}

// Close stops listening and ends every request.
func (s *Server) Close() {
	s.closeOnce.Do(func() { close(s.closing) })
	for _, server := range s.listeners {
		server.Close()
	}
}

// URL is the value for github.baseURL.
func (s *Server) URL() string { return s.root + "/" }

// Transport calls the server on the caller's goroutine, with no socket.
func (s *Server) Transport() http.RoundTripper { return direct{s} }

type direct struct{ s *Server }

func (d direct) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer req.Body.Close()
	}
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	recorder := httptest.NewRecorder()
	if !d.s.serve(recorder, req.Clone(req.Context())) {
		return nil, cmp.Or(req.Context().Err(), errors.New("connection reset"))
	}
	resp := recorder.Result()
	resp.Request = req
	return resp, nil
}

// Now is GitHub's clock, in whole seconds.
func (s *Server) Now() time.Time {
	defer s.lock()()
	return s.now()
}

func (s *Server) now() time.Time {
	return cmp.Or(s.frozen, s.options.Now()).Add(s.offset).UTC().Truncate(time.Second)
}

// SetNow stops the clock at t.
func (s *Server) SetNow(t time.Time) {
	defer s.lock()()
	s.frozen, s.offset = t, 0
}

// Advance moves the clock, stopped or running, by d.
func (s *Server) Advance(d time.Duration) {
	defer s.lock()()
	s.offset += d
}

// lock takes the lock. The function that it returns unlocks, and then delivers the webhooks that were queued meanwhile.
func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return func() {
		due := s.hooks.takeDue()
		s.mu.Unlock()
		s.Deliver(due...)
	}
}

// firstID is past 32 bits, as real ids are.
const firstID = 5_000_000_000

func (s *Server) nextID(kind string) int64 {
	if !s.options.Quirks.SharedIDs {
		kind = ""
	}
	s.ids[kind]++
	return firstID + s.ids[kind]
}
