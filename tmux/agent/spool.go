package agent

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
	"loop/spec/host"
)

// SpoolEnv names the variable that tells `loop hook` where its launch's spool is.
const SpoolEnv = "THE_LOOP_HOOK_SPOOL"

const spoolDir = "hooks"

func spoolPath(stateDir string, item spec.Ref, launch int64) string {
	return filepath.Join(itemDir(stateDir, item), strconv.FormatInt(launch, 10)+".jsonl")
}

// LastLaunch returns the launch that an item's spool belongs to, or 0. Each launch removes the spools before it.
func LastLaunch(stateDir string, item spec.Ref) int64 {
	files, _ := os.ReadDir(itemDir(stateDir, item)) // the generic profile has none
	for _, file := range files {
		if launch, err := strconv.ParseInt(strings.TrimSuffix(file.Name(), ".jsonl"), 10, 64); err == nil {
			return launch
		}
	}
	return 0
}

// record is one line of a spool. After the first two, the names are those of a hook's input.
type record struct {
	Signal string    `json:"signal"`
	At     time.Time `json:"at"`

	Conversation string `json:"session_id,omitempty"`
	Transcript   string `json:"transcript_path,omitempty"`
	Source       string `json:"source,omitempty"`
	Prompt       string `json:"prompt,omitempty"`
}

// Record appends a signal to a spool, with what the agent gave its hook on
// stdin, and returns the state directory that the spool is in. A spool that is
// gone is not made again: its launch is over.
func Record(spool, signal string, input io.Reader) (stateDir string, err error) {
	if !slices.Contains([]string{host.SignalStarted, host.SignalPrompt, host.SignalStopped, host.SignalDialog}, signal) {
		return "", fmt.Errorf("%q is not a signal", signal)
	}
	var r record
	_ = json.NewDecoder(input).Decode(&r) // the signal counts even without its details
	r.Signal, r.At = signal, time.Now()
	line, err := json.Marshal(r)
	if err != nil {
		return "", err
	}
	f, err := os.OpenFile(spool, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return "", err
	}
	// The first newline ends whatever a hook that was killed left half written.
	_, err = fmt.Fprintf(f, "\n%s\n", line)
	return filepath.Dir(filepath.Dir(filepath.Dir(spool))), errors.Join(err, f.Close())
}

// Spool follows what one launch's hooks recorded. It is for one goroutine.
type Spool struct {
	profile                    *Profile
	hooks, transcript          tail
	conversation               string
	nested                     []string // the transcripts of other agents
	working                    bool
	prompt                     string    // the last, as its hook gave it
	resumed, prompted, refused time.Time // the last of each
}

// entry is what a line of a transcript means.
type entry struct {
	prompts []string // that the agent consumed
	refused bool     // the service ended the turn for want of a sign-in or of quota
}

// Turn is what the hooks read so far say of the agent.
type Turn struct {
	Started bool // a conversation has begun, or it is too late to wait for word of that
	Working bool // a prompt was submitted, and no turn has ended since
	Refused bool // the last turn has lately failed for want of a sign-in or of quota
}

// Spool returns a reader of a launch's signals. A new one starts from the
// beginning, so after a restart it returns everything again, and a resumed
// transcript brings the prompts of earlier launches too: confirm only what is
// still waiting. With the generic profile there is never any news.
func (p *Profile) Spool(stateDir string, item spec.Ref, launch int64) *Spool {
	return &Spool{profile: p, hooks: tail{path: spoolPath(stateDir, item, launch)}}
}

// startPatience is several times the slowest start seen. An agent whose hooks
// are off, as in a folder that a person would not trust, never says that it has started.
const startPatience = time.Minute

// resumeSettle is how long after its hook Gemini may still hide its box to load
// the history, and drop what is pasted meanwhile.
const resumeSettle = 2 * time.Second

// Turn is as of the last Read. A refusal by the service stands for refusalHolds.
func (s *Spool) Turn(refusalHolds time.Duration) Turn {
	refused := !s.prompted.IsZero() && !s.refused.Before(s.prompted.Truncate(time.Millisecond))
	return Turn{
		Started: s.hooks.offset > 0 && time.Since(s.resumed).Abs() > resumeSettle || time.Since(s.hooks.written) > startPatience,
		Working: s.working,
		Refused: refused && time.Since(s.refused) < refusalHolds,
	}
}

// Cursor says how far the Spool has read. It is empty at the beginning.
func (s *Spool) Cursor() string {
	if s.hooks.offset == 0 {
		return ""
	}
	return fmt.Sprint(s.hooks.offset, s.transcript.offset)
}

// Read adds to news what is new since the last call, even beside an error. It is
// cheap when there is nothing. An agent consumes a prompt some time after its
// hook, so call it on every look and not only after a nudge.
func (s *Spool) Read(news *host.News) error {
	err := s.hooks.read(func(line []byte, offset int64) {
		var r record
		if json.Unmarshal(line, &r) == nil && s.follow(r, news) {
			news.Signals = append(news.Signals, host.Signal{Name: r.Signal, ID: strconv.FormatInt(offset, 10), At: r.At, Consumed: len(news.Consumed)})
			s.apply(r, news)
		}
	})
	err = errors.Join(err, s.readTranscript(news))
	news.Conversation, news.Transcript = s.conversation, s.transcript.path
	return err
}

// follow keeps track of the conversation, and reports whether r is about it: a
// second agent that the first one runs may fire the same hooks. Gemini gives a
// resumable id only at the start, and a resumed transcript's path only after it.
func (s *Spool) follow(r record, news *host.News) bool {
	if r.Signal == host.SignalStarted && r.Source == "startup" && s.conversation != "" && r.Conversation != s.conversation {
		s.nested = append(s.nested, r.Transcript)
	}
	if slices.Contains(s.nested, r.Transcript) {
		return false
	}
	if r.Signal == host.SignalStarted {
		s.conversation = r.Conversation
	}
	if r.Transcript != "" && r.Transcript != s.transcript.path {
		_ = s.readTranscript(news) // a last look at a conversation that was left
		s.transcript = tail{path: r.Transcript}
	}
	return true
}

func (s *Spool) apply(r record, news *host.News) {
	switch r.Signal {
	case host.SignalStarted:
		if r.Source == "resume" {
			s.resumed = r.At
		}
	case host.SignalPrompt:
		s.working, s.prompted, s.prompt = true, r.At, r.Prompt
	case host.SignalStopped:
		// Where the prompt hook fires on taking a prompt, a finished turn proves
		// it consumed, even in a transcript whose format has changed. Of an
		// earlier one it proves nothing: the user's own hook may have blocked that.
		if !s.profile.MidTurn && s.working {
			news.Consumed = append(news.Consumed, s.prompt)
		}
		s.working = false
	}
}

func (s *Spool) readTranscript(news *host.News) error {
	return s.transcript.read(func(text []byte, _ int64) {
		line := gjson.ParseBytes(text)
		e := s.profile.read(line)
		news.Consumed = append(news.Consumed, e.prompts...)
		if e.refused {
			s.refused = line.Get("timestamp").Time()
		}
	})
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

// tail reads the lines that are appended to a file.
type tail struct {
	path    string
	offset  int64
	written time.Time
}

// read calls f with each new whole line. A file that is not there has none.
func (t *tail) read(f func(line []byte, offset int64)) error {
	info, err := os.Stat(t.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", t.path)
	}
	t.written = info.ModTime()
	switch {
	case info.Size() == t.offset:
		return nil
	case info.Size() < t.offset: // it was rewritten
		t.offset = 0
	}
	file, err := os.Open(t.path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReader(io.NewSectionReader(file, t.offset, info.Size()-t.offset))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		f(line, t.offset)
		t.offset += int64(len(line))
	}
}
