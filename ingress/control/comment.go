package control

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"loop/spec"
	"loop/spec/api"
)

// Ask posts a question. The item shows as waiting until an authorized reply.
func (s *Server) Ask(ctx context.Context, req api.TextRequest) (api.Posted, error) {
	return s.comment(ctx, req, spec.ControlAsk, spec.ControlAsk)
}

// Comment posts on the item, or where the latest message to its agent was written.
func (s *Server) Comment(ctx context.Context, req api.TextRequest) (api.Posted, error) {
	return s.comment(ctx, req, spec.ControlComment, spec.ControlReply)
}

// comment records the post as the one kind if it lands in a conversation, and as the other in a review thread.
func (s *Server) comment(ctx context.Context, req api.TextRequest, inConversation, inThread spec.Kind) (api.Posted, error) {
	c, err := s.begin(ctx, req.Target)
	if err != nil {
		return api.Posted{}, err
	}
	place := spec.Object{On: c.item}
	if req.Answer {
		item, err := s.opts.Ledger.Item(ctx, c.item)
		if err != nil {
			return api.Posted{}, err
		}
		if c.global.Watches(item.AnswerOn.On.Repo()) {
			place = item.AnswerOn
		}
	}
	if place.Kind == spec.ObjectInlineComment {
		thread, err := c.thread(ctx, place.On.Repo(), place.ID)
		if err == nil {
			posted, err := c.post(ctx, inThread, req.Text, thread)
			// GitHub refuses a reply while the token's user is drafting a review, for one.
			if refused := failedWith(err, api.NotFound, api.GitHubFailed); !refused {
				return posted, err
			}
		} else if !failedWith(err, api.NotFound) {
			return api.Posted{}, err
		}
	}
	return c.post(ctx, inConversation, req.Text, c.conversation(ctx, place.On))
}

// Reply posts in the review thread that an inline comment is part of, and resolves it if asked.
func (s *Server) Reply(ctx context.Context, req api.ReplyRequest) (api.Posted, error) {
	c, err := s.begin(ctx, req.Target)
	if err != nil {
		return api.Posted{}, err
	}
	repo, id, err := c.inlineComment(req.Comment)
	if err != nil {
		return api.Posted{}, err
	}
	thread, err := c.thread(ctx, repo, id)
	if err != nil {
		return api.Posted{}, err
	}
	if !req.Resolve {
		return c.post(ctx, spec.ControlReply, req.Text, thread)
	}
	return c.replyAndResolve(ctx, req.Text, thread)
}

func (c *call) replyAndResolve(ctx context.Context, text string, thread destination) (api.Posted, error) {
	first := thread.about
	pull, err := c.ticket(ctx, first.On)
	if err == nil {
		err = c.mayChange(ctx, first.On, pull)
	}
	if err != nil {
		return api.Posted{}, err
	}
	url := spec.Object{Kind: spec.ObjectInlineComment, On: c.remote(first.On), ID: first.ID}.URL(c.opts.Config.WebURL())
	posted, hasText := api.Posted{Item: c.item, URL: url}, strings.TrimSpace(text) != ""
	if hasText {
		if posted, err = c.post(ctx, spec.ControlReply, text, thread); err != nil {
			return api.Posted{}, err
		}
	}
	switch err := c.opts.GitHub.ResolveThread(ctx, c.remote(first.On), first.ID); {
	case err == nil:
		posted.Unrecorded = cmp.Or(posted.Unrecorded, c.note(ctx, spec.Event{Kind: spec.ControlResolve, Item: first.On, URL: url}))
	case hasText: // no failure, or the caller would post again
		posted.Unresolved = spec.PrintableLine(err.Error())
	default:
		return api.Posted{}, githubFailure("resolve the thread", err)
	}
	return posted, nil
}

func (c *call) conversation(ctx context.Context, on spec.Ref) destination {
	return destination{
		about: spec.Object{On: on},
		item:  on,
		send: func(body string) (spec.Comment, error) {
			return c.opts.GitHub.Comment(ctx, c.remote(on), body)
		},
		find: func(tag string) (spec.Comment, bool, error) {
			return c.opts.GitHub.FindComment(ctx, c.remote(on), time.Time{}, tag)
		},
	}
}

// thread is the review thread that an inline comment is part of.
func (c *call) thread(ctx context.Context, repo string, id int64) (destination, error) {
	number, first, err := c.opts.GitHub.ReviewThread(ctx, c.global.Remote(repo), id)
	if err != nil {
		return destination{}, githubFailure("read inline comment "+strconv.FormatInt(id, 10)+" in "+repo, err)
	}
	pull := spec.NewRef(repo, number)
	return destination{
		about: spec.Object{On: pull, ID: first},
		send: func(body string) (spec.Comment, error) {
			return c.opts.GitHub.Reply(ctx, c.remote(pull), first, body)
		},
		find: func(tag string) (spec.Comment, bool, error) {
			return c.opts.GitHub.FindReply(ctx, c.remote(pull), tag)
		},
	}, nil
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
