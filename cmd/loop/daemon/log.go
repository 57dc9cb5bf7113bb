package daemon

import (
	"bytes"
	"io"
	"log/slog"
	"sync"
	"time"

	"loop/spec"
)

const (
	// logRoom holds some thousands of lines for a reader that is behind.
	logRoom = 512 << 10
	// logGrace is how long the end of the process waits for that reader.
	logGrace = time.Second
)

// LogQueue is a writer of whole lines that never waits and never fails. It drops the
// lines for which it has no room, and says how many once its reader takes lines again.
type LogQueue struct {
	out  io.Writer
	wake spec.Wakeup
	done chan struct{}

	mu      sync.Mutex
	queued  []byte
	dropped int // lines that came after those in queued
	closed  bool
}

func NewLogQueue(out io.Writer) *LogQueue {
	q := &LogQueue{out: out, wake: make(spec.Wakeup, 1), done: make(chan struct{})}
	go q.drain()
	return q
}

func (q *LogQueue) Write(text []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.dropped > 0 || len(q.queued) >= logRoom {
		q.dropped += lineCount(text)
	} else {
		q.queued = append(q.queued, text...)
	}
	q.wake.Send()
	return len(text), nil
}

func (q *LogQueue) drain() {
	defer close(q.done)
	lost := 0 // lines that the reader has not been told of
	for range q.wake {
		q.mu.Lock()
		text, dropped, closed := q.queued, q.dropped, q.closed
		q.queued, q.dropped = nil, 0
		q.mu.Unlock()

		lost = q.report(lost)
		if len(text) > 0 {
			n, _ := q.out.Write(text) // the reader may have gone, or the disk be full
			dropped += lineCount(text[n:])
		}
		lost = q.report(lost + dropped)
		if closed {
			return
		}
	}
}

// report writes a line about lost ones, and returns how many are still to be reported.
func (q *LogQueue) report(lost int) int {
	if lost == 0 {
		return 0
	}
	var line bytes.Buffer
	slog.New(slog.NewTextHandler(&line, nil)).Warn("the log could not take every line; the ledger has every decision", "dropped", lost)
	if _, err := line.WriteTo(q.out); err != nil {
		return lost
	}
	return 0
}

// Close writes what is queued, unless the reader takes too long.
func (q *LogQueue) Close() {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.wake.Send()
	select {
	case <-q.done:
	case <-time.After(logGrace):
	}
}

func lineCount(text []byte) int { return bytes.Count(text, []byte{'\n'}) }
