package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"loop/spec"
	"loop/spec/host"
)

// turn is the record of one that has ended.
type turn struct {
	by      *program
	at      time.Time
	changes int // how many its item had had
	heard   []hearing
	fault   spec.Fault
	word    string // its last message
	// tried is when the item's agents last tried to post, since the last turn that one finished.
	tried time.Time
	// answered says that GitHub has taken a post that it made after its last prompt.
	answered bool
}

// request is the record of one that an agent has made.
type request struct {
	spec.Asking
	on      *ticket
	by      *program // nil for a version
	number  int      // of a version
	hidden  bool     // its text has a character that cannot be seen
	company bool     // another was open at the same time
	posts   []requestPost
	verdict spec.Verdict // that its hook got
	words   string       // that came with it
}

func (p *program) ticket() *ticket { return p.w.people.tickets[p.item.Number()-1] }

func (p *program) inTurn() bool {
	return p.state != dead && (p.state == working || p.state == asking || len(p.queue) > 0)
}

// work is one step of a lively agent's turn.
func (p *program) work() {
	w := p.w
	switch n := w.rand.IntN(100); {
	case p.waitsForVerb(), w.now.Before(p.stuckUntil):
	case w.happens(turnFails):
		p.fail()
	case w.happens(turnStalls):
		p.stuckUntil = w.now.Add(2 * shortStall)
	case p.inStep && !p.hasSubmitted && w.chance(0.7), p.inStep && w.chance(0.1):
		p.submit()
	case p.hasSubmitted && w.chance(0.7):
		p.move()
	case n < 35:
		p.ask()
		if w.chance(0.15) {
			p.ask()
		}
	case n < 50:
		p.post()
	case n < 65:
		p.spend()
	default:
		p.move()
	}
}

// showWork also lets a moment pass, since no two things that an agent does are simultaneous.
func (p *program) showWork() {
	p.w.pass(10 * time.Millisecond)
	p.active = p.w.now
}

func (p *program) spend() {
	if w := p.w; w.lively {
		p.showWork()
		used := spec.Tokens{Input: w.rand.Int64N(500), Output: 1 + w.rand.Int64N(200), CacheRead: w.rand.Int64N(500), CacheWrite: w.rand.Int64N(100)}
		w.tokens[p.conversation] = w.tokens[p.conversation].Plus(used)
		p.ticket().tokens += used.Total()
		w.logf("agent %s: has used %d tokens", p.pane, p.ticket().tokens)
	}
}

// finish ends the turn well.
func (p *program) finish() {
	var word string
	if p.spend(); p.w.lively && p.w.chance(0.85) {
		word = fmt.Sprintf("word-%d-", len(p.w.turns))
		p.w.logf("agent %s: ends its turn with %s", p.pane, word)
	}
	p.end(host.Signal{Name: host.SignalStopped, Message: word})
	p.ticket().tried = time.Time{}
}

func (p *program) fail() {
	w := p.w
	fault := pick(w,
		spec.Fault{Kind: spec.FaultPassing, Status: 529}, spec.Fault{Kind: spec.FaultPassing, Status: 529},
		spec.Fault{Kind: spec.FaultLimit, Status: 429}, spec.Fault{Kind: spec.FaultLimit, Status: 429, Resets: w.now.Add(time.Minute).Truncate(time.Second)},
		spec.Fault{Kind: spec.FaultSignIn, Status: 401})
	w.logf("agent %s: its turn fails with %d", p.pane, fault.Status)
	p.end(host.Signal{Name: host.SignalFailed, Fault: fault})
}

func (p *program) end(signal host.Signal) {
	p.state = idle
	p.hook(signal, "")
	t := p.ticket()
	t.lastTurn = &turn{by: p, at: p.w.now, changes: len(t.changes), heard: p.heard, fault: signal.Fault, word: signal.Message, tried: t.tried, answered: p.answered}
	p.w.turns, p.heard = append(p.w.turns, t.lastTurn), nil
}

// interrupt ends the turn, and those of the queued prompts, with no signal. No key is pressed at a dialog that has no hook.
func (p *program) interrupt() {
	if !p.inTurn() || p.state == asking && (len(p.requests) == 0 || slices.ContainsFunc(p.requests, func(q *request) bool { return q.TerminalOnly })) {
		return
	}
	p.w.logf("agent %s: is interrupted", p.pane)
	p.w.counts[interrupts]++
	for len(p.queue) > 0 {
		p.take()
	}
	p.state, p.requests, p.verb, p.heard, p.stuckUntil = idle, nil, nil, nil, time.Time{}
}

// verb is a `loop comment` that has yet to return.
type verb struct {
	id   string
	to   *daemon
	sent bool
}

func (p *program) post() {
	w := p.w
	if w.daemon == nil {
		return
	}
	p.showWork()
	w.counts[verbsRun]++
	v := &verb{id: fmt.Sprintf("verb-%d-", w.counts[verbsRun]), to: w.daemon}
	w.logf("agent %s: posts %s", p.pane, v.id)
	p.verb, p.ticket().tried = v, w.now
	write := spec.Write{Kind: spec.ControlComment, ID: v.id, Key: v.id, Text: "Done.", To: spec.Object{Kind: spec.ObjectTicket, On: p.item}}
	w.submit(spec.Event{Source: spec.SourceControl, Kind: spec.PostRequested, Item: p.item, Actor: spec.AgentActor + string(p.item), Data: spec.Data{Write: &write}})
	v.sent = true
}

// waitsForVerb reports whether its command is still running. That ends with the post's outcome, or with the daemon.
func (p *program) waitsForVerb() bool {
	v := p.verb
	if v == nil {
		return false
	}
	if d := p.w.daemon; d == v.to {
		if !v.sent || slices.ContainsFunc(d.engine.Posts(), func(post *spec.Post) bool { return post.ID == v.id }) {
			return true
		}
		p.answered = p.answered || p.w.sentPosts[v.id]
	}
	p.verb = nil
	p.showWork()
	return false
}

func (p *program) ask() {
	w := p.w
	q := &request{on: p.ticket(), by: p, Asking: spec.Asking{ID: fmt.Sprintf("ask-%d", len(w.requests)), Kind: spec.RequestPermission, Tool: "Bash", TerminalOnly: w.chance(0.05)}}
	switch n := w.rand.IntN(100); {
	case n < 20:
		q.Kind, q.Tool = spec.RequestQuestion, "AskUserQuestion"
		q.Questions = []spec.Question{{Text: "Which way?", Options: []spec.Option{{Label: "Left"}, {Label: "Right"}}}}
	case n < 35, p.mode.ReadOnly && n < 60:
		q.Kind, q.Tool, q.Text = spec.RequestPlan, "ExitPlanMode", "First this, and then that."
	case n < 42:
		q.Text, q.hidden = "make\u200b test", true
	default: // few, and nearly alike, so that a grant meets both its own text and another
		q.Text = pick(w, "make test", "make test", "make test", "make test ", "make test; make deploy")
	}
	w.logf("agent %s: makes %s, a %s: %q", p.pane, q.ID, q.Kind, q.Text)
	if w.counts[requestsMade]++; q.Kind == spec.RequestPlan && p.mode.ReadOnly { // it may be taken as a submission
		p.ticket().tried = w.now
	}
	p.spend()
	p.state, p.behind, p.requests, w.requests[q.ID] = asking, working, append(p.requests, q), q
	for _, open := range p.requests {
		open.company = len(p.requests) > 1 || open.company
	}
	p.hook(host.Signal{Name: host.SignalDialog}, "")
}

func (q *request) isOpen() bool {
	return q == q.on.version || q.by != nil && slices.Contains(q.by.requests, q)
}

func (q *request) close() {
	p := q.by
	p.showWork()
	if p.requests = slices.DeleteFunc(p.requests, func(other *request) bool { return other == q }); len(p.requests) == 0 {
		p.state = working
	}
}

func wordsOf(answer host.Answer) string { return answer.Reason + strings.Join(answer.Answers, "") }

// receive is the request's hook getting a verdict. reply is the number of the delivery that goes with it, if one does.
func (q *request) receive(answer host.Answer, reply int64) {
	if !q.isOpen() || q.TerminalOnly {
		return
	}
	p, words := q.by, wordsOf(answer)
	p.w.logf("agent %s: gets the verdict %s on %s %s", p.pane, answer.Verdict, q.ID, tagPattern.FindString(words))
	q.verdict, q.words = answer.Verdict, words
	p.w.checkVerdict(q, words)
	if q.close(); tagPattern.MatchString(words) {
		p.w.note(hearing{id: reply, by: p, text: words, byHook: true, seq: p.w.seq})
	}
}
