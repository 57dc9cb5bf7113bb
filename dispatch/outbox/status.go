package outbox

import (
	"context"

	"loop/dispatch"
	"loop/dispatch/prompt"
	"loop/spec"
)

// writeStatus posts or edits an item's status comment, with the item as it stands now.
func (o *Outbox) writeStatus(ctx context.Context, post *spec.Post, on spec.Ref, lookFirst bool) (result Result) {
	it, err := o.Ledger.Item(ctx, post.Item)
	if err != nil {
		return Result{Err: err}
	}
	result.shown, result.Comment.ID = dispatch.StatusDigest(it), it.StatusComment.ID
	// A ledger that a backup has replaced may have posted one for an older start, or in place of one that was deleted.
	mayExist := it.StatusComment.MayExist || !it.Since.After(o.began) || it.StatusComment.Deleted > 0
	if result.Comment.ID == 0 && (lookFirst || mayExist) {
		if result.Comment, _, result.Err = o.GitHub.FindComment(ctx, on, spec.Marker+"\n"+spec.StatusMarker); result.Err != nil {
			return result
		}
	}
	body := prompt.StatusComment(it, o.WebURL(), o.Now(), dispatch.StatusRefresh)
	if result.Comment.ID == 0 {
		result.Comment, result.Err = o.GitHub.Comment(ctx, on, body)
	} else {
		result.Err = o.GitHub.EditComment(ctx, on, result.Comment.ID, body)
		result.missing = o.GitHub.NotFound(result.Err)
	}
	result.URL = spec.Object{Kind: spec.ObjectComment, On: on, ID: result.Comment.ID}.URL(o.WebURL())
	return result
}

// runAlert runs notify.command.
func (o *Outbox) runAlert(ctx context.Context, post *spec.Post) Result {
	it, err := o.Ledger.Item(ctx, post.Item)
	if err == nil {
		err = o.Notify(ctx, prompt.AlertInput(*post, it, o.WebURL()))
	}
	return Result{Err: err}
}
