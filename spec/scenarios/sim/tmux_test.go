package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"loop/spec"
	"loop/tmux"
)

// terminal is a tmux server, with the guards and receipts of tmux.Servers.
type terminal struct {
	w      *world
	panes  []*pane
	nextID int
	late   []func() // calls that were given up on, and have yet to take effect
}

type pane struct {
	tmux.Pane
	note  []byte
	agent *program
}

var errTmux = errors.New("tmux: lost server")

// call makes one call, or fails to. Only the calls that receipts must protect overtake a late one.
func (t *terminal) call(changes, overtakes bool, effect func()) error {
	w := t.w
	w.interlude(crashAnywhere)
	scale, crash := exposure(changes)
	f := w.strikes(scale, tmuxFails, tmuxFailsDone, tmuxSilent, tmuxSilentDone, tmuxSilentLate, tmuxDiesInCall)
	if f != "" || !overtakes {
		t.catchUp()
	}
	switch f {
	case "", tmuxFailsDone, tmuxSilentDone:
		effect()
		w.interlude(crash)
	case tmuxDiesInCall:
		effect()
		t.lose()
	case tmuxSilentLate:
		t.late = append(t.late, effect)
	}
	switch f {
	case "":
		return nil
	case tmuxFails, tmuxFailsDone, tmuxDiesInCall:
		return errTmux
	}
	w.pass(10 * time.Second)
	return tmux.ErrNoAnswer
}

func (t *terminal) catchUp() {
	for _, effect := range t.late {
		effect()
	}
	t.late = nil
}

// stir lets something happen that loop did not ask for.
func (t *terminal) stir() {
	switch w := t.w; {
	case len(t.late) > 0 && w.chance(0.5):
		t.catchUp()
	case len(t.panes) == 0:
	case w.happens(tmuxLost):
		t.lose()
	default:
		for _, p := range t.panes {
			if w.chance(0.7) {
				p.agent.stir()
			}
		}
	}
}

// lose ends the server. The next one numbers its panes from the start.
func (t *terminal) lose() {
	for _, p := range t.panes {
		p.agent.exit()
	}
	t.panes, t.nextID, t.late = nil, 0, nil
}

func (t *terminal) live(item spec.Ref) *pane {
	return t.find(func(p *pane) bool { return p.Item == item && p.agent.state != dead })
}

func (t *terminal) find(match func(*pane) bool) *pane {
	if i := slices.IndexFunc(t.panes, match); i >= 0 {
		return t.panes[i]
	}
	return nil
}

// on makes a call to one pane, and returns what the pane showed at its end.
func (t *terminal) on(target tmux.Target, changes, overtakes bool, effect func(*pane)) (tmux.View, error) {
	view, missing := tmux.View{}, tmux.ErrMissing
	err := t.call(changes, overtakes, func() {
		if p := t.find(func(p *pane) bool { return p.Target == target }); p != nil {
			effect(p)
			view, missing = p.view(), nil
		}
	})
	if err != nil {
		return tmux.View{}, err
	}
	return view, missing
}

func (p *pane) view() tmux.View {
	view := tmux.View{Pane: p.Pane}
	if p.agent.w.broken.bareReceipts {
		view.Claimed, view.PastedName = 0, ""
	}
	p.agent.draw(&view)
	return view
}

func (t *terminal) Sweep(context.Context) error { return nil }

func (t *terminal) Panes(context.Context) ([]tmux.Pane, error) {
	var panes []tmux.Pane
	if err := t.call(false, false, func() {
		for _, p := range t.panes {
			if !t.w.broken.hidesStrays || !p.agent.stray || !t.w.restored {
				panes = append(panes, p.view().Pane)
			}
		}
	}); err != nil {
		return nil, err
	}
	return panes, nil
}

func (t *terminal) Notes(context.Context) (map[string][]byte, error) {
	notes := map[string][]byte{}
	if err := t.call(false, false, func() {
		for _, p := range t.panes {
			notes[p.Nonce] = p.note
		}
	}); err != nil {
		return nil, err
	}
	return notes, nil
}

func (t *terminal) Launch(_ context.Context, l tmux.Launch) (tmux.Pane, error) {
	var p *pane
	err := t.call(true, false, func() {
		if p = t.find(func(p *pane) bool { return p.Nonce == l.Nonce }); p == nil {
			p = t.spawn(l)
		}
	})
	// tmux.Servers.Launch looks for the pane after a failure.
	if !slices.Contains(t.panes, p) && err != nil || errors.Is(err, tmux.ErrNoAnswer) {
		return tmux.Pane{}, err
	}
	return p.view().Pane, nil
}

func (t *terminal) spawn(l tmux.Launch) *pane {
	w := t.w
	p := &pane{Pane: tmux.Pane{Target: tmux.Target{ID: fmt.Sprintf("%%%d", t.nextID), Nonce: l.Nonce}, Item: l.Item, Session: l.Nonce}, note: l.Note}
	w.logf("tmux: pane %s starts for %s", p.ID, l.Item)
	if other := t.live(l.Item); other != nil {
		w.violate(oneAgent, "%s has agents in %s and %s", l.Item, other.ID, p.ID)
	}
	p.agent = newProgram(w, p.ID, l)
	p.agent.stray = w.backup != nil && !w.restored
	t.panes, t.nextID = append(t.panes, p), t.nextID+1
	// A restored ledger may have given a stray's slot away.
	if live := count(t.panes, func(p *pane) bool { return p.agent.state != dead && (!p.agent.stray || !w.restored) }); live > w.cfg.Agent.MaxSessions {
		w.violate(slots, "%d agents run in %d slots", live, w.cfg.Agent.MaxSessions)
	}
	return p
}

func (t *terminal) Look(_ context.Context, target tmux.Target) (tmux.View, error) {
	return t.on(target, false, true, func(*pane) {})
}

func (t *terminal) Scrollback(_ context.Context, target tmux.Target) (tmux.Pane, string, error) {
	view, err := t.on(target, false, false, func(*pane) {})
	return view.Pane, view.Text, err
}

func (t *terminal) End(_ context.Context, target tmux.Target) error {
	_, err := t.on(target, true, false, func(p *pane) {
		t.w.logf("tmux: pane %s is removed", p.ID)
		p.agent.exit()
		t.panes = slices.DeleteFunc(t.panes, func(other *pane) bool { return other == p })
	})
	if errors.Is(err, tmux.ErrMissing) {
		return nil
	}
	return err
}

func (t *terminal) Paste(_ context.Context, paste tmux.Paste) (tmux.Pane, error) {
	if strings.ContainsFunc(paste.Text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		t.w.violate(whole, "a prompt has a control character: %q", paste.Text)
	}
	cut := false
	view, err := t.on(paste.Target, true, true, func(p *pane) {
		if p.Claimed >= paste.Receipt {
			return
		}
		if p.Claimed = paste.Receipt; !t.admits(p, paste.Guard) {
			t.w.logf("tmux: pane %s refuses paste %d", p.ID, paste.Receipt)
			t.w.counts[guardRefusals]++
			return
		}
		t.w.logf("tmux: pane %s takes paste %d", p.ID, paste.Receipt)
		if t.w.odds != nil {
			t.w.counts["pastes made before the faults end"]++
		}
		t.w.counts["pastes"]++
		p.agent.paste(paste.Text)
		if p.Pasted, p.PastedName = paste.Receipt, paste.Name(); !paste.TextOnly {
			if cut = t.w.happens(tmuxHalfPaste); !cut {
				t.enter(p)
			}
		}
	})
	if cut {
		return tmux.Pane{}, tmux.ErrNoAnswer
	}
	if p := t.find(func(p *pane) bool { return p.Target == paste.Target }); p != nil && t.w.broken.forgetsReceipts {
		p.Claimed, p.Pasted, p.Sent = 0, 0, 0
	}
	return view.Pane, err
}

func (t *terminal) Submit(_ context.Context, paste tmux.Paste) (tmux.Pane, error) {
	view, err := t.on(paste.Target, true, true, func(p *pane) {
		if p.Pasted == paste.Receipt && p.Sent < paste.Receipt && t.admits(p, paste.Guard) {
			t.enter(p)
		}
	})
	return view.Pane, err
}

func (t *terminal) enter(p *pane) {
	t.w.logf("tmux: pane %s takes CR %d", p.ID, p.Pasted)
	p.agent.enter()
	p.Sent = p.Pasted
}

func (t *terminal) admits(p *pane, guard string) bool {
	view := p.view()
	return !view.Dead && (t.w.broken.ignoresGuards || truth(expand(guard, view, p.agent.state != asking)))
}
