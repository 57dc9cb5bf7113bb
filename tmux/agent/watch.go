package agent

import (
	"fmt"
	"os"
	"strings"
)

// Watch tells cheaply whether a Spool could have news. Any goroutine may use it.
type Watch struct {
	files   []string
	waiting []requestFiles
}

// Watch is as of the last Read and Review. It is nil for an agent that has no hooks.
func (s *Spool) Watch() *Watch {
	if s.profile.read == nil {
		return nil
	}
	w := &Watch{files: []string{s.hooks.path}}
	if dir := s.subagentDir(s.main); dir != "" {
		w.files = append(w.files, dir)
	}
	for _, t := range s.transcripts {
		if t == s.main || t.subagent != "" && t.goesOn {
			w.files = append(w.files, t.path)
		}
	}
	for _, r := range s.requests {
		w.waiting = append(w.waiting, r.files)
	}
	return w
}

// Stamp changes when a hook or a transcript has written, or a hook has stopped waiting.
func (w *Watch) Stamp() string {
	if w == nil {
		return ""
	}
	var stamp strings.Builder
	for _, file := range w.files {
		if info, err := os.Stat(file); err == nil {
			fmt.Fprint(&stamp, " ", info.Size(), info.ModTime().UnixNano())
		}
	}
	for _, request := range w.waiting {
		fmt.Fprint(&stamp, " ", request.hookWaits())
	}
	return stamp.String()
}
