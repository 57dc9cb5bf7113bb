// Package outbox makes every write to GitHub: the agent's verbs and relayed text, notices,
// status comments and reactions. It also runs notify.command. Each is a post in the ledger first.
// The outbox tries it and reports the outcome; whether to try again is the reducer's decision.
package outbox

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"loop/spec"
)

// GitHub is where posts go. A Find method looks for what an earlier try may have made.
type GitHub interface {
	Comment(ctx context.Context, on spec.Ref, body string) (spec.Comment, error)
	EditComment(ctx context.Context, on spec.Ref, id int64, body string) error
	FindComment(ctx context.Context, on spec.Ref, tag string) (spec.Comment, bool, error)
	Reply(ctx context.Context, pull spec.Ref, first int64, body string) (spec.Comment, error)
	FindReply(ctx context.Context, pull spec.Ref, tag string) (spec.Comment, bool, error)
	CreatePull(ctx context.Context, repo string, pull spec.Ticket) (spec.Ticket, error)
	FindPull(ctx context.Context, repo, branch string) (spec.Ticket, bool, error)
	EditPull(ctx context.Context, pull spec.Ref, edit spec.Ticket) error
	MarkReady(ctx context.Context, pull spec.Ref) error
	ResolveThread(ctx context.Context, pull spec.Ref, first int64) error
	React(ctx context.Context, on spec.Object, content string) error

	// Refused reports that a failed request certainly had no effect.
	Refused(error) bool
	// Permanent reports that GitHub will never take the request.
	Permanent(error) bool
	// NotFound reports that what the request names is not on GitHub.
	NotFound(error) bool
	// Limited reports that a rate limit kept the request from having any effect.
	Limited(error) bool
	// WriteWait is how long a post, or a reaction, would now wait for its turn and for the rate limits.
	WriteWait(isReaction bool) time.Duration
}

// Options are an outbox's collaborators. Now and Log may be nil.
type Options struct {
	Ledger spec.Ledger
	GitHub GitHub
	WebURL func() string // the root of links
	// Notify runs notify.command once, with a JSON object as its input.
	Notify func(ctx context.Context, input []byte) error
	// Report returns the report as Markdown.
	Report func(context.Context) (string, error)
	Now    func() time.Time
	Log    *slog.Logger
}

// Outbox lasts as long as its process, so that no reload cuts a request short.
type Outbox struct {
	Options
	// began bounds what another ledger can have posted: a restore needs a new process.
	began time.Time

	mu sync.Mutex
	// maybeSent has the ids of the posts that GitHub may already have: those tried
	// here, and those that the ledger held when this outbox was made.
	maybeSent map[string]bool
	// unrecorded has the ids of the comments that were tried without the ledger and are not acknowledged, by their write's key.
	unrecorded map[string]string
	// unreported has the outcomes that the ledger has not taken yet, by post id.
	unreported map[string]Result
	// waiting has the callers of Write, each with the key of its write.
	waiting map[chan Result]string
	// troubles has the repositories whose last writes have failed.
	troubles map[string]trouble
}

// New returns an outbox that has sent nothing.
func New(o Options) *Outbox {
	if o.Now == nil {
		o.Now = time.Now
	}
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	maybeSent := map[string]bool{}
	for _, post := range o.Ledger.Posts() {
		maybeSent[post.ID] = true
	}
	return &Outbox{
		Options: o, began: o.Now(), maybeSent: maybeSent, unrecorded: map[string]string{}, unreported: map[string]Result{},
		waiting: map[chan Result]string{}, troubles: map[string]trouble{},
	}
}

// send tries a post, unless an earlier try has yet to be reported, and reports the outcome.
func (o *Outbox) send(ctx context.Context, post *spec.Post) error {
	o.mu.Lock()
	result, tried := o.unreported[post.ID]
	lookFirst := o.maybeSent[post.ID] || post.Repeat
	o.maybeSent[post.ID] = true
	o.mu.Unlock()

	if !tried {
		result = o.try(ctx, post, lookFirst)
		if result.Err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if post.Write == nil && o.GitHub.Limited(result.Err) && !spec.MayWait(ctx, 0) { // it is put off, and has not failed
			o.mu.Lock()
			defer o.mu.Unlock()
			o.maybeSent[post.ID] = lookFirst
			return nil
		}
		if !post.Alert {
			o.noteOutcome(post, result.Err)
		}
	}
	entries, err := o.Ledger.Submit(context.WithoutCancel(ctx), o.report(post, result)...)

	o.mu.Lock()
	defer o.mu.Unlock()
	if err != nil {
		o.unreported[post.ID] = result
		result.Unrecorded = err.Error()
		o.tellCallers(post, result)
		return fmt.Errorf("record the outcome of post %s: %w", post.ID, err)
	}
	delete(o.unreported, post.ID)
	if !spec.Is(entries[0].Decisions[0].Reason, spec.PostRetried) {
		delete(o.maybeSent, post.ID)
		result.seq, result.Decisions = entries[0].Event.Seq, entries[len(entries)-1].Decisions
		o.tellCallers(post, result)
	}
	return nil
}

// report returns the events that record a try: its outcome and, for a verb, what was done.
func (o *Outbox) report(post *spec.Post, result Result) []spec.Event {
	report := &spec.PostReport{ID: post.ID, Comment: result.Comment.ID, Shown: result.shown, Missing: result.missing}
	outcome := spec.Event{Source: spec.SourceLoop, Kind: spec.PostDone, Item: post.Item, Data: spec.Data{Post: report}}
	if result.Err != nil {
		outcome.Kind, report.Error, report.Permanent = spec.PostFailed, result.Err.Error(), o.GitHub.Permanent(result.Err)
		if post.Write != nil { // a verb's caller hears of any refusal at once, even one that will pass
			report.Permanent = !result.Unsure
		}
		o.Log.Warn("post failed", "item", post.Item, "post", post.ID, "permanent", report.Permanent, "error", result.Err)
		return []spec.Event{outcome}
	}
	outcome.URL, outcome.Data.Time = result.URL, result.Comment.Created
	if post.Write == nil {
		return []spec.Event{outcome}
	}
	return []spec.Event{outcome, verbEvent(post, result)}
}

// Result is what came of a try at a post.
type Result struct {
	ID      string       // the post's
	URL     string       // of what was made or changed
	Comment spec.Comment // the comment or reply that GitHub has
	Pull    spec.Ticket  // the pull request that is open for the branch
	Created bool         // it was not open before

	RefusedUntil time.Time // set if nothing was queued, as the agent has reached ticket.maxPosts

	Err    error
	Unsure bool // in spite of Err, GitHub may have the post

	Decisions  []spec.Decision // on the event that records a verb's write
	Unrecorded string          // why the ledger does not have that event
	seq        int64           // of the event that records the outcome

	shown   string // the digest of a status comment
	missing bool   // that comment has been deleted
}
