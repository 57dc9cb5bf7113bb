package control

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"loop/dispatch/outbox"
	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/api"
)

// write has the outbox make a write, and waits for the result. request is what
// tells this command from any other. An error means that nothing was queued.
func (c *call) write(ctx context.Context, write spec.Write, request any) (outbox.Result, error) {
	if err := c.checkOwn(ctx, c.item, write.To.On); err != nil {
		return outbox.Result{}, err
	}
	identity, _ := json.Marshal([]any{write.Kind, c.item, request}) // requests are plain data
	write.Key = fmt.Sprintf("%.12x", sha256.Sum256(identity))
	return c.opts.Outbox.Write(ctx, c.item, c.actor, write), nil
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

// change makes a write that may be repeated freely. step names it in a failure.
func (c *call) change(ctx context.Context, step string, write spec.Write) (unrecorded string, err error) {
	result, err := c.write(ctx, write, write)
	if result.Err != nil {
		return "", githubFailure(step, result.Err)
	}
	return result.Unrecorded, err
}
