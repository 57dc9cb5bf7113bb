// Package wire is the protocol between the daemon and `loop host`. A link is one
// byte stream, and serves one item. It opens with a few lines of JSON; then yamux
// carries streams both ways, with a heartbeat, and the daemon's calls are HTTP.
package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/yamux"

	"loop/spec"
)

// Protocol must be raised with any change that an older end would misread or pass over.
const Protocol = 2

const (
	// A link that is silent for both of these is lost.
	heartbeat, heartbeatAnswer = 10 * time.Second, 15 * time.Second
	// MaxStreams is how many streams a host may have open, and again how many may wait.
	MaxStreams = 16
	// maxLine bounds a line of the handshake, and all that a login script prints before it.
	maxLine = 8 << 10
)

// Op is what `loop host` is to do with an item's place.
type Op string

const (
	Join  Op = "join"  // connect to its host, which is started if need be
	Visit Op = "visit" // connect only if its host runs
	Stop  Op = "stop"  // end its host, and keep its files
	Erase Op = "erase" // end its host, and delete its files
)

// Order is the first line that `loop host` reads. To Stop or Erase, it greets, waits for a Hello, acts, and greets again.
type Order struct {
	Protocol int
	Op       Op
	Instance string
	Item     spec.Ref
}

// Greeting is the first line that it writes. Its first two fields must never change.
type Greeting struct {
	Protocol int    `json:"loop_host"`
	Error    string `json:"error,omitempty"`
	Epoch    int64  // of the last daemon's link
	Now      time.Time
}

// Hello answers a Greeting. The host takes a daemon's link only if its epoch is the next,
// and then drops the one before. A visitor has no epoch, and may only watch and type.
type Hello struct{ Epoch int64 }

func WriteLine(w io.Writer, message any) error { return json.NewEncoder(w).Encode(message) }

// ReadLine reads no further than the line's end, since what follows is another reader's.
func ReadLine(r io.Reader) ([]byte, error) {
	var line []byte
	for next := make([]byte, 1); len(line) < maxLine; line = append(line, next[0]) {
		if _, err := io.ReadFull(r, next); err != nil || next[0] == '\n' {
			return line, err
		}
	}
	return nil, errors.New("a line is too long")
}

func ReadJSON(r io.Reader, message any) error {
	line, err := ReadLine(r)
	if err != nil {
		return err
	}
	return json.Unmarshal(line, message)
}

// ErrNoGreeting says that the stream ended, or held something else.
var ErrNoGreeting = errors.New("`loop host` did not answer")

// ReadGreeting passes over what a login script has printed.
func ReadGreeting(r io.Reader) (g Greeting, _ error) {
	for r = io.LimitReader(r, maxLine); ; {
		line, err := ReadLine(r)
		if err != nil {
			return g, ErrNoGreeting
		}
		if i := bytes.Index(line, []byte(`{"loop_host":`)); i >= 0 {
			err = json.Unmarshal(line[i:], &g)
			switch {
			case g.Protocol != Protocol:
				return g, fmt.Errorf("the loop at the far end speaks protocol %d, and this one %d: install the same version of loop at both ends, "+
					"and end any `loop host` that still runs there", g.Protocol, Protocol)
			case g.Error != "":
				return g, errors.New(spec.PrintableLine(g.Error))
			}
			return g, err
		}
	}
}

// Multiplex begins the streams, once the handshake is over.
func Multiplex(conn io.ReadWriteCloser, isDaemon bool) *yamux.Session {
	settings := yamux.DefaultConfig()
	settings.AcceptBacklog, settings.LogOutput = MaxStreams, io.Discard
	settings.KeepAliveInterval, settings.ConnectionWriteTimeout = heartbeat, heartbeatAnswer
	settings.StreamOpenTimeout = 0 // a busy end must not cost the whole link
	open := yamux.Server
	if isDaemon {
		open = yamux.Client
	}
	session, _ := open(conn, settings) // it fails only for bad settings
	return session
}

// Splice copies both ways until both have ended, and closes both.
func Splice(a, b io.ReadWriteCloser) {
	defer a.Close()
	defer b.Close()
	pour := func(to, from io.ReadWriteCloser) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
			_ = half.CloseWrite()
		} else {
			to.Close() // a yamux stream can still be read
		}
	}
	done := make(chan struct{})
	go func() { defer close(done); pour(a, b) }()
	pour(b, a)
	<-done
}
