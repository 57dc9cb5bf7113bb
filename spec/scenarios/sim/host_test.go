package sim

import (
	"context"
	"errors"
	"slices"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux"
)

// machine is the real Host, with the parts that wait for a hook's process or read the real clock played by
// the simulated agents themselves: requests, verdicts, interrupts, tokens, and what a signal says.
type machine struct {
	host.Host
	w *world
}

func (m machine) Look(ctx context.Context, a host.Agent) (host.Observation, error) {
	return m.observe(ctx, a, m.Host.Look)
}

func (m machine) Deliver(ctx context.Context, a host.Agent) (host.Observation, error) {
	return m.observe(ctx, a, m.Host.Deliver)
}

func (m machine) End(ctx context.Context, a host.Agent) (host.Observation, error) {
	return m.observe(ctx, a, m.Host.End)
}

func (m machine) observe(ctx context.Context, a host.Agent, call func(context.Context, host.Agent) (host.Observation, error)) (host.Observation, error) {
	seen, err := call(ctx, a)
	p := m.w.programs[a.Nonce]
	if err != nil || p == nil || !p.confirms() {
		return seen, err
	}
	for i, real := range seen.Signals {
		seen.Signals[i] = p.explain(real.ID, seen.Consumed)
	}
	if used := m.w.tokens[p.conversation]; used.Total() > 0 && (seen.Phase != "" || seen.Gone) {
		seen.Usage = []spec.Usage{{Conversation: p.conversation, Model: "model", Tokens: used}}
	}
	if seen.Phase != "" {
		seen.Active, seen.Requests = p.active, nil
		for _, q := range p.requests {
			seen.Requests = append(seen.Requests, q.Asking)
			seen.Phase, seen.TakesPrompt = spec.PhaseBlocked, false
		}
	}
	return seen, nil
}

// explain returns what a signal of the real Host stands for. Each firing of a hook makes one, and they come in order.
func (p *program) explain(id string, consumed []string) host.Signal {
	if !slices.Contains(p.signalIDs, id) {
		p.signalIDs = append(p.signalIDs, id)
	}
	signal := p.signals[slices.Index(p.signalIDs, id)]
	later := p.taken[signal.Consumed:]
	if signal.ID, signal.Consumed = id, slices.IndexFunc(consumed, func(text string) bool { return slices.Contains(later, text) }); signal.Consumed < 0 {
		signal.Consumed = len(consumed)
	}
	return signal
}

func (m machine) Answer(_ context.Context, a host.Agent, answer host.Answer) error {
	w := m.w
	q := w.requests[answer.Request]
	reply := int64(0) // the hook gets no delivery's number, so the record has that of the ledger
	it, err := w.daemon.engine.Item(w.ctx, a.Item)
	must(err)
	for _, recorded := range it.Requests {
		if recorded.ID == q.ID {
			reply = recorded.Reply
		}
	}
	if err := w.tmux.call(true, false, func() { q.receive(answer, reply) }); err != nil {
		return errors.Join(host.ErrNoAnswer, err)
	}
	if q.verdict != answer.Verdict || q.words != wordsOf(answer) {
		return host.ErrRequestClosed
	}
	return nil
}

func (m machine) Interrupt(ctx context.Context, a host.Agent) (host.Observation, error) {
	p := m.w.programs[a.Nonce]
	if p.inTurn() {
		_, err := m.w.tmux.on(tmux.Target{ID: a.Pane, Nonce: a.Nonce}, true, false, func(*pane) { p.interrupt() })
		if err != nil && !errors.Is(err, tmux.ErrMissing) {
			return host.Observation{}, errors.Join(host.ErrNoAnswer, err)
		}
	}
	over := !p.inTurn()
	seen, err := m.Look(ctx, a)
	seen.Interrupted = over || seen.Gone
	return seen, err
}
