package main

import (
	"fmt"
	"io"
	"time"
)

// progressMeter shows the progress of a long replay. On a terminal it rewrites one line; elsewhere it adds a line now and then.
type progressMeter struct {
	out      io.Writer
	terminal bool
	due      time.Time
	showing  bool
}

// A run that is over within progressAfter shows nothing, and a log gets a line each progressEvery.
const progressAfter, progressEvery = time.Second, 5 * time.Second

func (m *progressMeter) show(done, total int64) {
	if time.Now().Before(m.due) {
		return
	}
	text := fmt.Sprintf("replayed %d of %d events (%d%%)", done, total, 100*done/total)
	m.showing = m.terminal
	if m.terminal {
		fmt.Fprint(m.out, "\r"+text)
	} else {
		fmt.Fprintln(m.out, text)
		m.due = time.Now().Add(progressEvery)
	}
}

func (m *progressMeter) clear() {
	if m.showing {
		fmt.Fprint(m.out, "\r\x1b[K")
		m.showing = false
	}
}
