package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"loop/dispatch"
	"loop/spec"
	"loop/store"
)

// maxGroup limits the requests in one transaction, and with that how long the first of them waits.
const maxGroup = 512

// request is one Submit, waiting for a commit.
type request struct {
	poll    *spec.Poll
	probe   int // bytes to write only to learn whether that can be done
	entries []spec.Entry
	err     error
	done    chan struct{}
}

// wrote reports that a committed request reached the disk. One with nothing but repeats does not.
func (r *request) wrote() bool {
	return r.probe > 0 || slices.ContainsFunc(r.entries, func(entry spec.Entry) bool { return entry.Event.Seq != 0 })
}

func (e *Engine) Submit(ctx context.Context, events ...spec.Event) ([]spec.Entry, error) {
	return e.submit(ctx, nil, events)
}

func (e *Engine) SubmitPoll(ctx context.Context, poll spec.Poll, events ...spec.Event) ([]spec.Entry, error) {
	return e.submit(ctx, &poll, events)
}

func (e *Engine) submit(ctx context.Context, poll *spec.Poll, events []spec.Event) ([]spec.Entry, error) {
	req := &request{poll: poll, entries: make([]spec.Entry, len(events)), done: make(chan struct{})}
	for i := range events {
		req.entries[i].Event = events[i]
	}
	return e.await(ctx, req)
}

// await is the group commit. Whoever finds the writer free commits all that has
// queued up, so one fsync serves many, and a lone caller needs no other goroutine.
func (e *Engine) await(ctx context.Context, req *request) ([]spec.Entry, error) {
	e.queueMu.Lock()
	e.queue = append(e.queue, req)
	e.queueMu.Unlock()
	for cancelled := ctx.Done(); ; {
		select {
		case <-req.done:
			if req.err != nil {
				return nil, req.err
			}
			return req.entries, nil
		case e.writer <- struct{}{}:
			e.commitQueued(req)
			<-e.writer
		case <-cancelled:
			if e.withdraw(req) {
				return nil, ctx.Err()
			}
			cancelled = nil // it is being committed, and the caller must learn how that ends
		}
	}
}

// withdraw takes a request out of the queue, and reports whether it was still there.
func (e *Engine) withdraw(req *request) bool {
	e.queueMu.Lock()
	defer e.queueMu.Unlock()
	i := slices.Index(e.queue, req)
	if i >= 0 {
		e.queue = slices.Delete(e.queue, i, i+1)
	}
	return i >= 0
}

// commitQueued commits the requests that wait, unless the previous writer has committed the caller's own.
func (e *Engine) commitQueued(own *request) {
	select {
	case <-own.done:
		return
	default:
	}
	e.queueMu.Lock()
	n := min(len(e.queue), maxGroup)
	group := e.queue[:n]
	e.queue = slices.Clone(e.queue[n:])
	e.queueMu.Unlock()

	err := e.commit(group)
	if errors.Is(err, errUnknownEvents) {
		err = e.load(context.Background())
		if err == nil {
			e.notify(spec.Change{Items: slices.Sorted(maps.Keys(e.work.Items)), Posts: true})
			err = e.commit(group)
		}
	}
	if err != nil {
		err = fmt.Errorf("record events: %w", err)
		e.opts.Log.Error("a commit failed, so its events may not be recorded", "err", err)
	}
	if err != nil || slices.ContainsFunc(group, (*request).wrote) {
		e.health.note(err)
	}
	for _, req := range group {
		req.err = err
		close(req.done)
	}
}

// errUnknownEvents means that an earlier commit reached the disk, although it was reported as failed.
var errUnknownEvents = errors.New("the ledger has events that this process did not record")

func (e *Engine) commit(group []*request) error {
	tx := e.store.Begin()
	position := e.work.Position
	if last := tx.LastSeq(); tx.Err() == nil && last != position.Seq {
		tx.Rollback()
		return errUnknownEvents
	}
	state := dispatch.NewState(source{tx.Cache, &e.work.Records})
	for _, req := range group {
		for i := range req.entries {
			if err := e.record(tx, state, &position, &req.entries[i]); err != nil {
				tx.Rollback()
				return err
			}
		}
		if req.poll != nil {
			tx.SavePoll(req.poll)
		}
		if req.probe > 0 {
			tx.Probe(req.probe)
		}
	}
	if position.Seq > e.work.Seq {
		tx.Save(&state.Changed)
		tx.SavePosition(position)
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	e.publish(&state.Changed, position)
	for _, req := range group {
		for i := range req.entries {
			e.log(&req.entries[i])
		}
	}
	return nil
}

func (e *Engine) record(tx *store.Tx, state *dispatch.State, position *store.Position, entry *spec.Entry) error {
	event := &entry.Event
	original, repeat := dispatch.CheckDuplicate(event, tx.Sightings(event.Key))
	if repeat || tx.Err() != nil { // Commit reports the error
		event.Seq = 0
		return nil
	}
	event.Seq, event.At, event.Data.Duplicate = position.Seq+1, e.now(), original
	position.Advance(event)
	entry.Decisions = e.opts.Decide(state, event)
	if trimmed, differs := dispatch.Trimmed(state, event, entry.Decisions); differs {
		if trimmed.Data.Trimmed == 0 || dispatch.SameDecisions(entry.Decisions, e.opts.Decide(state, &trimmed)) {
			*event = trimmed
		}
	}
	tx.Append(event, entry.Decisions)
	return state.Apply(event, entry.Decisions)
}

// log writes the decisions that an operator would want to see, and the rest at debug level.
func (e *Engine) log(entry *spec.Entry) {
	for _, d := range entry.Decisions {
		level := slog.LevelDebug
		switch d.Kind {
		case spec.DecideStart, spec.DecideStop, spec.DecidePause, spec.DecideResume, spec.DecideLink,
			spec.DecideSpawn, spec.DecidePasted, spec.DecideWait, spec.DecideNotice:
			level = slog.LevelInfo
		case spec.DecideRetry, spec.DecideGaveUp:
			level = slog.LevelWarn
		}
		if spec.Is(d.Reason, spec.PostAbandoned) {
			level = slog.LevelWarn
		}
		attrs := []any{"item", d.Item, "reason", d.Reason, "event", entry.Event.Seq}
		if report := entry.Event.Data.Session; report != nil && report.Error != "" && level == slog.LevelWarn {
			attrs = append(attrs, "err", report.Error)
		}
		if d.Detail.Panic != "" {
			level, attrs = slog.LevelError, append(attrs, "panic", d.Detail.Panic)
		}
		e.opts.Log.Log(context.Background(), level, string(d.Kind), attrs...)
	}
}
