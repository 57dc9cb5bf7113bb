package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
)

// entry is what a line of a transcript means.
type entry struct {
	prompts []string // that the agent consumed
	said    string   // by the model, where the hook that ends a turn does not give its last message alone
	turn    string   // the id of the turn that this line and those after it belong to

	goesOn      bool // the model or a tool is to act next
	over        bool // nothing is to act next
	interrupted bool
	fault       spec.Fault // that ended the turn
	resets      *time.Time // when the limits that are now spent end; zero if none is

	calls   map[string]call // that the model made, by their ids
	settled []string        // the ids of calls that began or were refused

	conversation string // that the file holds, if the line says so
	used         usedTokens
}

func (e entry) isNews() bool {
	return len(e.prompts)+len(e.calls)+len(e.settled) > 0 || e.said != "" || e.interrupted || e.fault.Kind != ""
}

// transcript is one file of a conversation, or of one of its subagents.
type transcript struct {
	tail
	conversation string
	subagent     string
	own          bool      // it is, or was, the conversation in the pane
	forked       bool      // its history is a copy of another conversation's
	since        time.Time // what is older was there before the launch took it up

	latest time.Time
	turn   string
	resets time.Time
	goesOn bool
}

// transcriptAt returns the transcript in a file. A file that is not yet followed starts as first.
func (s *Spool) transcriptAt(path string, first transcript) *transcript {
	t := s.byPath[path]
	if t == nil {
		t = &first
		t.path, t.since = path, t.since.Truncate(time.Millisecond)
		s.byPath[path], s.transcripts = t, append(s.transcripts, t)
	}
	return t
}

func (s *Spool) subagentDir(t *transcript) string {
	if s.profile.subagentDir == nil || t == nil || t.conversation == "" {
		return ""
	}
	return filepath.Join(filepath.Dir(t.path), s.profile.subagentDir(t.conversation))
}

// findSubagents adds the files of a conversation's subagents, for an agent that keeps them in a folder.
func (s *Spool) findSubagents(parent *transcript) {
	dir := s.subagentDir(parent)
	if dir == "" {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { // most have no folder
		if name, ok := strings.CutSuffix(filepath.Base(path), ".jsonl"); ok {
			s.transcriptAt(path, transcript{conversation: parent.conversation, subagent: strings.TrimPrefix(name, "agent-"), forked: parent.forked, since: parent.since})
		}
		return nil
	})
}

func (s *Spool) readTranscripts() (err error) {
	for i := 0; i < len(s.transcripts); i++ { // the list grows
		t := s.transcripts[i]
		err = errors.Join(err, t.read(func(line []byte, offset int64) { s.readLine(t, gjson.ParseBytes(line), offset) }))
		if t.own {
			s.findSubagents(t)
		}
	}
	return err
}

func (s *Spool) readLine(t *transcript, line gjson.Result, offset int64) {
	e, at := s.profile.read(line), line.Get("timestamp").Time()
	isHistory := at.Before(t.since)
	if at.After(t.latest) {
		t.latest = at
	}
	if t.subagent == "" {
		t.conversation = cmp.Or(e.conversation, t.conversation)
	}
	if isCopy := t.forked && isHistory || cmp.Or(e.used.owner, t.conversation) != t.conversation; !isCopy {
		s.meter.count(t.conversation, e.used)
	}
	if isHistory {
		e = entry{prompts: e.prompts}
	} else {
		s.noteWork(at)
	}
	t.turn, t.goesOn = cmp.Or(e.turn, t.turn), e.goesOn || t.goesOn && !e.over
	if e.resets != nil {
		t.resets = *e.resets
	}
	if e.fault.Kind == spec.FaultLimit && e.fault.Resets.IsZero() && t.resets.After(at) {
		e.fault.Resets = t.resets
	}
	if e.isNews() {
		e.turn = cmp.Or(t.turn, fmt.Sprint(filepath.Base(t.path), "-", offset))
		s.events = append(s.events, event{at: t.latest, entry: &e, in: t, isHistory: isHistory})
	}
}

// texts returns a message's content, which is a string or a list of parts.
func texts(content gjson.Result) []string {
	if content.Type == gjson.String {
		return []string{content.Str}
	}
	var found []string
	for _, text := range content.Get("#.text").Array() {
		found = append(found, text.Str)
	}
	return found
}
