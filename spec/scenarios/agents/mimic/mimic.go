// Package mimic is a scripted agent that imitates the screens, hooks, flags and
// transcripts of Claude Code, Codex and Gemini, and their hazards: a CR answers
// a dialog, a paste joins a draft, and a queued prompt dies with the process.
// It talks to the stand-in model server, so one scenario runs on it and on them.
package mimic

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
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
)

// Command is the agent.command that runs this program as the named agent.
func Command(name, modelURL string) []string {
	self, _ := os.Executable() // a failure shows as an agent that cannot start
	return []string{self, mainArg, name, modelURL}
}

// Main runs the agent and exits if the program was started by Command. Otherwise it returns.
func Main() {
	if len(os.Args) < 4 || os.Args[1] != mainArg {
		return
	}
	a := &agent{program: programs[os.Args[2]], modelURL: os.Args[3], args: os.Args[4:], replies: make(chan reply, 1)}
	fmt.Printf("%v\r\n", a.run())
	os.Exit(1)
}

type agent struct {
	program
	modelURL string
	args     []string

	id, transcript string
	history, queue []string
	replies        chan reply
	working        bool

	box, shown string
	atStart    bool   // the cursor is before the draft
	answer     string // the model's last words
	question   string // of the open dialog
	approve    func()
}

type reply struct {
	text, run string
	refused   bool
}

func (a *agent) run() error {
	if err := a.open(); err != nil {
		return err
	}
	fmt.Print("\x1b[?2004h")
	if _, err := term.MakeRaw(int(os.Stdin.Fd())); err != nil {
		return err
	}
	start := func() { a.runHooks(a.started, "") }
	if dir, _ := os.Getwd(); a.trusts(a.args, dir) {
		start()
	} else {
		a.question, a.approve = "Do you trust this folder?", start
	}
	for keys := standin.Keys(os.Stdin); ; {
		a.draw()
		select {
		case key, ok := <-keys:
			if !ok {
				return errors.New("the terminal closed")
			}
			a.press(key)
		case r := <-a.replies:
			a.onReply(r)
		}
		if !a.working && len(a.queue) > 0 {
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
	case key == "\r" && a.question != "" && (!a.queues || a.box == ""):
		a.question = ""
		a.approve()
	case a.question != "" && !a.queues: // lost
	case key == "\r":
		if a.box != "" && !strings.Contains(a.box, Swallow) {
			a.queue = append(a.queue, a.box)
			if a.queues {
				a.runHooks(a.prompt, a.box)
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

func (a *agent) startTurn() {
	prompt := a.queue[0]
	a.queue, a.working = a.queue[1:], true
	a.draw()
	if !a.queues {
		a.runHooks(a.prompt, prompt)
	}
	a.appendTranscript(fmt.Sprintf(a.said+`,"said":%[1]s}`, marshal(prompt)))
	a.ask(prompt)
}

// ask sends the conversation, with one more message, to the model.
func (a *agent) ask(message string) {
	a.history = append(a.history, message)
	body := `{"tools":["run_shell_command"],"contents":[{"role":"user","parts":` + marshal(a.history) + `}]}`
	go func() {
		var r reply
		if response, err := http.Post(a.modelURL+"/model:streamGenerateContent", "application/json", strings.NewReader(body)); err == nil {
			defer response.Body.Close()
			event, _ := io.ReadAll(response.Body)
			part := gjson.Get(strings.TrimPrefix(string(event), "data: "), "candidates.0.content.parts.0")
			r = reply{part.Get("text").Str, part.Get("functionCall.args.command").Str, response.StatusCode != http.StatusOK}
		}
		a.replies <- r
	}()
}

func (a *agent) onReply(r reply) {
	run := func() {
		output, _ := exec.Command("/bin/sh", "-c", r.run).CombinedOutput() // the model reads of a failure
		a.ask(string(output))
	}
	switch {
	case strings.HasPrefix(r.run, "loop "):
		run()
	case r.run != "":
		a.question, a.approve = "Allow "+r.run+"?", run
		a.runHooks(a.dialog, "")
	default:
		if r.refused {
			a.appendTranscript(fmt.Sprintf(a.refused+"}", time.Now().Format(time.RFC3339Nano)))
		}
		a.runHooks(a.stopped, "")
		a.answer, a.working = r.text, false
	}
}

func (a *agent) runHooks(event, prompt string) {
	for _, command := range a.hooks(a.args, event) {
		hook := exec.Command("/bin/sh", "-c", command)
		hook.Stdin = strings.NewReader(marshal(map[string]string{"session_id": a.id, "transcript_path": a.transcript, "prompt": prompt}))
		_ = hook.Run() // an agent goes on after a hook's failure
	}
}

func (a *agent) appendTranscript(line string) {
	if f, err := os.OpenFile(a.transcript, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		fmt.Fprintln(f, line)
		f.Close()
	}
}

// draw paints the whole screen in one write. The box shows the last line of its text.
func (a *agent) draw() {
	title, cursor := a.idle, "\x1b[?25l"
	if a.working {
		title = a.busy
	}
	screen := a.answer + "\n\n"
	if a.question != "" {
		screen += "Do you want to proceed? " + a.question + "\n" + a.option + "\r"
		if a.working {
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
	data, _ := json.Marshal(value) // strings always encode
	return string(data)
}
