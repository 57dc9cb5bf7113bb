// Package mimic is a scripted agent that imitates the screens, hooks, flags and
// transcripts of Claude Code, Codex and Gemini, and their hazards: a CR answers
// a dialog, a paste joins a draft, and a queued prompt dies with the process.
// It talks to the stand-in model server, so one scenario runs on it and on them, or follows a Script.
package mimic

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/term"

	"loop/spec/scenarios/standin"
)

const (
	mainArg = "mimic"
	// HistoryDir, under HOME, holds the conversations.
	HistoryDir = "mimic"
	// Swallow is a word that makes the agent drop the prompt that holds it.
	Swallow = "swallow-this"
	// foldAbove is the longest paste that the box shows in full.
	foldAbove = 600
	// maxShown keeps the box on the screen.
	maxShown = 600
)

// Command is the agent.command that runs this program as the named agent. With no modelURL, each prompt is a Script.
func Command(name, modelURL string) []string {
	self, _ := os.Executable() // a failure shows as an agent that cannot start
	return []string{self, mainArg, name, modelURL}
}

// Main runs the agent and exits if the program was started by Command. Otherwise it returns.
func Main() {
	if len(os.Args) < 4 || os.Args[1] != mainArg {
		return
	}
	a := &agent{program: programs[os.Args[2]], modelURL: os.Args[3], args: os.Args[4:], steps: make(chan func())}
	fmt.Printf("%v\r\n", a.run())
	os.Exit(1)
}

type agent struct {
	program
	modelURL string
	args     []string

	id, transcript string
	history, queue []string
	steps          chan func() // what work in the background has left to do
	turn           *turn       // nil while it is idle

	box, shown string
	atStart    bool   // the cursor is before the draft
	answer     string // the model's last words
	dialog     *dialog
}

type dialog struct {
	question string
	approve  func()
}

func (a *agent) run() error {
	if err := a.open(); err != nil {
		return err
	}
	fmt.Print("\x1b[?2004h")
	if _, err := term.MakeRaw(int(os.Stdin.Fd())); err != nil {
		return err
	}
	start := func() { a.runHooks(context.Background(), a.started, fields{}) }
	if dir, _ := os.Getwd(); a.trusts(a.args, dir) {
		start()
	} else {
		a.dialog = &dialog{"Do you trust this folder?", start}
	}
	for keys := standin.Keys(os.Stdin); ; {
		a.draw()
		select {
		case key, ok := <-keys:
			if !ok {
				return errors.New("the terminal closed")
			}
			a.press(key)
		case step := <-a.steps:
			step()
		}
		if a.turn == nil && len(a.queue) > 0 {
			a.startTurn()
		}
	}
}

// open resumes a conversation that exists, or starts one that does not.
func (a *agent) open() error {
	resume := argAfter(a.args, "--resume", "resume")
	a.id = cmp.Or(resume, argAfter(a.args, "--session-id"), rand.Text())
	a.transcript = filepath.Join(os.Getenv("HOME"), HistoryDir, a.id+".jsonl")
	data, err := os.ReadFile(a.transcript)
	if (err == nil) != (resume != "") {
		return fmt.Errorf("cannot use conversation %s", a.id)
	}
	for line := range strings.Lines(string(data)) {
		if said := gjson.Get(line, "said"); said.Exists() {
			a.history = append(a.history, said.Str)
		}
	}
	return os.MkdirAll(filepath.Dir(a.transcript), 0o700)
}

func (a *agent) press(key string) {
	text, pasted := standin.PastedText(key)
	switch {
	case key == "\x1b":
		a.interrupt()
	case key == "\r" && a.dialog != nil && (!a.queues || a.box == ""):
		approve := a.dialog.approve
		a.dialog = nil
		approve()
	case a.dialog != nil && !a.queues: // lost
	case key == "\x15":
		a.box, a.shown = "", ""
	case key == "\r":
		if a.box != "" && !strings.Contains(a.box, Swallow) {
			a.queue = append(a.queue, a.box)
			if a.queues {
				a.runHooks(context.Background(), a.prompt, fields{"prompt": a.box})
			}
		}
		a.box, a.shown, a.atStart = "", "", false
	case key == "\x01":
		a.atStart = true
	case pasted && len(text) > foldAbove:
		a.box, a.shown = a.box+text, a.shown+fmt.Sprintf(a.folded, strings.Count(text, "\n"))
	default:
		a.box, a.shown = a.box+text, a.shown+text
	}
}

// fields is an object of JSON.
type fields map[string]any

// runHooks returns what the event's hooks printed. Any goroutine may call it.
func (a *agent) runHooks(ctx context.Context, event string, input fields) (output string) {
	input["session_id"], input["transcript_path"], input["hook_event_name"] = a.id, a.transcript, event
	for _, command := range a.hooks(a.args, event) {
		hook := exec.CommandContext(ctx, "/bin/sh", "-c", command)
		hook.Stdin = strings.NewReader(marshal(input))
		printed, _ := hook.Output() // an agent goes on after a hook's failure
		output += string(printed)
	}
	return output
}

// note appends lines to the transcript.
func (a *agent) note(lines ...fields) {
	f, err := os.OpenFile(a.transcript, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer f.Close()
	for _, line := range lines {
		line["timestamp"] = time.Now()
		fmt.Fprintln(f, marshal(line))
	}
}

// draw paints the whole screen in one write. The box shows the last line of its text.
func (a *agent) draw() {
	title, cursor := a.idle, "\x1b[?25l"
	if a.turn != nil {
		title = a.busy
	}
	screen := a.answer[max(0, len(a.answer)-maxShown):] + "\n\n"
	if a.dialog != nil {
		screen += "Do you want to proceed? " + a.dialog.question + "\n" + a.option + "\r"
		if a.turn != nil {
			title = a.asking
		}
	} else {
		shown := a.shown[strings.LastIndexByte(a.shown, '\n')+1:]
		before, behind := shown, ""
		if a.atStart || shown == "" {
			before, behind = "", cmp.Or(shown, a.placeholder)
		}
		screen += "────────\n" + a.marker + before + "\x1b7" + behind + "\n────────\x1b8"
		if a.cursor {
			cursor = "\x1b[?25h"
		}
	}
	fmt.Print("\x1b]2;" + title + "\a\x1b[H\x1b[J" + strings.ReplaceAll(screen, "\n", "\r\n") + cursor)
}

func marshal(value any) string {
	data, _ := json.Marshal(value) // it is given only what encodes
	return string(data)
}
