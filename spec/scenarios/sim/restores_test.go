package sim

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loop/spec"
	"loop/spec/host"
	"loop/store"
)

// backup is the run's one copy of its ledger.
type backup struct {
	path         string
	seq          int64
	acknowledged int
	restoredAt   time.Time
	notices      map[string]bool // the ids of those that GitHub had at the restore
}

// mayRestore takes a backup at one moment, and restores it at a later one.
func (w *world) mayRestore() {
	switch odds := w.odds[restored]; {
	case odds == 0 || w.restored:
	case w.backup == nil && w.chance(odds):
		w.logf("the ledger is backed up at event %d", w.seq)
		w.backup = &backup{path: filepath.Join(w.cfg.StateDir, "backup"), seq: w.seq, acknowledged: len(w.acknowledged)}
		must(w.store.Backup(w.ctx, w.backup.path))
	case w.backup != nil && w.seq > w.backup.seq+3 && w.happens(restored):
		w.restore()
	}
}

// restore does as the manual says: tmux and the other files stay, and polling is turned on.
func (w *world) restore() {
	w.tmux.catchUp()
	w.daemon, w.polls, w.restored = nil, true, true
	must(w.store.Close())
	must(os.Rename(w.backup.path, store.Path(w.cfg.StateDir)))
	if w.broken.bareReceipts {
		must(os.RemoveAll(filepath.Join(w.cfg.StateDir, "receipts")))
	}
	var err error
	w.store, err = store.Open(w.ctx, w.cfg.StateDir)
	must(err)

	w.seq, w.acknowledged = w.backup.seq, w.acknowledged[:w.backup.acknowledged]
	w.news, w.backup.restoredAt = w.seq, w.now
	clear(w.toldDeleted)
	w.people.rewind(w.seq)
	w.rewindWorkflows()
	for i := range w.heard {
		w.heard[i].former = true
	}
	for _, p := range w.tmux.panes {
		p.agent.box.former = p.agent.box.text != ""
		for i := range p.agent.queue {
			p.agent.queue[i].former = true
		}
	}
	w.backup.notices = map[string]bool{}
	for _, t := range w.people.tickets {
		for _, c := range t.Comments() {
			if id := noticeID.FindStringSubmatch(c.Body()); id != nil {
				w.backup.notices[id[1]] = true
			}
		}
	}
}

// rewind corrects the record of where the ledger stood: it has nothing of what came after seq.
func (p *people) rewind(seq int64) {
	for _, t := range p.tickets {
		t.freed = min(t.freed, seq)
		for i := range t.changes {
			t.changes[i].seq = min(t.changes[i].seq, seq)
		}
	}
	b := p.builds
	for _, a := range b.attempts {
		for _, j := range a.jobs {
			j.seq = min(j.seq, seq)
		}
	}
	for i := range b.conflicts {
		b.conflicts[i].seq = min(b.conflicts[i].seq, seq)
	}
	if b.ejected != nil {
		b.ejected.seq = min(b.ejected.seq, seq)
	}
}

// surveyed is the real Host, and notes what it has said of the agents that run.
type surveyed struct {
	host.Host
	answered bool
	found    []spec.Ref // whose workers have yet to look at them
}

func (s *surveyed) Running(ctx context.Context) ([]host.Found, error) {
	running, err := s.Host.Running(ctx)
	if err == nil && !s.answered {
		s.answered = true
		for _, agent := range running {
			s.found = append(s.found, agent.ID.Item)
		}
	}
	return running, err
}

// survey has a new daemon look for agents that its ledger lacks, until tmux has answered, and wakes their workers.
// Only Workers.Run does that. With a context that has ended it does no more, as its goroutines can read no item.
func (w *world) survey() {
	if w.daemon != nil && !w.daemon.host.answered {
		ended, cancel := context.WithCancel(w.ctx)
		cancel()
		w.run(func(d *daemon) error { return d.workers.Run(ended) })
	}
	if d := w.daemon; d != nil {
		d.host.found = slices.DeleteFunc(d.host.found, w.serve)
	}
}

func (l *ledger) Item(ctx context.Context, ref spec.Ref) (*spec.Item, error) {
	if ctx.Err() != nil {
		return nil, errors.New("the daemon is only looking for strays")
	}
	return l.engine.Item(ctx, ref)
}

// checkRepeat compares a hearing with one from the other side of the restore, where only the backup's ids mean the same.
func (w *world) checkRepeat(earlier, h hearing) {
	tagOf := func(h hearing) string {
		switch {
		case strings.Contains(h.heading, "pull_request.dequeued"):
			return "the ejection"
		case strings.Contains(h.heading, string(spec.PullConflicted)) && len(w.people.builds.conflicts) == 1 && len(w.people.pull.item.changes) == 1:
			return "the conflict"
		}
		return cmp.Or(tagPattern.FindString(h.text), editPattern.FindString(h.text))
	}
	if h.former {
		earlier, h = h, earlier
	}
	switch same := earlier.id == h.id && h.id <= w.backup.seq || tagOf(h) != "" && tagOf(h) == tagOf(earlier); {
	case same && h.marked:
		w.counts[restoredRepeats]++
	case same && earlier.byHook: // only a paste leaves a receipt
		w.counts["answers and reasons heard again after a restore, unmarked"]++
	case same:
		w.violate(repeatMarked, "pane %s heard %s as delivery %d, and before the restore pane %s did as %d", h.by.pane, tagOf(h), h.id, earlier.by.pane, earlier.id)
	}
}

// isAbout reports whether a hearing from before the restore, with a delivery's id, is about its event too.
func (a *audit) isAbout(h hearing, d *delivery) bool {
	return h.id <= a.backup.seq ||
		h.by.item == d.item && a.byTag[tagPattern.FindString(h.text)] == d.remark && strings.Contains(h.heading, string(d.event.Kind))
}

// countFinds counts what restored ledgers have found that they lacked.
func (a *audit) countFinds() {
	for i := range a.entries {
		switch a.entries[i].Event.Kind {
		case spec.SessionFound:
			a.counts[straysFound]++
		case spec.SessionAhead:
			a.counts[pastesMissed]++
		}
	}
}
