package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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

// StateDirOf returns the state directory that a spool is in.
func StateDirOf(spool string) string { return filepath.Dir(filepath.Dir(filepath.Dir(spool))) }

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

// signalClosed is the record that a request is over. No Observation has it.
const signalClosed = "closed"

// record is one line of a spool.
type record struct {
	Signal string    `json:"signal"`
	At     time.Time `json:"at"`
	// Detailed is false in the records of the first release, which knew no failed turns.
	Detailed bool `json:"detailed,omitempty"`

	Conversation string `json:"session_id,omitempty"`
	Transcript   string `json:"transcript_path,omitempty"`
	Source       string `json:"source,omitempty"`
	Prompt       string `json:"prompt,omitempty"`
	Turn         string `json:"prompt_id,omitempty"` // only Claude Code gives it
	Subagent     string `json:"agent_id,omitempty"`

	Message string       `json:"message,omitempty"`
	Error   string       `json:"error,omitempty"` // Claude Code's class of a failure
	Asking  *spec.Asking `json:"asking,omitempty"`
	Call    call         `json:"call,omitzero"`    // that Asking is about
	Closes  string       `json:"closes,omitempty"` // the ID of a request
}

// maxText is how much of a message or a request is kept.
const maxText = 1 << 20

func truncate(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxText)], "") }

// readInput reads what an agent gave its hook. A signal counts even without its details.
func readInput(input io.Reader) gjson.Result {
	var data json.RawMessage
	_ = json.NewDecoder(input).Decode(&data)
	return gjson.ParseBytes(data)
}

func newRecord(signal string, input gjson.Result) record {
	r := record{
		Signal: signal, Detailed: true,
		Conversation: input.Get("session_id").Str, Transcript: input.Get("transcript_path").Str, Source: input.Get("source").Str,
		Turn: input.Get("prompt_id").Str, Subagent: input.Get("agent_id").Str,
	}
	switch {
	case signal == host.SignalPrompt:
		r.Prompt = input.Get("prompt").Str
	case signal == host.SignalDialog:
		r.Asking, r.Call = askingOf(input), callOf(input.Get("tool_name").Str, input.Get("tool_input"))
	case input.Get("hook_event_name").Str == "StopFailure":
		r.Signal, r.Error = host.SignalFailed, input.Get("error").Str
	case signal == host.SignalStopped && input.Get("prompt_response").Str != geminiSaidNothing:
		r.Message = truncate(cmp.Or(input.Get("last_assistant_message").Str, input.Get("prompt_response").Str))
	}
	return r
}

// Record appends a signal to a spool, with what the agent gave its hook on
// stdin, and returns the state directory that the spool is in.
func Record(spool, signal string, input io.Reader) (stateDir string, err error) {
	if !slices.Contains([]string{host.SignalStarted, host.SignalPrompt, host.SignalStopped, host.SignalDialog}, signal) {
		return "", fmt.Errorf("%q is not a signal", signal)
	}
	return StateDirOf(spool), newRecord(signal, readInput(input)).appendTo(spool)
}

// appendTo does not make a spool that is gone: its launch is over.
func (r record) appendTo(spool string) error {
	r.At = time.Now()
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(spool, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	// The first newline ends whatever a hook that was killed left half written.
	_, err = fmt.Fprintf(f, "\n%s\n", line)
	return errors.Join(err, f.Close())
}
