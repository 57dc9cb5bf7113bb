// Package outbox makes every write to GitHub: the agent's verbs and relayed text, notices,
// status comments and reactions. It also runs notify.command. Each is a post in the ledger first.
// The outbox tries it and reports the outcome; whether to try again is the reducer's decision.
package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"loop/dispatch"
	"loop/dispatch/prompt"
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

var errPastDeadline = errors.New("it was not sent in time, and is dropped")

// try makes one attempt at a post. GitHub cannot tell a repeated request from a
// new one, so with lookFirst the outbox searches for the post before it sends it.
func (o *Outbox) try(ctx context.Context, post *spec.Post, lookFirst bool) Result {
	to := post.About
	to.On = o.Ledger.Global().RemoteRef(to.On)
	switch {
	case post.Alert:
		return o.runAlert(ctx, post)
	case post.Status:
		return o.writeStatus(ctx, post, to.On, lookFirst)
	case post.Report:
		return o.writeReport(ctx, to)
	case post.Write != nil: // with a deadline, a long rate limit fails the request at once
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, dispatch.VerbDeadline)
		defer cancel()
	}
	result := Result{ID: post.ID}
	found, err := o.findOldLastWord(ctx, post, &result)
	if !found && err == nil && (lookFirst || post.Write != nil && post.Write.Kind == spec.ControlLink) {
		found, err = o.find(ctx, post, to, &result)
	}
	if err != nil {
		return Result{Err: fmt.Errorf("look for an earlier copy: %w", err), Unsure: true}
	}
	switch {
	case found:
		result.Created = post.Write != nil && post.Failures > 0 && result.Pull.Body == post.Write.Pull.Body // by a try whose answer was lost
	case dispatch.IsPastDeadline(post, o.Now()):
		return Result{Err: errPastDeadline, Unsure: true}
	default:
		err := o.write(ctx, post, to, &result)
		if err != nil && !o.GitHub.Refused(err) && dispatch.IsLastTry(post) { // no later try will look for it
			found, _ = o.find(ctx, post, to, &result)
		}
		if err != nil && !found {
			return Result{Err: err, Unsure: !o.GitHub.Refused(err)}
		}
		result.Created = true
	}
	result.URL = cmp.Or(result.Comment.URL, result.Pull.URL, to.URL(o.WebURL()))
	return result
}

// findOldLastWord looks for a last word from before this outbox began. A ledger
// that a backup has replaced may have relayed it, and to another place.
func (o *Outbox) findOldLastWord(ctx context.Context, post *spec.Post, result *Result) (found bool, err error) {
	if post.Relay != spec.RelayLastWord {
		return false, nil
	}
	events, err := o.Ledger.Events(ctx, post.Seq)
	if err != nil {
		return false, err
	}
	if said := events[0].Data.Session.At; said.IsZero() || said.After(o.began) {
		return false, nil
	}
	it, err := o.Ledger.Item(ctx, post.Item)
	if err != nil {
		return false, err
	}
	places := []spec.Object{{Kind: spec.ObjectTicket, On: it.Ref}}
	if it.Via == it.Ref {
		places = append(places, spec.Object{Kind: spec.ObjectInlineComment, On: it.Ref})
	}
	for _, pull := range it.Pulls {
		places = append(places, spec.Object{Kind: spec.ObjectTicket, On: pull}, spec.Object{Kind: spec.ObjectInlineComment, On: pull})
	}
	for _, place := range places {
		place.On = o.Ledger.Global().RemoteRef(place.On)
		if found, err = o.find(ctx, post, place, result); found || err != nil && !o.GitHub.Permanent(err) {
			return found, err
		}
	}
	return false, nil
}

// find looks for a post on GitHub. A reaction or a change is never found, as sending it twice does no harm.
func (o *Outbox) find(ctx context.Context, post *spec.Post, to spec.Object, result *Result) (found bool, err error) {
	switch w := post.Write; {
	case post.Notice != "":
		result.Comment, found, err = o.GitHub.FindComment(ctx, to.On, prompt.NoticeID(*post))
	case post.Reaction != "":
	case (w == nil || w.IsComment()) && to.Kind == spec.ObjectInlineComment:
		result.Comment, found, err = o.GitHub.FindReply(ctx, to.On, prompt.PostTag(post.ID))
	case w == nil || w.IsComment():
		result.Comment, found, err = o.GitHub.FindComment(ctx, to.On, prompt.PostTag(post.ID))
	case w.Kind == spec.ControlLink:
		result.Pull, found, err = o.GitHub.FindPull(ctx, to.On.Repo(), w.Pull.Branch)
	}
	return found, err
}

func (o *Outbox) write(ctx context.Context, post *spec.Post, to spec.Object, result *Result) (err error) {
	switch w := post.Write; {
	case post.Notice != "":
		notice := *post
		notice.About = to
		result.Comment, err = o.GitHub.Comment(ctx, to.On, prompt.Notice(notice, o.WebURL()))
	case post.Relay != "":
		result.Comment, err = o.relay(ctx, post, to)
	case w == nil:
		err = o.GitHub.React(ctx, to, string(post.Reaction))
	case w.IsComment():
		result.Comment, err = o.comment(ctx, to, prompt.WithMention(prompt.Tagged(post.ID, w.Text), post.Mention))
	case w.Kind == spec.ControlLink:
		result.Pull, err = o.GitHub.CreatePull(ctx, to.On.Repo(), w.Pull)
	case w.Kind == spec.ControlResolve:
		err = o.GitHub.ResolveThread(ctx, to.On, to.ID)
	case w.Kind == spec.ControlEdit:
		err = o.GitHub.EditPull(ctx, to.On, w.Pull)
	case w.Kind == spec.ControlReady:
		err = o.GitHub.MarkReady(ctx, to.On)
	}
	return err
}

// comment posts on a ticket, or in the review thread whose first comment is to.
func (o *Outbox) comment(ctx context.Context, to spec.Object, body string) (spec.Comment, error) {
	if to.Kind == spec.ObjectInlineComment {
		return o.GitHub.Reply(ctx, to.On, to.ID, body)
	}
	return o.GitHub.Comment(ctx, to.On, body)
}

func (o *Outbox) relay(ctx context.Context, post *spec.Post, to spec.Object) (spec.Comment, error) {
	events, err := o.Ledger.Events(ctx, append([]int64{post.Seq}, post.Answers...)...)
	if err != nil {
		return spec.Comment{}, err
	}
	for _, e := range events[1:] {
		if c := e.Data.Comment; c != nil && c.ID == to.ID {
			to.ID = cmp.Or(c.ReplyTo, c.ID) // GitHub takes no reply to a reply
		}
	}
	return o.comment(ctx, to, prompt.Relayed(*post, &events[0]))
}
