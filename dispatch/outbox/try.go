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

// runAlert runs notify.command.
func (o *Outbox) runAlert(ctx context.Context, post *spec.Post) Result {
	it, err := o.Ledger.Item(ctx, post.Item)
	if err == nil {
		err = o.Notify(ctx, prompt.AlertInput(*post, it, o.WebURL()))
	}
	return Result{Err: err}
}
