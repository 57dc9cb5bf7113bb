package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"loop/dispatch"
	"loop/dispatch/prompt"
	"loop/spec"
)

// Result is what came of a try at a post.
type Result struct {
	ID      string       // the post's
	URL     string       // of what was made or changed
	Comment spec.Comment // the comment or reply that GitHub has
	Pull    spec.Ticket  // the pull request that is open for the branch
	Created bool         // it was not open before

	Err    error
	Unsure bool // in spite of Err, GitHub may have the post

	Decisions  []spec.Decision // on the event that records a verb's write
	Unrecorded string          // why the ledger does not have that event
	seq        int64           // of the event that records the outcome
}

var errOutOfDate = errors.New("it was not sent in time, and is dropped")

// try makes one attempt at a post. GitHub cannot tell a repeated request from a
// new one, so with lookFirst the outbox searches for the post before it sends it.
func (o *Outbox) try(ctx context.Context, post *spec.Post, lookFirst bool) Result {
	to := post.About
	to.On = spec.NewRef(o.Ledger.Global().Remote(to.On.Repo()), to.On.Number())
	if post.Write != nil { // with a deadline, a long rate limit fails the request at once
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, dispatch.VerbDeadline)
		defer cancel()
	}
	result := Result{ID: post.ID}
	var found bool
	if lookFirst || post.Write != nil && post.Write.Kind == spec.ControlLink {
		var err error
		if found, err = o.find(ctx, post, to, &result); err != nil {
			return Result{Err: fmt.Errorf("look for an earlier copy: %w", err), Unsure: true}
		}
	}
	switch {
	case found:
		result.Created = post.Write != nil && post.Failures > 0 && result.Pull.Body == post.Write.Pull.Body // by a try whose answer was lost
	case dispatch.OutOfDate(post, o.Now()):
		return Result{Err: errOutOfDate, Unsure: true}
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

// find looks for a post on GitHub. A reaction or a change is never found, as sending it twice does no harm.
func (o *Outbox) find(ctx context.Context, post *spec.Post, to spec.Object, result *Result) (found bool, err error) {
	switch w := post.Write; {
	case post.Notice != "":
		result.Comment, found, err = o.GitHub.FindComment(ctx, to.On, prompt.NoticeID(*post))
	case w == nil:
	case w.IsComment() && to.Kind == spec.ObjectInlineComment:
		result.Comment, found, err = o.GitHub.FindReply(ctx, to.On, prompt.PostTag(post.ID))
	case w.IsComment():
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
	case w == nil:
		err = o.GitHub.React(ctx, to, string(post.Reaction))
	case w.IsComment() && to.Kind == spec.ObjectInlineComment:
		result.Comment, err = o.GitHub.Reply(ctx, to.On, to.ID, prompt.Tagged(post.ID, w.Text))
	case w.IsComment():
		result.Comment, err = o.GitHub.Comment(ctx, to.On, prompt.Tagged(post.ID, w.Text))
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
