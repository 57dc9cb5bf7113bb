package tmux

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// maxLooks is how many looks fit in one call, whose commands tmux limits to 16 KB.
const maxLooks = 32

type View struct {
	Pane
	Text string // the visible lines, with their attributes
	Raw  bool   // the program reads keys as they come: its terminal is not in canonical mode
}

// lookQueue lets looks share a call. Each call costs the server some work for every pane that
// it has, so one call for each pane that changed would grow with the square of their number.
type lookQueue struct {
	mu      sync.Mutex
	waiting []*sharedLook
	calling chan struct{} // held by the one that calls tmux for all
}

type sharedLook struct {
	Target
	output string // empty if the shared call could not tell
	err    error
	done   chan struct{}
}

// Look returns what a pane shows. It is read after the call begins, also when other looks share the work.
func (s *Servers) Look(ctx context.Context, t Target) (View, error) {
	server := s.serverOf(t)
	output, err := server.shareLook(ctx, t)
	if err == nil && output == "" {
		output, err = server.query(ctx, t.describe(), t.capture())
	}
	if err != nil {
		return View{}, err
	}
	pane, text, err := t.parseOutput(output)
	return View{Pane: pane, Text: text, Raw: err == nil && !pane.Dead && isRaw(pane.tty)}, err
}

func (t Target) capture() command { return command{"capture-pane", "-p", "-e", "-t", t.inServer()} }

func (s *server) shareLook(ctx context.Context, t Target) (string, error) {
	q, own := &s.looks, &sharedLook{Target: t, done: make(chan struct{})}
	q.mu.Lock()
	if q.calling == nil {
		q.calling = make(chan struct{}, 1)
	}
	q.waiting = append(q.waiting, own)
	q.mu.Unlock()
	for {
		select {
		case <-own.done:
			return own.output, own.err
		case <-ctx.Done():
			return "", ctx.Err()
		case q.calling <- struct{}{}:
			s.lookForAll(ctx, own)
			<-q.calling
		}
	}
}

// take removes up to n looks from the queue.
func (q *lookQueue) take(n int) []*sharedLook {
	q.mu.Lock()
	defer q.mu.Unlock()
	n = min(n, len(q.waiting))
	taken := q.waiting[:n:n]
	q.waiting = slices.Clone(q.waiting[n:])
	return taken
}

// lookForAll serves the looks that wait, unless the last call has served the caller's own.
// If one pane is missing the call fails, and each look is left to make its own.
func (s *server) lookForAll(ctx context.Context, own *sharedLook) {
	select {
	case <-own.done:
		return
	default:
	}
	looks, separator := s.looks.take(maxLooks), rand.Text() // which no screen can hold
	var commands []command
	for _, look := range looks {
		commands = append(commands, command{"display-message", "-p", "-t", look.inServer(), separator + paneFormat}, look.capture())
	}
	out, err := s.query(ctx, commands...)
	outputs := strings.Split(out, separator)[1:]
	if errors.Is(err, ErrNoAnswer) { // those behind have waited as long
		looks = append(looks, s.looks.take(math.MaxInt)...)
	}
	for i, look := range looks {
		if err == nil && len(outputs) == len(looks) {
			look.output = outputs[i]
		} else if errors.Is(err, ErrNoAnswer) || len(looks) == 1 && look == own {
			look.err = err
		}
		close(look.done)
	}
}

func isRaw(tty string) bool {
	fd, err := unix.Open(tty, unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	mode, err := unix.IoctlGetTermios(fd, getTermios)
	return err == nil && mode.Lflag&unix.ICANON == 0
}
