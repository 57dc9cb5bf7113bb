// Package standin is a small agent for tests and the demo. Like a real one it
// takes bracketed pastes in raw mode and submits on CR; unlike one, it writes
// down every byte that it gets. A program that calls Main first can be run as it.
package standin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"loop/spec"
)

// What the agent shows, for agent.readyPattern and agent.blockedPattern.
const (
	ReadyText  = "stand-in agent is ready"
	DialogText = "Allow this command"
)

// Agent says how the stand-in behaves. Its methods read what it recorded, and give it orders.
type Agent struct {
	// Dir holds a log for each item. It must exist.
	Dir string
	// StartDelay is how long it prints without being ready for input.
	StartDelay time.Duration `json:",omitempty"`
	// FailStart, if set, is printed in place of starting; the status is ExitStatus.
	FailStart string `json:",omitempty"`
	// Script is run by sh for each prompt, one at a time, with the prompt on stdin.
	Script string `json:",omitempty"`
}

// ExitStatus is the status with which the agent exits when it dies or fails to start.
const ExitStatus = 3

const mainArg = "stand-in-agent"

// Command is the agent.command that runs this program as the agent.
func (a Agent) Command() []string {
	self, _ := os.Executable()     // a failure shows as an agent that cannot start
	settings, _ := json.Marshal(a) // strings and a number always marshal
	return []string{self, mainArg, string(settings)}
}

// Drain is a shell command that returns once the terminal has read all that was
// printed: tmux can drop what a program prints just before it exits. It asks where
// the cursor is, and has the answer's R end a line, since raw mode would look ready.
const Drain = `stty -echo eol R && printf '\033[6n' && dd bs=64 count=1 >/dev/null 2>&1`

// Main runs the agent and exits if the program was started by Command. Otherwise it returns.
func Main() {
	if len(os.Args) < 3 || os.Args[1] != mainArg {
		return
	}
	var a Agent
	err := json.Unmarshal([]byte(os.Args[2]), &a)
	if err == nil {
		err = a.run(spec.Ref(os.Getenv("THE_LOOP_WORK_ITEM")))
	}
	fmt.Printf("%v\r\n", err)
	if a.FailStart != "" {
		drain := exec.Command("/bin/sh", "-c", Drain)
		drain.Stdin, drain.Stdout = os.Stdin, os.Stdout
		_ = drain.Run() // it fails only where there is no terminal
	}
	os.Exit(ExitStatus)
}

type Kind string

const (
	Started  Kind = "started"  // it is ready for input; Env and Dir are set
	Pasted   Kind = "pasted"   // Text came as one bracketed paste
	Typed    Kind = "typed"    // Raw came outside a paste
	Prompt   Kind = "prompt"   // a CR submitted Text
	Approved Kind = "approved" // a CR answered the dialog
	Obeyed   Kind = "obeyed"   // the Order in Text has taken effect
	Ran      Kind = "ran"      // Script ended; Text is its output, and Error is set if it failed
)

// Record is one line of an item's log, which all of its launches share.
type Record struct {
	Kind  Kind
	Time  time.Time
	PID   int
	Text  string   `json:",omitempty"` // with LF for the CRs that tmux makes of them
	Raw   []byte   `json:",omitempty"` // the input, as it came
	Error string   `json:",omitempty"`
	Env   []string `json:",omitempty"`
	Dir   string   `json:",omitempty"`
}

// Log is an item's records, in order.
type Log []Record

func (a Agent) file(item spec.Ref, extension string) string {
	return filepath.Join(a.Dir, url.QueryEscape(string(item))+extension)
}

// Log returns what an item's agents have recorded so far: nothing, if none has started.
func (a Agent) Log(item spec.Ref) (Log, error) {
	data, err := os.ReadFile(a.file(item, ".jsonl"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var log Log
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var r Record
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, err
		}
		log = append(log, r)
	}
	return log, nil
}

func (l Log) Of(kind Kind) Log {
	var matching Log
	for _, r := range l {
		if r.Kind == kind {
			matching = append(matching, r)
		}
	}
	return matching
}

// Prompts returns the text of each submit.
func (l Log) Prompts() []string {
	var prompts []string
	for _, r := range l.Of(Prompt) {
		prompts = append(prompts, r.Text)
	}
	return prompts
}

// Raw returns every byte of input.
func (l Log) Raw() string {
	var b strings.Builder
	for _, r := range l {
		b.Write(r.Raw)
	}
	return b.String()
}

// Order is something that a running agent can be told to do.
type Order string

const (
	Die         Order = "die"
	OpenDialog  Order = "open-dialog" // until it is closed, pastes are lost and a CR approves
	CloseDialog Order = "close-dialog"
)

// Tell gives an order to an item's running agent, which logs Obeyed after all input that it has read.
func (a Agent) Tell(item spec.Ref, order Order) error {
	f, err := os.OpenFile(a.file(item, ".fifo"), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return fmt.Errorf("no agent is running for %s: %w", item, err)
	}
	_, err = fmt.Fprintln(f, order)
	return errors.Join(err, f.Close())
}
