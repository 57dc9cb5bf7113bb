package tmux

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"loop/spec"
)

// loop keeps these in each pane's own tmux options, where they outlive the daemon.
// A receipt is the number of a paste: see Paste.Receipt.
const (
	optionLaunch  = "@loop-launch"
	optionItem    = "@loop-item"
	optionNote    = "@loop-note"
	optionMarked  = "@loop-marked"  // the agent was started with a process.Mark
	optionClaimed = "@loop-claimed" // the highest receipt that was pasted or refused
	optionPasted  = "@loop-pasted"  // the last receipt whose text went in
	optionText    = "@loop-text"    // that receipt and a digest of its text; the first release did not set it
	optionSent    = "@loop-sent"    // the last receipt whose CR went in
	optionAgain   = "@loop-again"   // the receipt and number of the last extra CR
	optionPressed = "@loop-pressed" // with a key's name after it: when Press last gave that key
)

// optionFolder is a global option of each server but the first. It has what stands before tmux's own id in a Target's.
const optionFolder = "@loop-folder"

// Target names an agent's pane. A new tmux server uses the same pane ids again,
// so every call also checks the nonce.
type Target struct {
	ID    string // "%3", or "tmux-2/%3" in the second server
	Nonce string // the Launch.Nonce that started it
}

// folder is that of the pane's server.
func (t Target) folder() string {
	return strings.TrimSuffix(strings.TrimSuffix(t.ID, t.inServer()), "/")
}

// inServer is the id by which its server knows the pane.
func (t Target) inServer() string { return t.ID[strings.Index(t.ID, "/%")+1:] }

func (t Target) hasNonce() string { return equals(optionLaunch, t.Nonce) }

// onlyIf returns a command that runs others if a condition is true of the pane. tmux runs
// nothing else between the test and those commands, until one of them has to wait.
func (t Target) onlyIf(condition string, commands ...command) command {
	return command{"if-shell", "-F", "-t", t.inServer(), condition, script(commands...)}
}

func (t Target) setOption(option, value string) command {
	return command{"set-option", "-p", "-t", t.inServer(), option, value}
}

func (t Target) describe() command {
	return command{"display-message", "-p", "-t", t.inServer(), paneFormat}
}

// Pane is a pane's state. It includes the second of the pane's latest output,
// so two readings by Panes differ if the pane printed something in between.
type Pane struct {
	Target
	Item    spec.Ref // empty, like Nonce, for a pane that a person made
	Session string

	Dead     bool
	Exit     string // how a dead pane ended, if tmux knows: "status 3" or "signal 9"
	InputOff bool
	Attached bool
	KeyAt    time.Time // the second in which a person who is attached last pressed a key; zero if none has
	// Pasted and Sent are the last receipts whose text, and whose CR, went in.
	Pasted, Sent int64
	Claimed      int64  // the highest receipt that was pasted or refused
	PastedName   string // the Paste.Name of the last text that went in, if the pane has it

	Title            string
	CursorX, CursorY int

	activity, tty string
	pid           int
	printing      bool // its latest output is in the second of the reading, so more could come unseen
}

var paneFields = []string{
	"pane_id", optionLaunch, optionItem, "s/[|]/_/:session_name", "pane_dead", "pane_dead_status", "pane_dead_signal",
	"pane_input_off", "session_attached", optionPasted, optionSent, "cursor_x", "cursor_y",
	"?pane_id,#{window_activity},", // asking a missing pane for it crashes tmux 3.2a
	"pane_tty", "pane_pid", optionClaimed, optionText,
	"?pane_id,#{session_activity},", "?pane_id,#{session_last_attached},", "pane_title",
}

var paneFormat = "#{" + optionFolder + "}#{" + strings.Join(paneFields, "}|#{") + "}"

func parsePane(line string) (Pane, error) {
	f := strings.SplitN(strings.TrimSuffix(line, "\n"), "|", len(paneFields))
	if len(f) != len(paneFields) {
		return Pane{}, fmt.Errorf("tmux described a pane with %d fields, not %d", len(f), len(paneFields))
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(f[i]) // unset is 0
		return n
	}
	p := Pane{
		Target: Target{ID: f[0], Nonce: f[1]}, Item: spec.Ref(f[2]), Session: f[3], Dead: f[4] == "1",
		InputOff: f[7] == "1", Attached: number(8) > 0, Pasted: int64(number(9)), Sent: int64(number(10)),
		CursorX: number(11), CursorY: number(12), activity: f[13], tty: f[14], pid: number(15),
		Claimed: int64(number(16)), PastedName: f[17], Title: f[20],
	}
	if p.Attached && number(18) > number(19) { // attaching counts as activity too
		p.KeyAt = time.Unix(int64(number(18)), 0)
	}
	if f[5] != "" {
		p.Exit = "status " + f[5]
	} else if f[6] != "" {
		p.Exit = "signal " + f[6]
	}
	return p, nil
}

// inspect runs commands, of which t.describe must be the first to print. It returns the pane and the rest of the output.
func (s *server) inspect(ctx context.Context, t Target, commands ...command) (Pane, string, error) {
	out, err := s.query(ctx, commands...)
	if err != nil {
		return Pane{}, "", err
	}
	return t.parseOutput(out)
}

// parseOutput splits a description of the pane from what follows it. It returns ErrMissing if another pane has the id now.
func (t Target) parseOutput(out string) (Pane, string, error) {
	line, rest, _ := strings.Cut(out, "\n")
	pane, err := parsePane(line)
	if err == nil && pane.Target != t {
		return Pane{}, "", ErrMissing
	}
	return pane, rest, err
}

// Panes lists every pane, in one call for each server. With an error, it has those of the servers that answered.
func (s *Servers) Panes(ctx context.Context) (panes []Pane, err error) {
	for _, server := range s.all() {
		own, failure := server.panes(ctx)
		panes, err = append(panes, own...), cmp.Or(err, failure)
	}
	return panes, err
}

func (s *server) panes(ctx context.Context) ([]Pane, error) {
	now := time.Now().Unix()
	out, err := s.query(ctx, command{"list-panes", "-a", "-F", paneFormat})
	var panes []Pane
	for line := range strings.Lines(out) {
		pane, err := parsePane(line)
		if err != nil {
			return nil, err
		}
		second, _ := strconv.ParseInt(pane.activity, 10, 64) // tmux wrote it
		pane.printing = second >= now
		panes = append(panes, pane)
	}
	return panes, ignoreMissing(err)
}

// FindPane returns the pane that a launch started.
func FindPane(panes []Pane, nonce string) (_ Pane, found bool) {
	for _, pane := range panes {
		if pane.Nonce == nonce {
			return pane, true
		}
	}
	return Pane{}, false
}

// Scrollback returns a pane and its whole history as plain text. On a busy machine
// tmux can drop what a program printed in the instant before it exited.
func (s *Servers) Scrollback(ctx context.Context, t Target) (Pane, string, error) {
	capture := command{"capture-pane", "-p", "-J", "-S", "-", "-t", t.inServer()}
	server := s.serverOf(t)
	pane, text, err := server.inspect(ctx, t, t.describe(), capture)
	if err == nil && pane.Dead && pane.Exit == "" {
		// tmux can miss a SIGCHLD, and then learns the status only when another child exits.
		return server.inspect(ctx, t, command{"run-shell", "true"}, t.describe(), capture)
	}
	return pane, text, err
}
