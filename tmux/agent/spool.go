package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"loop/spec"
	"loop/spec/host"
)

// Spool follows what one launch's hooks recorded, and the transcripts that they name. It is for one goroutine.
type Spool struct {
	profile  *Profile
	hooks    tail
	lastHook time.Time

	conversation string
	nested       []string // the transcripts of other agents
	main         *transcript
	transcripts  []*transcript
	byPath       map[string]*transcript
	events       []event // read, and not yet told

	working         bool
	failed          bool   // the last turn has had its SignalFailed
	hookIsOld       bool   // the last prompt was recorded by the first release, which knew no failed turns
	prompt, said    string // the last of each
	resumed, active time.Time

	requests []*request
	calls    map[string]pendingCall
	meter    meter
}

// event is a hook's record or a transcript's entry.
type event struct {
	at time.Time // never before that of an earlier line of its file

	record    *record
	offset    int64
	fromOther bool // it is about a subagent, or another agent that this one runs

	entry     *entry
	in        *transcript
	isHistory bool
}

// Turn is what the hooks and transcripts read so far say of the agent.
type Turn struct {
	Started bool // a conversation has begun, or it is too late to wait for word of that
	Working bool // a prompt was submitted, and no turn has ended since
	Ending  bool // a turn has ended, and its signal waits for the transcript
	Asking  bool // a request is open
}

// Spool returns a reader of a launch's signals. A new one starts from the
// beginning, so after a restart it returns everything again, and a resumed
// transcript brings the prompts of earlier launches too: confirm only what is
// still waiting. With the generic profile there is never any news.
func (p *Profile) Spool(stateDir string, item spec.Ref, launch int64) *Spool {
	return &Spool{profile: p, hooks: tail{path: spoolPath(stateDir, item, launch)}, byPath: map[string]*transcript{}, calls: map[string]pendingCall{}}
}

// startPatience is several times the slowest start seen. An agent whose hooks
// are off, as in a folder that a person would not trust, never says that it has started.
const startPatience = time.Minute

// resumeSettle is how long after its hook Gemini may still hide its box to load
// the history, and drop what is pasted meanwhile.
const resumeSettle = 2 * time.Second

// Turn is as of the last Read.
func (s *Spool) Turn() Turn {
	return Turn{
		Started: s.hooks.offset > 0 && time.Since(s.resumed).Abs() > resumeSettle || time.Since(s.hooks.written) > startPatience,
		Working: s.working, Ending: len(s.events) > 0, Asking: len(s.requests) > 0,
	}
}

// Active is when a hook or a transcript last showed work.
func (s *Spool) Active() time.Time { return s.active }

func (s *Spool) noteWork(at time.Time) {
	if at.After(s.active) {
		s.active = at
	}
}

// subagentSilence is how long a subagent that has no call open may write nothing and still count as working.
const subagentSilence = time.Minute

// SubagentWorks reports whether a subagent is at work, as one in the background is after its parent's turn.
func (s *Spool) SubagentWorks() bool {
	return slices.ContainsFunc(s.transcripts, func(t *transcript) bool {
		inCall := slices.ContainsFunc(slices.Collect(maps.Values(s.calls)), func(c pendingCall) bool { return c.subagent == t.subagent })
		return t.subagent != "" && t.goesOn && (inCall || time.Since(t.latest) < subagentSilence)
	})
}

// Cursor says how far the Spool has read. It is empty at the beginning.
func (s *Spool) Cursor() string {
	if s.hooks.offset == 0 {
		return ""
	}
	var read int64
	for _, t := range s.transcripts {
		if t.own {
			read += t.offset
		}
	}
	return fmt.Sprint(s.hooks.offset, read, len(s.events))
}

// Read adds to news what is new since the last call, even beside an error. It is
// cheap when there is nothing. An agent consumes a prompt some time after its
// hook, so call it on every look and not only after a nudge.
func (s *Spool) Read(news *host.News) error { return s.read(news, transcriptLag) }

// ReadLast is Read for an agent that will write no more.
func (s *Spool) ReadLast(news *host.News) error { return s.read(news, 0) }

// transcriptLag is how long after a hook Claude Code may take to write what came before it.
const transcriptLag = 2 * time.Second

// read tells of hooks and transcripts together, in the order in which things happened.
func (s *Spool) read(news *host.News, patience time.Duration) error {
	err := errors.Join(s.hooks.read(s.readRecord), s.readTranscripts())
	before := s.hooks.offset
	err = errors.Join(err, s.hooks.read(s.readRecord))
	if s.hooks.offset != before { // a hook fired meanwhile
		err = errors.Join(err, s.readTranscripts())
	}
	slices.SortStableFunc(s.events, func(a, b event) int { return a.at.Compare(b.at) })
	for ; len(s.events) > 0; s.events = s.events[1:] {
		e := s.events[0]
		if s.isAheadOfTranscript(e) && time.Since(e.at).Abs() < patience {
			break
		}
		if e.record != nil {
			s.applyRecord(e, news)
		} else {
			s.applyEntry(e, news)
		}
	}
	s.events = append([]event(nil), s.events...) // let go of what was told
	news.Conversation = s.conversation
	if s.main != nil {
		news.Transcript = s.main.path
	}
	return err
}

// isAheadOfTranscript reports the end of a turn of Claude Code's whose prompts or error may be still unwritten.
func (s *Spool) isAheadOfTranscript(e event) bool {
	if e.record == nil || e.fromOther || e.record.Turn == "" || s.main == nil {
		return false
	}
	if e.record.Signal == host.SignalFailed {
		return !s.failed
	}
	return e.record.Signal == host.SignalStopped && s.main.latest.Before(e.at.Truncate(time.Millisecond)) // it notes each Stop hook's end
}

func (s *Spool) readRecord(line []byte, offset int64) {
	r := new(record)
	if json.Unmarshal(line, r) != nil {
		return
	}
	if r.At.After(s.lastHook) {
		s.lastHook = r.At
	}
	s.events = append(s.events, event{at: s.lastHook, record: r, offset: offset, fromOther: !s.follow(r)})
}

// follow keeps track of the conversation, and reports whether r is about it: a subagent, or a
// second agent that the first one runs, may fire the same hooks. Gemini gives a
// resumable id only at the start, and a resumed transcript's path only after it.
func (s *Spool) follow(r *record) bool {
	if r.Signal == host.SignalStarted && r.Source == "startup" && s.conversation != "" && r.Conversation != s.conversation {
		s.nested = append(s.nested, r.Transcript)
	}
	if r.Subagent != "" || slices.Contains(s.nested, r.Transcript) {
		if r.Transcript != "" { // Codex's subagent is a conversation of its own; Claude Code's hook names the parent's file
			s.transcriptAt(r.Transcript, transcript{conversation: cmp.Or(r.Subagent, r.Conversation), subagent: r.Subagent, since: r.At})
		}
		return false
	}
	if r.Signal == host.SignalStarted {
		s.conversation = r.Conversation
	}
	if r.Transcript != "" {
		s.main = s.transcriptAt(r.Transcript, transcript{conversation: cmp.Or(s.conversation, r.Conversation), own: true, forked: r.Source == "fork", since: r.At})
	}
	return true
}

func (s *Spool) applyRecord(e event, news *host.News) {
	r := e.record
	s.noteWork(r.At)
	switch {
	case r.Signal == signalClosed:
		s.closeIf(func(open *request) bool { return open.ID == r.Closes })
		return
	case r.Asking != nil && (!e.fromOther || r.Subagent != ""):
		s.open(r)
	case e.fromOther:
		return
	}
	signal := host.Signal{Name: r.Signal, ID: strconv.FormatInt(e.offset, 10), At: r.At}
	switch r.Signal {
	case host.SignalStarted:
		if r.Source == "resume" {
			s.resumed = r.At
		}
	case host.SignalPrompt:
		s.beginTurn()
		s.prompt, s.hookIsOld = r.Prompt, !r.Detailed
	case host.SignalFailed:
		s.fail(cmp.Or(r.Turn, signal.ID), r.At, faultOf(claudeFaults[r.Error], 0), news)
		return
	case host.SignalStopped:
		if s.failed { // Gemini's hook fires after an error too
			return
		}
		signal.Message = cmp.Or(s.said, r.Message)
		s.confirmPrompt(news)
		s.endTurn("")
	}
	signal.Consumed = len(news.Consumed)
	news.Signals = append(news.Signals, signal)
}

func (s *Spool) applyEntry(e event, news *host.News) {
	t := e.in
	for id, made := range e.entry.calls {
		s.calls[id] = pendingCall{made, t.subagent}
	}
	for _, id := range e.entry.settled {
		s.settle(id)
	}
	if !t.own {
		if t.subagent != "" && e.entry.interrupted {
			s.endTurn(t.subagent)
		}
		return
	}
	news.Consumed = append(news.Consumed, e.entry.prompts...)
	s.said = cmp.Or(e.entry.said, s.said)
	switch {
	case e.entry.interrupted:
		s.endTurn("")
	case e.entry.fault.Kind != "" && !s.hookIsOld:
		s.fail(e.entry.turn, e.at, e.entry.fault, news)
	case len(e.entry.prompts) > 0 && s.profile.MidTurn && !e.isHistory: // a queued prompt's hook fired in the turn before
		s.beginTurn()
	}
}

func (s *Spool) beginTurn() { s.working, s.failed, s.said = true, false, "" }

// endTurn ends a subagent's turn or, if subagent is empty, the agent's own.
func (s *Spool) endTurn(subagent string) {
	if subagent == "" {
		s.working, s.said = false, ""
	}
	s.closeIf(func(r *request) bool { return r.subagent == subagent })
	maps.DeleteFunc(s.calls, func(_ string, c pendingCall) bool { return c.subagent == subagent })
}

// confirmPrompt is for the end of a turn. Where the prompt hook fires on taking a prompt, that
// proves it consumed, even in a transcript whose format has changed. Of an
// earlier one it proves nothing: the user's own hook may have blocked that.
func (s *Spool) confirmPrompt(news *host.News) {
	if !s.profile.MidTurn && s.working {
		news.Consumed = append(news.Consumed, s.prompt)
	}
}

// fail signals a turn's failure once, whether its transcript or its hook tells first.
func (s *Spool) fail(turn string, at time.Time, fault spec.Fault, news *host.News) {
	if s.failed {
		return
	}
	s.confirmPrompt(news)
	s.endTurn("")
	s.failed = true
	news.Signals = append(news.Signals, host.Signal{Name: host.SignalFailed, ID: "failed-" + turn, At: at, Consumed: len(news.Consumed), Fault: fault})
}
