package outbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"

	"loop/dispatch"
	"loop/spec"
)

// Write queues a verb's write for an item, and waits for the result. Run or RunVerbs must be running.
// If ctx ends first, the write stays in the outbox. Until a comment is acknowledged,
// another Write with its key returns the same comment.
func (o *Outbox) Write(ctx context.Context, item spec.Ref, actor string, write spec.Write) Result {
	done := make(chan Result, 1)
	o.mu.Lock()
	o.waiting[done] = write.Key
	write.ID = cmp.Or(o.unrecorded[write.Key], rand.Text())
	o.mu.Unlock()
	defer func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.waiting, done)
	}()

	request := spec.Event{Source: spec.SourceControl, Kind: spec.PostRequested, Item: item, Actor: actor, Data: spec.Data{Write: &write}}
	entries, err := o.Ledger.Submit(ctx, request)
	if err != nil {
		result := o.writeUnrecorded(ctx, item, &write)
		result.Unrecorded = err.Error()
		return result
	}
	if d := entries[0].Decisions[0]; d.Kind == spec.DecideIgnore && spec.Is(d.Reason, spec.TooManyPosts) {
		return Result{RefusedUntil: d.Detail.RetryAt}
	}
	for {
		select {
		case result := <-done:
			// An outcome from before the request is an earlier run's, and this run's post is still in the outbox.
			if result.Unrecorded != "" || result.seq > entries[0].Event.Seq {
				return result
			}
		case <-ctx.Done():
			return Result{Err: ctx.Err(), Unsure: true}
		}
	}
}

// writeUnrecorded makes one try without the ledger, so that an agent can still speak when the disk is full.
func (o *Outbox) writeUnrecorded(ctx context.Context, item spec.Ref, write *spec.Write) Result {
	if slices.ContainsFunc(o.Ledger.Posts(), func(p *spec.Post) bool { return p.Write != nil && p.Write.Key == write.Key }) {
		return Result{Err: errors.New("the same command is still in the outbox"), Unsure: true}
	}
	it, err := o.Ledger.Item(ctx, item)
	if err != nil {
		return Result{Err: err, Unsure: true}
	}
	earlier, _ := dispatch.EarlierTry(it, write.Key, o.Now())
	post := &spec.Post{ID: cmp.Or(earlier.ID, write.ID), Created: o.Now(), About: cmp.Or(earlier.To, write.To), Write: write}
	o.mu.Lock()
	o.maybeSent[post.ID] = true
	if write.IsComment() {
		o.unrecorded[write.Key] = post.ID
	}
	o.mu.Unlock()
	return o.try(ctx, post, true)
}

// Acknowledge records that a comment's caller has its result. From then on, the same command makes a new comment.
func (o *Outbox) Acknowledge(ctx context.Context, item spec.Ref, id string) {
	e := spec.Event{Source: spec.SourceLoop, Kind: spec.PostAcknowledged, Item: item, Data: spec.Data{Post: &spec.PostReport{ID: id}}}
	_, _ = o.Ledger.Submit(context.WithoutCancel(ctx), e) // the ledger logs a failure, which can cause no second post
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.unrecorded, func(_, tried string) bool { return tried == id })
}

// tellCallers hands a post's result to those who wait for it. The caller holds o.mu.
func (o *Outbox) tellCallers(post *spec.Post, result Result) {
	for done, key := range o.waiting {
		if post.Write != nil && post.Write.Key == key {
			select {
			case <-done: // an older result, which this one replaces
			default:
			}
			done <- result
		}
	}
}

// verbEvent records, in the name of its caller, a write that GitHub has.
func verbEvent(post *spec.Post, result Result) spec.Event {
	w := post.Write
	e := spec.Event{Source: spec.SourceControl, Kind: w.Kind, Item: post.About.On, Actor: post.Actor, URL: cmp.Or(w.Pull.URL, result.URL)}
	switch w.Kind {
	case spec.ControlAsk, spec.ControlComment:
		e.Data.Comment = &result.Comment
		e.Key = "post:" + post.ID // a repeated command finds the same comment, which is recorded once
		if post.About.Kind == spec.ObjectInlineComment {
			e.Item = post.Item
			if w.Kind == spec.ControlComment {
				e.Kind = spec.ControlReply
			}
		}
	case spec.ControlLink:
		e.Data.PullRequest, e.Data.Time = &result.Pull, result.Pull.Created
	case spec.ControlEdit:
		e.Data.PullRequest = &spec.Ticket{Number: e.Item.Number(), Title: w.Pull.Title, Body: w.Pull.Body, Base: w.Pull.Base}
	}
	e.Data.Repo = e.Item.Repo()
	return e
}
