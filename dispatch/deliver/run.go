package deliver

import (
	"context"
	"slices"
	"sync"
	"time"

	"loop/dispatch"
	"loop/spec"
	"loop/tmux"
)

const (
	// surveyEvery is how soon an unannounced change in a pane is seen. It costs
	// one tmux call for all panes, a fraction of a percent of a core.
	surveyEvery = 2 * time.Second
	// A pane that is waited for is looked at often at first, and less as the wait goes on.
	minPace, maxPace = 20 * time.Millisecond, time.Second
	// The wait after an error, such as a full disk or a hung tmux, doubles between these.
	minBackoff, maxBackoff = 50 * time.Millisecond, 10 * time.Second
)

func backoff(failures int) time.Duration { return min(minBackoff<<min(failures, 10), maxBackoff) }

// Run serves every item until ctx ends, and then returns nil. Sessions outlive it.
func (ws *Workers) Run(ctx context.Context) error {
	if err := ws.opts.Terminal.Sweep(ctx); err != nil && ctx.Err() == nil {
		ws.opts.Log.Warn("cannot clear what an earlier daemon left in tmux", "error", err)
	}
	// Adopted sessions use them too, and this loop may not be where the last one was.
	if _, err := ws.installTools(ws.opts.Boundary.Getenv("PATH")); err != nil {
		ws.opts.Log.Warn("sessions may not find loop", "error", err)
	}
	var running sync.WaitGroup
	defer running.Wait()
	ws.setStart(func(w *worker) { running.Go(func() { w.run(ctx) }) })
	defer ws.setStart(nil)

	newHeads := make(chan struct{}, 1)
	running.Go(func() { ws.watchPushes(ctx, newHeads) })

	defer ws.opts.Ledger.Subscribe(func(change spec.Change) {
		if change.Heads {
			poke(newHeads)
		}
		for _, ref := range change.Items {
			ws.rouse(ref, false)
		}
	})()
	for _, it := range ws.opts.Ledger.OpenItems() {
		ws.rouse(it.Ref, true)
	}
	ws.survey(ctx)
	return nil
}

func (ws *Workers) setStart(start func(*worker)) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.start = start
}

// Nudge has an item's session looked at now. It does not block.
func (ws *Workers) Nudge(item spec.Ref) { ws.rouse(item, true) }

func (ws *Workers) rouse(ref spec.Ref, look bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.start == nil {
		return
	}
	w := ws.worker(ref)
	if look {
		w.lookDue.Store(true)
	}
	poke(w.wake)
	if !w.running {
		w.running = true
		ws.start(w)
	}
}

func poke(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// survey lists all panes at intervals, and nudges the workers of those that changed.
func (ws *Workers) survey(ctx context.Context) {
	type sighting struct {
		pane    tmux.Pane
		changed bool
	}
	var last map[tmux.Target]sighting
	ticker := time.NewTicker(surveyEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		live := slices.DeleteFunc(slices.Clone(ws.opts.Ledger.OpenItems()), func(it *spec.Item) bool { return !it.Session.Live() })
		if len(live) == 0 {
			continue
		}
		panes, _ := ws.opts.Terminal.Panes(ctx) // after an error, each worker finds out for itself
		now := make(map[tmux.Target]sighting, len(panes))
		for _, pane := range panes {
			now[pane.Target] = sighting{pane, pane != last[pane.Target].pane}
		}
		for _, it := range live {
			// tmux times output to the second, so a pane that changed gets one more look.
			target := Target(it)
			if s, ok := now[target]; !ok || s.changed || last[target].changed {
				ws.Nudge(it.Ref)
			}
		}
		last = now
	}
}

// run steps through an item's tasks. Each report that changes the item wakes it for the next.
func (w *worker) run(ctx context.Context) {
	var again <-chan time.Time
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-again:
			w.lookDue.Store(true)
		case <-w.wake:
		}
		it, err := w.Ledger.Item(ctx, w.ref)
		if err == nil {
			if dispatch.Next(it) == dispatch.Rest && w.retire() {
				return
			}
			err = w.stepIfDue(ctx, it)
		}
		w.current.Store(true)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			w.Log.Warn("a session's task will be tried again", "item", w.ref, "error", w.Boundary.Redact(err.Error()))
			again = time.After(backoff(failures))
			failures++
		default:
			again, failures = w.pace(it), 0
		}
	}
}

// retire forgets the worker, unless it has been woken meanwhile.
func (w *worker) retire() bool {
	w.all.mu.Lock()
	defer w.all.mu.Unlock()
	if len(w.wake) > 0 {
		return false
	}
	delete(w.all.workers, w.ref)
	return true
}

func (w *worker) stepIfDue(ctx context.Context, it *spec.Item) error {
	switch dispatch.Next(it) {
	case dispatch.Watch:
		if !w.lookDue.Load() && w.seen == it.Session.Phase {
			return nil // a look after every paste would halve the rate
		}
	case dispatch.Launch:
		return w.launchWhileWanted(ctx, it)
	}
	return w.step(ctx, it)
}

// launchWhileWanted lets a stop cancel a slow clone.
func (w *worker) launchWhileWanted(ctx context.Context, it *spec.Item) error {
	wanted, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- w.step(wanted, it) }()
	for {
		select {
		case err := <-done:
			if wanted.Err() != nil {
				poke(w.wake)
				return nil
			}
			return err
		case <-w.wake:
			if now, err := w.Ledger.Item(ctx, w.ref); err == nil && (dispatch.Next(now) != dispatch.Launch || now.Session.Launch != it.Session.Launch) {
				cancel()
			}
		}
	}
}

// pace returns when to step again if nothing wakes the worker; nil leaves it to the survey.
func (w *worker) pace(it *spec.Item) <-chan time.Time {
	now, s := w.Now(), &it.Session
	if left := max(w.gap.Left(now), w.rest.Left(now)); left > 0 {
		return time.After(left)
	}
	held := s.Phase != spec.PhaseIdle && len(it.Queue) > 0
	if dispatch.Next(it) == dispatch.Watch && s.Phase != spec.PhaseStarting && !held &&
		len(dispatch.Unconfirmed(it)) == 0 && w.echo.Left(now) == 0 {
		return nil
	}
	since := s.Changed
	if w.prepared.At.After(since) {
		since = w.prepared.At
	}
	return time.After(min(max(now.Sub(since).Abs()/4, minPace), maxPace)) // the clock may have been set back
}

// Settled reports that Run has nothing left to do but wait for a person, a
// timer or an agent's turn. It is when `loop run --once` may exit.
func (ws *Workers) Settled() bool {
	current := map[spec.Ref]bool{} // read first, so that the items include what those steps reported
	ws.mu.Lock()
	for ref, w := range ws.workers {
		current[ref] = w.current.Load()
	}
	ws.mu.Unlock()
	return !slices.ContainsFunc(ws.opts.Ledger.OpenItems(), func(it *spec.Item) bool {
		task, phase := dispatch.Next(it), it.Session.Phase
		if task == dispatch.Rest {
			return false
		}
		if !current[it.Ref] {
			return true // the ledger's view of its pane may be old
		}
		// A start can last for ever, as at a sign-in screen, so it counts only until the ticket is told.
		awaited := phase == spec.PhaseStarting && it.Status == spec.Running && len(it.Queue) > 0 && !it.Session.NoticePosted
		return phase != spec.PhaseUnreachable && (awaited ||
			task != dispatch.Watch && (task != dispatch.Paste || phase != spec.PhaseBlocked && phase != spec.PhaseTyping))
	})
}
