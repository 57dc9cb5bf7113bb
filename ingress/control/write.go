package control

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"loop/dispatch/outbox"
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
	result := c.opts.Outbox.Write(ctx, c.item, c.actor, write)
	if until := result.RefusedUntil; !until.IsZero() {
		return outbox.Result{}, fail(api.TooManyPosts, "do not try again before "+until.UTC().Format("15:04 UTC")+"; a person has been told",
			"nothing was posted, as this item's agent has written to GitHub %s within an hour (ticket.maxPosts)", spec.Count(c.global.PolicyOf(c.item.Repo()).MaxPosts, "time"))
	}
	return result, nil
}

// change makes a write that may be repeated freely. step names it in a failure.
func (c *call) change(ctx context.Context, step string, write spec.Write) (unrecorded string, err error) {
	result, err := c.write(ctx, write, write)
	if result.Err != nil {
		return "", githubFailure(step, result.Err)
	}
	return result.Unrecorded, err
}
