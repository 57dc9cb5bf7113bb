package standin

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"loop/spec"
)

const (
	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
	// maxInput bounds one paste, far above any prompt.
	maxInput = 64 << 20
	// shownLines is how much of a prompt goes on the screen.
	shownLines = 30
)

type process struct {
	Agent
	log     *os.File
	box     string // input that is not yet submitted
	dialog  bool
	prompts int
}

// run returns only with the reason that the agent ends.
func (a Agent) run(item spec.Ref) error {
	if a.FailStart != "" {
		return errors.New(a.FailStart)
	}
	if a.StartDelay > 0 {
		fmt.Println("starting…")
		time.Sleep(a.StartDelay)
	}
	log, err := os.OpenFile(a.file(item, ".jsonl"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := syscall.Mkfifo(a.file(item, ".fifo"), 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	fifo, err := os.OpenFile(a.file(item, ".fifo"), os.O_RDWR, 0) // as a writer too, it never sees an end
	if err != nil {
		return err
	}
	fmt.Print("\x1b[?2004h")
	if _, err := term.MakeRaw(int(os.Stdin.Fd())); err != nil {
		return err
	}
	p := &process{Agent: a, log: log}
	dir, _ := os.Getwd() // empty if it was removed
	p.record(Record{Kind: Started, Env: os.Environ(), Dir: dir})
	printRaw("\x1b[1m%s\x1b[0m for %s\n", ReadyText, item)

	input, orders := Keys(os.Stdin), scan(fifo, bufio.ScanLines)
	for {
		select {
		case raw, ok := <-input:
			if !ok {
				return errors.New("the terminal closed")
			}
			p.onInput(raw)
		case order := <-orders:
			p.obey(Order(order))
			if Order(order) == Die {
				return errors.New("told to die")
			}
		}
	}
}

func scan(f *os.File, split bufio.SplitFunc) <-chan string {
	tokens := make(chan string)
	go func() {
		defer close(tokens)
		scanner := bufio.NewScanner(f)
		scanner.Buffer(nil, maxInput)
		scanner.Split(split)
		for scanner.Scan() {
			tokens <- scanner.Text()
		}
	}()
	return tokens
}

// splitInput returns a whole bracketed paste, or one byte.
func splitInput(data []byte, _ bool) (int, []byte, error) {
	n := 1
	isEscapeKey := string(data) == "\x1b" // a terminal writes a longer sequence at once
	if !isEscapeKey && bytes.HasPrefix([]byte(pasteStart), data[:min(len(data), len(pasteStart))]) {
		end := bytes.Index(data, []byte(pasteEnd))
		if end < 0 {
			return 0, nil, nil
		}
		n = end + len(pasteEnd)
	}
	return n, data[:n], nil
}

func (p *process) onInput(raw string) {
	r := Record{Kind: Typed, Raw: []byte(raw)}
	text, pasted := PastedText(raw)
	switch {
	case raw == "\r" && p.dialog:
		r.Kind, text = Approved, ""
		p.showDialog(false)
	case raw == "\r":
		r.Kind, r.Text, p.box, text = Prompt, p.box, "", ""
	case pasted:
		r.Kind, r.Text = Pasted, text
	}
	if !p.dialog {
		p.box += text
	}
	p.record(r)
	if r.Kind == Prompt {
		p.answer(r.Text)
	}
}

func (p *process) answer(prompt string) {
	p.prompts++
	lines := strings.Split(prompt, "\n")
	printRaw("\n\x1b[36m● prompt %d\x1b[0m\n", p.prompts)
	for _, line := range lines[:min(len(lines), shownLines)] {
		printRaw("  %s\n", line)
	}
	if len(lines) > shownLines {
		printRaw("  \x1b[2m… and %d more lines\x1b[0m\n", len(lines)-shownLines)
	}
	if p.Script == "" {
		return
	}
	script := exec.Command("/bin/sh", "-c", p.Script)
	script.Stdin = strings.NewReader(prompt)
	output, err := script.CombinedOutput()
	r := Record{Kind: Ran, Text: string(output)}
	if err != nil {
		r.Error = err.Error()
	}
	printRaw("%s", output)
	p.record(r)
}

func (p *process) obey(order Order) {
	if order != Die {
		p.showDialog(order == OpenDialog)
	}
	p.record(Record{Kind: Obeyed, Text: string(order)})
}

func (p *process) showDialog(open bool) {
	p.dialog = open
	printRaw("\r\x1b[K")
	if open {
		printRaw("\x1b[33m%s? (Enter approves)\x1b[0m", DialogText)
	}
}

func (p *process) record(r Record) {
	r.Time, r.PID = time.Now(), os.Getpid()
	if err := json.NewEncoder(p.log).Encode(r); err != nil {
		printRaw("cannot write the log: %v\n", err)
	}
}

// printRaw prints in raw mode, where a newline does not return the cursor.
func printRaw(format string, args ...any) {
	fmt.Print(strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "\r\n"))
}

// Keys returns a raw terminal's input: each bracketed paste whole, and other bytes one by one.
func Keys(terminal *os.File) <-chan string { return scan(terminal, splitInput) }

// PastedText returns the text of one of Keys, and whether it was a paste.
func PastedText(key string) (text string, pasted bool) {
	if !strings.HasPrefix(key, pasteStart) {
		return key, false
	}
	return strings.ReplaceAll(key[len(pasteStart):len(key)-len(pasteEnd)], "\r", "\n"), true
}
