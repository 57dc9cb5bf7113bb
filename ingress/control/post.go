package control

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"loop/dispatch/prompt"
	"loop/ingress/github"
	"loop/spec"
	"loop/spec/api"
)

const (
	// postTries rides out a passing fault; the caller is there to decide on more.
	postTries = 3
	// unsureFor is how long the same text counts as another try at a post whose
	// outcome is unknown, and not as a new post.
	unsureFor = time.Hour
)

// destination is a ticket or a review thread.
type destination struct {
	about spec.Object
	item  spec.Ref // what the event is recorded on; default: the call's item
	send  func(body string) (spec.Comment, error)
	find  func(tag string) (spec.Comment, bool, error)
}

// post puts text on GitHub once, and then records it.
func (c *call) post(ctx context.Context, kind spec.Kind, text string, to destination) (api.Posted, error) {
	if strings.TrimSpace(text) == "" {
		return api.Posted{}, fail(api.BadRequest, "give it as an argument, with --file or on stdin", "the text is empty")
	}
	key := postKey{kind, to.about, sha256.Sum256([]byte(text))}
	tag, sent := c.unsure.tag(key)
	body, err := signed(tag + "\n" + text)
	if err != nil {
		return api.Posted{}, err
	}
	comment, unsure, err := once(ctx, c.opts.Config.GitHub.WriteInterval.Duration, sent,
		func() (spec.Comment, error) { return to.send(body) },
		func() (spec.Comment, bool, error) { return to.find(tag) })
	if unsure {
		c.unsure.keep(key, tag)
		return api.Posted{}, fail(api.Unsure, "look with `loop ticket show "+string(to.about.On)+"` before you post it again",
			"GitHub may or may not have the post (%v)", err)
	}
	c.unsure.forget(key)
	if err != nil {
		return api.Posted{}, githubFailure("comment on "+string(to.about.On), err)
	}
	unrecorded := c.note(ctx, spec.Event{Kind: kind, Item: to.item, URL: comment.URL, Data: spec.Data{Comment: &comment}})
	return api.Posted{Item: c.item, URL: spec.PrintableLine(comment.URL), Unrecorded: unrecorded}, nil
}

// signed marks text as loop's own, if GitHub will take the result.
func signed(text string) (string, error) {
	body := prompt.Signed(text)
	if err := prompt.CheckLength(body); err != nil {
		return "", advised(api.TooLarge, err)
	}
	return body, nil
}

// once creates something on GitHub, which has no idempotency keys: after a try
// whose outcome is unknown it looks before it tries again. With look, it looks
// first. unsure reports an error after which the thing may exist all the same.
func once[T any](ctx context.Context, pause time.Duration, look bool, send func() (T, error), find func() (T, bool, error)) (made T, unsure bool, err error) {
	for try := 0; ; try++ {
		if look || try > 0 {
			if earlier, found, findErr := find(); findErr != nil || found {
				return earlier, findErr != nil, findErr
			}
		}
		if try == postTries {
			return made, true, err // the last try may still land
		}
		if made, err = send(); err == nil || refused(err) {
			return made, false, err
		}
		select { // give what GitHub took a moment to show
		case <-time.After(pause):
		case <-ctx.Done():
			return made, true, err
		}
	}
}

// refused reports that GitHub certainly did not do it.
func refused(err error) bool {
	return github.Status(err)/100 == 4 || errors.As(err, new(*github.LimitError))
}

type postKey struct {
	kind spec.Kind
	to   spec.Object
	text [sha256.Size]byte
}

// unsurePosts remembers posts whose outcome is unknown, since a caller that got
// an error, or was killed for taking too long, will run its command again.
type unsurePosts struct {
	mu    sync.Mutex
	posts map[postKey]unsurePost
}

type unsurePost struct {
	tag string
	at  time.Time
}

// tag returns the hidden line that identifies a post, and whether it may have been sent before.
func (u *unsurePosts) tag(key postKey) (tag string, sent bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.posts, func(_ postKey, p unsurePost) bool { return time.Since(p.at) > unsureFor })
	if p, ok := u.posts[key]; ok {
		return p.tag, true
	}
	return "<!-- the-loop:post " + rand.Text() + " -->", false
}

func (u *unsurePosts) keep(key postKey, tag string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.posts == nil {
		u.posts = map[postKey]unsurePost{}
	}
	u.posts[key] = unsurePost{tag, time.Now()}
}

func (u *unsurePosts) forget(key postKey) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.posts, key)
}
