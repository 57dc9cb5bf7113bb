package deliver

import (
	"context"
	"slices"
	"sync"
	"time"

	"loop/dispatch"
	"loop/spec"
)

const (
	// surveyEvery is how soon an unannounced change in a pane is seen. It costs
	// one tmux call for all panes, a fraction of a percent of a core.
	surveyEvery = 2 * time.Second
	// A pane that is waited for is looked at often at first, and less as the wait goes on.
	minPace, maxPace = 20 * time.Millisecond, time.Second
	// The wait after an error, such as a full disk or a hung tmux, doubles between these.
	minBackoff, maxBackoff = 50 * time.Millisecond, 10 * time.Second
	// A paste costs far more than a comment. So after one with burstSize updates, the rest of the burst has burstPause to gather.
	burstSize, burstPause = 4, 100 * time.Millisecond
)

// Run serves every item until ctx ends, and then returns nil. Sessions outlive it.
func (ws *Workers) Run(ctx context.Context) error {
	ledger := ws.settings.Load().Ledger
	var running sync.WaitGroup
	defer running.Wait()
	ws.setStart(func(w *worker) { running.Go(func() { w.run(ctx) }) })
	defer ws.setStart(nil)

	ws.findStrays(ctx) // first, or an agent that a stray has replaced would count as having died

	newHeads := make(spec.Wakeup, 1)
	running.Go(func() { ws.watchPushes(ctx, newHeads) })

	defer ledger.Subscribe(func(change spec.Change) {
		if change.Heads {
			newHeads.Send()
		}
		for _, ref := range change.Items {
			ws.wakeWorker(ref, false)
		}
	})()
	for _, it := range ledger.OpenItems() {
		ws.wakeWorker(it.Ref, true)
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
func (ws *Workers) Nudge(item spec.Ref) { ws.wakeWorker(item, true) }

func (ws *Workers) wakeWorker(ref spec.Ref, look bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.start == nil {
		return
	}
	w := ws.worker(ref)
	if look {
		w.lookDue.Store(true)
	}
	w.wake.Send()
	if !w.running {
		w.running = true
		ws.start(w)
	}
}

// survey lists all agents at intervals, and nudges the workers of those that changed.
func (ws *Workers) survey(ctx context.Context) {
	var last map[string]string
	// tmux times output to the second, so a pane that has printed in the second
	// of a listing needs a look after the next one too. Early in a second, few have.
	for spec.Sleep(ctx, surveyEvery-time.Duration(time.Now().Nanosecond())) == nil {
		if ws.straysUnknown.Load() {
			ws.findStrays(ctx)
		}
		s := ws.settings.Load()
		live := slices.DeleteFunc(slices.Clone(s.Ledger.OpenItems()), func(it *spec.Item) bool { return !it.Session.Live() })
		if len(live) == 0 {
			continue
		}
		now, _ := s.Host.List(ctx) // after an error, each worker finds out for itself
		for _, it := range live {
			nonce := LaunchID(it).Nonce
			if now[nonce] == "" || now[nonce] != last[nonce] {
				ws.Nudge(it.Ref)
			}
		}
		last = now
	}
}

// run steps through an item's tasks. Each report that changes the item wakes it for the next.
func (w *worker) run(ctx context.Context) {
	defer w.stopCheck()
	var again <-chan time.Time
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-again:
			w.lookDue.Store(true)
		case <-w.wake:
		}
		it, err := w.refresh(ctx)
		if err == nil {
			w.followCheck(ctx, it)
			if dispatch.Next(it) == dispatch.Rest && dispatch.CheckDue(it) == nil && w.retire() {
				return
			}
			err = w.stepIfDue(ctx, it)
		}
		w.hasStepped.Store(true)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			w.Log.Warn("a session's task will be tried again", "item", w.ref, "error", w.Redact(err.Error()))
			failures++
			again = time.After(spec.Backoff(minBackoff, maxBackoff, failures))
		default:
			again, failures = w.pace(it), 0
			if it.Paste != nil && len(it.Paste.Deliveries) >= burstSize && !it.Session.Confirms { // any other agent's turns set the pace
				_ = spec.Sleep(ctx, burstPause) // the loop sees if ctx has ended
			}
		}
	}
}

// retire forgets the worker, unless it has been woken meanwhile.
func (w *worker) retire() bool {
	w.all.mu.Lock()
	defer w.all.mu.Unlock()
	if len(w.wake) > 0 || w.strayDue.Load() {
		return false
	}
	delete(w.all.workers, w.ref)
	return true
}

func (w *worker) stepIfDue(ctx context.Context, it *spec.Item) error {
	switch dispatch.Next(it) {
	case dispatch.Watch:
		if !w.lookDue.Load() && !w.strayDue.Load() && w.seen == it.Session.Phase {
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
				w.wake.Send()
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
	if left := w.pause.Left(now); left > 0 {
		return time.After(left)
	}
	held := s.Phase != spec.PhaseIdle && len(it.Queue) > 0
	awaited := held || w.lookAgain || s.Phase == spec.PhaseStarting || len(dispatch.Unconfirmed(it)) > 0
	if task := dispatch.Next(it); task == dispatch.Rest || task == dispatch.Watch && !awaited {
		if w.progressDue.IsZero() {
			return nil
		}
		return time.After(max(w.progressDue.Left(now), minPace))
	}
	since := s.Changed
	for _, later := range []time.Time{w.prepared.At, it.Turn.Interrupt.From} {
		if later.After(since) {
			since = later
		}
	}
	return time.After(min(max(now.Sub(since).Abs()/4, minPace), maxPace)) // the clock may have been set back
}

// Settled reports that Run has nothing left to do but wait for a person, a
// timer or an agent's turn. It is when `loop run --once` may exit.
func (ws *Workers) Settled() bool {
	strayWaits := false
	stepped := map[spec.Ref]bool{} // read first, so that the items include what those steps reported
	ws.mu.Lock()
	for ref, w := range ws.workers {
		stepped[ref] = w.hasStepped.Load()
		strayWaits = strayWaits || !stepped[ref] && w.strayDue.Load()
	}
	ws.mu.Unlock()
	return !strayWaits && !slices.ContainsFunc(ws.settings.Load().Ledger.OpenItems(), func(it *spec.Item) bool {
		switch task, phase := dispatch.Next(it), it.Session.Phase; {
		case dispatch.CheckDue(it) != nil:
			return true
		case task == dispatch.Rest:
			return false
		case !stepped[it.Ref]:
			return true // the ledger's view of its pane may be old
		case phase == spec.PhaseUnreachable, task == dispatch.Paste && (phase == spec.PhaseBlocked || phase == spec.PhaseTyping):
			return false
		case task == dispatch.Watch && phase == spec.PhaseStarting:
			// A start can last for ever, as at a sign-in screen, so it counts only until the ticket is told.
			return it.Status == spec.Running && len(it.Queue) > 0 && !it.Session.NoticePosted
		default:
			return task != dispatch.Watch
		}
	})
}
