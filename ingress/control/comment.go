package control

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/api"
)

// ask posts a question. The item shows as waiting until an authorized reply.
func (c *call) ask(ctx context.Context, req api.TextRequest) (api.Posted, error) {
	return c.comment(ctx, req, spec.ControlAsk)
}

// postComment posts on the item, or where the latest message to its agent was written.
func (c *call) postComment(ctx context.Context, req api.TextRequest) (api.Posted, error) {
	return c.comment(ctx, req, spec.ControlComment)
}

func (c *call) comment(ctx context.Context, req api.TextRequest, kind spec.Kind) (api.Posted, error) {
	place := conversation(c.item)
	named := place
	if req.Answer {
		item, err := c.opts.Ledger.Item(ctx, c.item)
		if err != nil {
			return api.Posted{}, err
		}
		named = spec.Object{}
		if c.global.Watches(item.AnswerOn.On.Repo()) {
			place = item.AnswerOn
		}
	}
	if place.Kind == spec.ObjectInlineComment {
		thread, err := c.thread(ctx, place.On.Repo(), place.ID)
		if err == nil {
			posted, err := c.post(ctx, kind, req.Text, thread, named)
			// GitHub refuses a reply while the token's user is drafting a review, for one.
			if !failedWith(err, api.NotFound, api.GitHubFailed) {
				return posted, err
			}
		} else if !failedWith(err, api.NotFound) {
			return api.Posted{}, err
		}
	}
	return c.post(ctx, kind, req.Text, conversation(place.On), named)
}

// reply posts in the review thread that an inline comment is part of, and resolves it if asked.
func (c *call) reply(ctx context.Context, req api.ReplyRequest) (api.Posted, error) {
	repo, id, err := c.inlineComment(req.Comment)
	if err != nil {
		return api.Posted{}, err
	}
	thread, err := c.thread(ctx, repo, id)
	if err != nil {
		return api.Posted{}, err
	}
	if !req.Resolve {
		return c.post(ctx, spec.ControlComment, req.Text, thread, thread)
	}
	return c.replyAndResolve(ctx, req.Text, thread)
}

func (c *call) replyAndResolve(ctx context.Context, text string, thread spec.Object) (api.Posted, error) {
	pull, err := c.ticket(ctx, thread.On)
	if err == nil {
		err = c.checkMayChange(ctx, thread.On, pull)
	}
	if err != nil {
		return api.Posted{}, err
	}
	url := spec.Object{Kind: thread.Kind, On: c.global.RemoteRef(thread.On), ID: thread.ID}.URL(c.opts.Config.WebURL())
	posted, hasText := api.Posted{Item: c.item, URL: url}, strings.TrimSpace(text) != ""
	if hasText {
		if posted, err = c.post(ctx, spec.ControlComment, text, thread, thread); err != nil {
			return api.Posted{}, err
		}
	}
	switch result, err := c.write(ctx, spec.Write{Kind: spec.ControlResolve, To: thread}, thread); {
	case err != nil:
		return api.Posted{}, err
	case result.Err == nil:
		posted.Unrecorded = cmp.Or(posted.Unrecorded, result.Unrecorded)
	case hasText: // no failure, or the caller would post again
		posted.Unresolved = spec.PrintableLine(result.Err.Error())
	default:
		return api.Posted{}, githubFailure("resolve the thread", result.Err)
	}
	return posted, nil
}

func conversation(on spec.Ref) spec.Object { return spec.Object{Kind: spec.ObjectTicket, On: on} }

// thread returns the first comment of the review thread that an inline comment is part of.
func (c *call) thread(ctx context.Context, repo string, id int64) (spec.Object, error) {
	number, first, err := c.opts.GitHub.ReviewThread(ctx, c.global.Remote(repo), id)
	if err != nil {
		return spec.Object{}, githubFailure("read inline comment "+strconv.FormatInt(id, 10)+" in "+repo, err)
	}
	return spec.Object{Kind: spec.ObjectInlineComment, On: spec.NewRef(repo, number), ID: first}, nil
}

// inlineComment reads an inline comment's URL, or its id in the item's repository.
func (c *call) inlineComment(text string) (repo string, id int64, err error) {
	if id, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil && id > 0 {
		return c.item.Repo(), id, nil
	}
	if object, _ := spec.ParseObject(text, nil); object.Kind != spec.ObjectInlineComment {
		return "", 0, fail(api.BadRequest, "give its id or its URL, which ends in #discussion_r123; answer anything else with `loop comment --item URL`",
			"%q is not an inline comment", text)
	}
	object, err := c.resolve(text, nil)
	return object.On.Repo(), object.ID, err
}

// post puts text on a ticket or in a review thread. named is the place as the caller gave it. That, and not the
// place it leads to, identifies the command: the first run may have moved the place where the agent is to answer.
func (c *call) post(ctx context.Context, kind spec.Kind, text string, to, named spec.Object) (api.Posted, error) {
	if strings.TrimSpace(text) == "" {
		return api.Posted{}, fail(api.BadRequest, "give it as an argument, with --file or on stdin", "the text is empty")
	}
	const longestID = 26
	if err := prompt.CheckLength(prompt.Tagged(strings.Repeat("0", longestID), text)); err != nil {
		return api.Posted{}, splitFix(api.TooLarge, err)
	}
	result, err := c.write(ctx, spec.Write{Kind: kind, To: to, Text: text}, []any{named, text})
	switch {
	case err != nil:
		return api.Posted{}, err
	case result.Unsure:
		return api.Posted{}, fail(api.Unsure, "look with `loop ticket show "+string(to.On)+"` before you post it again",
			"GitHub may or may not have the post (%v)", result.Err)
	case result.Err != nil:
		return api.Posted{}, githubFailure("comment on "+string(to.On), result.Err)
	}
	callerOf(ctx).onceAnswered(func() { c.opts.Outbox.Acknowledge(ctx, c.item, result.ID) })
	return api.Posted{Item: c.item, URL: spec.PrintableLine(result.URL), Unrecorded: result.Unrecorded}, nil
}
