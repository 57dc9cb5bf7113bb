package outbox

import (
	"context"

	"loop/dispatch"
	"loop/dispatch/prompt"
	"loop/spec"
)

// writeStatus posts or edits an item's status comment, with the item as it stands now.
func (o *Outbox) writeStatus(ctx context.Context, post *spec.Post, on spec.Ref, lookFirst bool) Result {
	it, err := o.Ledger.Item(ctx, post.Item)
	if err != nil {
		return Result{Err: err}
	}
	// A ledger that a backup has replaced may have posted one for an older start, or in place of one that was deleted.
	mayExist := it.StatusComment.MayExist || !it.Since.After(o.began) || it.StatusComment.Deleted > 0
	body := prompt.StatusComment(it, o.WebURL(), o.Now(), dispatch.StatusRefresh)
	result := o.keepComment(ctx, on, it.StatusComment.ID, spec.StatusMarker, body, lookFirst || mayExist)
	result.shown = dispatch.StatusDigest(it)
	return result
}

// writeReport posts or edits the report. An earlier configuration or ledger may have left one.
func (o *Outbox) writeReport(ctx context.Context, to spec.Object) Result {
	report, err := o.Report(ctx)
	if err != nil {
		return Result{Err: err}
	}
	return o.keepComment(ctx, to.On, to.ID, spec.ReportMarker, prompt.ReportComment(report, o.Now(), dispatch.ReportRefresh), true)
}

// keepComment edits the comment with an id. With none it posts one, unless it looks first and finds the marker.
func (o *Outbox) keepComment(ctx context.Context, on spec.Ref, id int64, marker, body string, lookFirst bool) (result Result) {
	result.Comment.ID = id
	if id == 0 && lookFirst {
		if result.Comment, _, result.Err = o.GitHub.FindComment(ctx, on, spec.Marker+"\n"+marker); result.Err != nil {
			return result
		}
	}
	if result.Comment.ID == 0 {
		result.Comment, result.Err = o.GitHub.Comment(ctx, on, body)
	} else {
		result.Err = o.GitHub.EditComment(ctx, on, result.Comment.ID, body)
		result.missing = o.GitHub.NotFound(result.Err)
	}
	result.URL = spec.Object{Kind: spec.ObjectComment, On: on, ID: result.Comment.ID}.URL(o.WebURL())
	return result
}
