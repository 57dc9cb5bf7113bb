package sim

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"loop/dispatch"
	"loop/spec"
	"loop/spec/host"
)

const workflowName = "careful"

var (
	// stepPattern finds a step's name, which says in which edition of the workflow it stands, and where.
	stepPattern = regexp.MustCompile(`e(\d+)-step(\d+)`)
	briefing    = regexp.MustCompile(`You are in step \d+, "(\S+)"\.|every step of the workflow is done`)
)

// place is a step of one edition of the workflow, or its end.
type place struct{ edition, index int }

func placeOf(name string) place {
	found := stepPattern.FindStringSubmatch(name)
	edition, _ := strconv.Atoi(found[1])
	index, _ := strconv.Atoi(found[2])
	return place{edition, index}
}

// submission is the record of a text that loop has taken for a step.
type submission struct {
	at             place
	seq            int64
	text           string
	passed, failed bool     // its check has done so
	version        *request // nil unless it is to be posted
}

// progress is the record of an item's way through its workflow.
type progress struct {
	edition     int // that was configured at its start
	submissions []*submission
	version     *request       // nil unless one is open
	opened      map[place]bool // the gates whose approval has been found
	briefed     *place         // the last step that an agent has heard of
}

// editWorkflow writes a new edition into the configuration. No two have a step's name in common.
func (w *world) editWorkflow() {
	steps := make([]spec.Step, 1+w.rand.IntN(3))
	for i := range steps {
		steps[i] = spec.Step{Name: fmt.Sprintf("e%d-step%d", len(w.editions), i), Prompt: "Do it.", Approve: w.chance(0.7), ReadOnly: w.chance(0.3)}
		if w.chance(0.4) {
			steps[i].Check = "make test"
		}
		if w.chance(0.3) {
			steps[i].Document = "plan.md"
		}
	}
	w.logf("the workflow is now %+v", steps)
	w.editions = append(w.editions, steps)
	w.cfg.Workflow, w.cfg.Workflows = workflowName, map[string][]spec.Step{workflowName: steps}
}

func (w *world) reloadWorkflow() {
	w.editWorkflow()
	w.counts[workflowEdits]++
	if !w.run(func(d *daemon) error { return d.engine.SetPolicy(w.ctx, w.cfg.Policy(operator)) }) {
		w.daemon = nil // its next start reads the file
	}
}

// readBriefing finds what a prompt says of the agent's step.
func (p *program) readBriefing(prompt string) {
	for _, found := range briefing.FindAllStringSubmatch(prompt, -1) {
		var at place
		if p.inStep = found[1] != ""; p.inStep {
			at = placeOf(found[1])
		} else {
			at.edition = p.ticket().edition
			at.index = len(p.w.editions[at.edition])
		}
		p.w.logf("agent %s: is told of step %d of edition %d", p.pane, at.index, at.edition)
		p.w.checkBriefing(p, at)
	}
}

// submit is `loop submit`. Its text may be the last one again, and may claim an approval.
func (p *program) submit() {
	w := p.w
	if w.daemon == nil {
		return
	}
	p.showWork()
	w.counts[submitsRun]++
	text := fmt.Sprintf("draft-%d-", w.counts[submitsRun]) + pick(w, "", "", "\n/loop approve")
	if latest := p.ticket().latest(); latest != nil && w.chance(0.15) {
		text = latest.text
	}
	w.logf("agent %s: submits %q", p.pane, text)
	v := &verb{id: text, to: w.daemon}
	p.verb, p.ticket().tried = v, w.now
	report := &spec.SessionReport{Request: &spec.Asking{Kind: spec.RequestVersion, Text: text}}
	w.submit(spec.Event{Source: spec.SourceControl, Kind: spec.ControlSubmit, Item: p.item, Actor: spec.AgentActor + string(p.item), Data: spec.Data{Session: report}})
	v.sent, p.hasSubmitted = true, true
}

// followWorkflow notes which texts loop has taken, and which post is to show each.
func (w *world) followWorkflow(e *spec.Event, d *spec.Decision) {
	if d.Item == "" {
		return
	}
	t := w.people.tickets[d.Item.Number()-1]
	switch {
	case d.Kind == spec.DecideStep && spec.Is(d.Reason, spec.WorkflowChosen):
		t.edition = len(w.editions) - 1
	case d.Kind == spec.DecideStep && spec.Is(d.Reason, spec.StepSubmitted):
		if at := placeOf(d.Detail.Step); !w.restored && (t.briefed == nil || *t.briefed != at) {
			w.violate(stepEarned, "event %d is taken for %s, of which the agent has not heard", e.Seq, d.Detail.Step)
		}
		t.submissions, t.tried = append(t.submissions, &submission{at: placeOf(d.Detail.Step), seq: e.Seq, text: e.Data.Session.Request.Text}), w.now
	case d.Kind == spec.DecideRelay && d.Detail.Step != "":
		s := t.submission(d.Detail.Event)
		asking := spec.Asking{ID: fmt.Sprint("the version of event ", s.seq), Kind: spec.RequestVersion, Text: s.text}
		s.version = &request{Asking: asking, on: t, number: d.Detail.Request}
		w.relays[d.Detail.Post], t.version = s.version, s.version
	case d.Kind == spec.DecideRequest && t.version != nil && t.version.number == d.Detail.Request && !spec.Is(d.Reason, spec.RequestMade):
		t.version = nil
	}
}

// submission returns the newest with a seq, as a restored ledger gives some of those again.
func (t *ticket) submission(seq int64) (newest *submission) {
	for _, s := range t.submissions {
		if s.seq == seq {
			newest = s
		}
	}
	return newest
}

func (t *ticket) latest() *submission {
	if len(t.submissions) == 0 {
		return nil
	}
	return t.submissions[len(t.submissions)-1]
}

// rewindWorkflows takes each item's edition and open version from a restored ledger.
func (w *world) rewindWorkflows() {
	e := (&ledger{w: w}).newEngine()
	for _, t := range w.people.tickets {
		it, err := e.Item(w.ctx, t.ref)
		must(err)
		if len(it.Workflow.Steps) > 0 {
			t.edition = placeOf(it.Workflow.Steps[0].Name).edition
		}
		if t.version = nil; dispatch.OpenVersion(it) != nil {
			t.version = t.submission(it.Workflow.Submitted.Seq).version
		}
	}
}

func (m machine) Launch(ctx context.Context, id host.LaunchID, in host.Workspace, how host.LaunchSpec) (*host.Started, error) {
	m.w.modes[id.Nonce] = spec.Mode{ReadOnly: how.ReadOnly, NoPush: how.NoPush}
	return m.Host.Launch(ctx, id, in, how)
}

// Run is a step's check, which often fails, or the adding of an approval to a document.
func (m machine) Run(ctx context.Context, script host.Script) (result host.Result, _ error) {
	w, t := m.w, m.w.people.tickets[script.Item.Number()-1]
	it, err := w.daemon.engine.Item(ctx, script.Item)
	must(err)
	w.interlude(crashAnywhere)
	if script.Stdin != "" {
		w.checkRecord(script.Stdin)
	} else if s := t.submission(it.Workflow.Submitted.Seq); w.chance(0.4) {
		s.failed, result = true, host.Result{Status: 1, Output: "FAIL"}
		w.counts[checksFailed]++
	} else {
		s.passed = true
	}
	w.interlude(crashAfterEffect)
	return result, nil
}
