// Package outbox sends the notices and reactions that the ledger has decided
// on, and reports what became of each. Whether to try again is the reducer's decision.
package outbox

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"loop/dispatch/prompt"
	"loop/ingress/github"
	"loop/spec"
)

// GitHub is the part of *github.Client that the outbox uses.
type GitHub interface {
	Comment(ctx context.Context, on spec.Ref, body string) (spec.Comment, error)
	FindComment(ctx context.Context, on spec.Ref, since time.Time, needle string) (spec.Comment, bool, error)
	React(ctx context.Context, on spec.Object, content string) error
}

// Options are an outbox's collaborators. Now and Log may be nil.
type Options struct {
	Ledger spec.Ledger
	GitHub GitHub
	WebURL string // the root of the links in notices
	Now    func() time.Time
	Log    *slog.Logger
}

// Outbox is driven by one of Run, Drain and Step at a time.
type Outbox struct {
	Options

	mu sync.Mutex
	// doubtful are the posts that GitHub may already have: those tried here, and
	// those that were there before this outbox first looked. It is nil until then.
	doubtful map[string]bool
	// unreported are outcomes that the ledger has not taken yet, by post.
	unreported map[string]spec.Event
}

// New returns an outbox that has sent nothing.
func New(o Options) *Outbox {
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	return &Outbox{Options: o, unreported: map[string]spec.Event{}}
}

// send tries a post, unless an earlier try has yet to be reported, and reports the outcome.
func (o *Outbox) send(ctx context.Context, post *spec.Post) error {
	o.mu.Lock()
	outcome, tried := o.unreported[post.ID]
	doubtful := o.doubtful[post.ID]
	o.doubtful[post.ID] = true
	o.mu.Unlock()

	if !tried {
		url, err := o.try(ctx, post, doubtful)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		report := &spec.PostReport{ID: post.ID}
		outcome = spec.Event{Source: spec.SourceLoop, Kind: spec.PostDone, Item: post.Item, URL: url, Data: spec.Data{Post: report}}
		if err != nil {
			outcome.Kind, report.Error, report.Permanent = spec.PostFailed, err.Error(), github.Permanent(err)
			o.Log.Warn("post failed", "item", post.Item, "post", post.ID, "permanent", report.Permanent, "error", err)
		}
	}
	_, err := o.Ledger.Submit(ctx, outcome)

	o.mu.Lock()
	defer o.mu.Unlock()
	if err != nil {
		o.unreported[post.ID] = outcome
		return fmt.Errorf("record the outcome of post %s: %w", post.ID, err)
	}
	delete(o.unreported, post.ID)
	return nil
}

// try returns the address of the notice, or of what was reacted on.
func (o *Outbox) try(ctx context.Context, post *spec.Post, doubtful bool) (string, error) {
	current := *post
	on := spec.NewRef(o.Ledger.Global().Remote(post.About.On.Repo()), post.About.On.Number())
	current.About.On = on
	if post.Notice == "" { // GitHub keeps one of each reaction, however often it is sent
		return current.About.URL(o.WebURL), o.GitHub.React(ctx, current.About, string(post.Reaction))
	}
	if doubtful {
		// From the beginning: the post's time is by this machine's clock, not GitHub's.
		comment, found, err := o.GitHub.FindComment(ctx, on, time.Time{}, prompt.NoticeID(current))
		if err != nil {
			return "", fmt.Errorf("look for an earlier copy: %w", err)
		}
		if found {
			return comment.URL, nil
		}
	}
	comment, err := o.GitHub.Comment(ctx, on, prompt.Notice(current, o.WebURL))
	return comment.URL, err
}
