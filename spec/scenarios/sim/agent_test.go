package sim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux"
	"loop/tmux/agent"
)

// kind is how one sort of agent looks and behaves.
type kind struct {
	marker, folded, option string
	idle, busy, asking     string // titles
	said                   string // a line of its transcript, if it keeps one and has hooks
	// queues says that it takes prompts in mid-turn, and that its prompt hook fires before it does.
	queues bool
}

var kinds = map[string]kind{
	"generic": {marker: "> ", folded: "text", option: "Allow? (y/n)"},
	"claude": {
		marker: "❯\u00a0", folded: "[Pasted text #1 +9 lines]", option: " ❯ 1. Yes",
		idle: "✳ Claude Code", busy: "◐ Claude Code", asking: "✳ Claude Code",
		said: `{"type":"user","message":{"content":%s}}`, queues: true,
	},
	"codex": {
		marker: "› ", folded: "[Pasted Content 999 chars]", option: "› 1. Yes",
		idle: "codex", busy: "⠸ codex", asking: "[ ! ] Action Required | codex",
		said: `{"type":"response_item","payload":{"role":"user","content":[{"text":%s}]}}`,
	},
}

type state int

const (
	starting state = iota
	idle
	working
	asking
	dead
)

// program is an agent in a pane. The generic one hears a prompt at its CR. The
// others queue it, and lose it if they die before they take it.
type program struct {
	kind
	w    *world
	pane string
	item spec.Ref

	state, behind state // behind is what a dialog has interrupted
	box           input
	draft         bool // a person is attached, and has typed in the box
	queue         []input

	spool, conversation, source string

	changes    int  // how many its item had had at its launch
	stray      bool // it was started between the backup and the restore
	requests   []*request
	verb       *verb
	stuckUntil time.Time
	active     time.Time
	heard      []hearing // in this turn
	answered   bool      // it has posted since its last prompt

	mode                 spec.Mode
	inStep, hasSubmitted bool // since its last prompt

	taken     []string
	signals   []host.Signal // Consumed counts taken
	signalIDs []string
}

// input is pasted text.
type input struct {
	text   string
	former bool   // the ledger that wrote it has been replaced by a backup
	later  string // what the restored ledger has pasted after it
}

func newProgram(w *world, pane string, l tmux.Launch) *program {
	w.counts["agents started"]++
	w.checkLaunch(l.Item)
	p := &program{kind: kinds[w.cfg.Agent.Profile], w: w, pane: pane, item: l.Item, spool: l.Env[agent.SpoolEnv]}
	p.conversation, p.source, p.changes, w.programs[l.Nonce] = l.Nonce, "startup", len(p.ticket().changes), p
	if p.mode = w.modes[l.Nonce]; len(w.editions) > 0 && !p.mode.NoPush {
		w.checkMayPush(p.ticket())
	}
	if i := slices.IndexFunc(l.Argv, func(arg string) bool { return arg == "--session-id" || arg == "--resume" || arg == "resume" }); i >= 0 {
		if p.conversation = l.Argv[i+1]; l.Argv[i] != "--session-id" {
			p.source = "resume"
			w.counts[resumes]++
		}
	}
	return p
}

func (p *program) confirms() bool { return p.said != "" }

func (p *program) draw(view *tmux.View) {
	view.Raw, view.Attached, view.Title = p.state != starting, p.draft, p.idle
	switch p.state {
	case starting:
	case dead:
		view.Dead, view.Exit = true, "status 1"
	case asking:
		view.Text, view.Title, view.CursorY = "Run this command?\n"+p.option+"\n", p.asking, 2
	default:
		status, line := "", p.marker
		if p.state == working {
			status, view.Title = "(esc to interrupt)", p.busy
		}
		if p.draft {
			line += "wait"
		} else if p.box.text != "" {
			line += p.folded
		}
		view.Text, view.CursorX, view.CursorY = status+"\n───\n"+line+"\n───\n", utf8.RuneCountInString(line), 2
	}
}

// stir is move, or some bad luck.
func (p *program) stir() {
	switch w := p.w; {
	case p.state == dead:
	case p.state == starting && w.happens(startFails), w.happens(agentDies):
		p.exit()
	case len(p.requests) == 1 && w.chance(0.03):
		p.ask()
	case len(p.requests) > 0 && w.chance(0.95):
	case p.state == working && w.lively && w.chance(0.8):
		p.work()
	case p.waitsForVerb(), w.now.Before(p.stuckUntil):
	case (p.state == working || p.state == idle && !p.confirms()) && w.happens(dialogOpens):
		p.state, p.behind = asking, p.state
		p.hook(host.Signal{Name: host.SignalDialog}, "")
	case p.state == idle && p.confirms() && p.box.text == "" && w.happens(personTypes):
		p.draft = true
	case p.state != asking && !p.draft || w.chance(0.4):
		p.move()
	}
}

// move does the next thing that the agent, or the person at its terminal, has to do, if there is one.
func (p *program) move() bool {
	switch {
	case p.state == dead, p.waitsForVerb():
		return false
	case len(p.requests) > 0:
		q := pick(p.w, p.requests...)
		p.w.logf("agent %s: a person answers %s at the terminal", p.pane, q.ID)
		p.w.counts[answeredAtTerminal]++
		q.close()
	case p.state == asking:
		p.w.logf("agent %s: a person answers its dialog", p.pane)
		p.state = p.behind
		p.showWork()
	case p.draft:
		p.draft = false
	case p.getReady():
	case p.state == working:
		p.finish()
	default:
		return false
	}
	return true
}

// getReady is the part of move that takes a real agent no time: it starts, and takes its prompts.
func (p *program) getReady() bool {
	switch {
	case p.state == starting:
		p.state = idle
		p.hook(host.Signal{Name: host.SignalStarted}, "")
	case len(p.queue) > 0 && !p.waitsForVerb() && (p.state == idle || p.state == working && p.queues):
		p.take()
	default:
		return false
	}
	return true
}

func (p *program) exit() {
	if p.state != dead {
		p.w.logf("agent %s: exits", p.pane)
	}
	p.state, p.requests = dead, nil
}

// accepts reports whether input reaches the box.
func (p *program) accepts(what string) bool {
	switch {
	case p.state == asking:
		p.w.violate(dialogs, "a %s answered the dialog in pane %s", what, p.pane)
		p.state = p.behind
		return false
	case p.draft:
		p.w.violate(dialogs, "a %s went into a person's draft in pane %s", what, p.pane)
	}
	return p.state != starting
}

func (p *program) paste(text string) {
	if p.accepts("paste") {
		if p.box.former {
			p.box.later += text
		} else {
			p.box.text += text
		}
	}
}

func (p *program) enter() {
	if !p.accepts("CR") || p.box.text == "" {
		return
	}
	if !p.confirms() {
		p.w.hear(p, p.box)
	} else if p.queue = append(p.queue, p.box); p.queues {
		p.hook(host.Signal{Name: host.SignalPrompt}, p.box.text+p.box.later)
	}
	p.box = input{}
}

func (p *program) take() {
	prompt := p.queue[0]
	if p.state, p.queue = working, p.queue[1:]; !p.queues {
		p.hook(host.Signal{Name: host.SignalPrompt}, prompt.text+prompt.later)
	}
	file, err := os.OpenFile(p.transcript(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	must(err)
	defer file.Close()
	_, err = fmt.Fprintf(file, p.said+"\n", encode(prompt.text+prompt.later))
	must(err)
	p.taken, p.stuckUntil, p.ticket().lastTurn = append(p.taken, prompt.text+prompt.later), time.Time{}, nil
	p.showWork()
	p.hasSubmitted = false
	p.readBriefing(prompt.text + prompt.later)
	p.w.hear(p, prompt)
	p.spend()
}

func (p *program) transcript() string {
	return filepath.Join(p.w.cfg.StateDir, p.conversation+".jsonl")
}

// hook does what `loop hook` does. Like that, it does not mind a spool that is gone.
// To the real Host a failure is a plain end of the turn: machine adds the rest.
func (p *program) hook(signal host.Signal, prompt string) {
	if p.confirms() {
		p.showWork()
		signal.At, signal.Consumed = p.w.now, len(p.taken)
		p.signals = append(p.signals, signal)
		if signal.Name == host.SignalFailed {
			signal.Name = host.SignalStopped
		}
		payload := encode(map[string]string{"session_id": p.conversation, "transcript_path": p.transcript(), "source": p.source, "prompt": prompt})
		_, _ = agent.Record(p.spool, signal.Name, bytes.NewReader(payload))
	}
}

func encode(value any) []byte {
	data, err := json.Marshal(value)
	must(err)
	return data
}

// hearing is one delivery as an agent took it.
type hearing struct {
	id      int64
	by      *program
	heading string
	former  bool   // its id is that of a ledger which a restore has replaced
	text    string // all that the prompt says of it
	marked  bool   // as a possible repeat
	byHook  bool   // as an answer, or the reason for a denial
	seq     int64  // where the ledger stood
}

// hear reads a prompt without the code that wrote it.
func (w *world) hear(by *program, prompt input) {
	for _, part := range strings.Split("\n"+prompt.text, "\nUpdate from loop, delivery ")[1:] {
		heading, text, _ := strings.Cut(part, "\n")
		h := hearing{by: by, heading: heading, former: prompt.former, text: text, marked: strings.Contains(heading, "possible repeat"), seq: w.seq}
		_, err := fmt.Sscanf(heading, `"%d"`, &h.id)
		must(err)
		w.logf("agent %s: hears delivery %d %s, marked %t", by.pane, h.id, tagPattern.FindString(text), h.marked)
		w.note(h)
	}
	if prompt.later != "" {
		w.hear(by, input{text: prompt.later})
	}
}

// note records a hearing, and holds it against the earlier ones.
func (w *world) note(h hearing) {
	for _, earlier := range w.heard {
		if earlier.former != h.former {
			w.checkRepeat(earlier, h)
		} else if earlier.id == h.id && (!h.marked || earlier.by.state != dead) {
			w.violate(once, "pane %s heard delivery %d after pane %s did; marked: %t", h.by.pane, h.id, earlier.by.pane, h.marked)
		}
	}
	w.heard, h.by.heard, h.by.answered = append(w.heard, h), append(h.by.heard, h), false
}
