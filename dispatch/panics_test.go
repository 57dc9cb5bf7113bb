package dispatch_test

import (
	"strings"
	"testing"

	"loop/dispatch"
	"loop/spec"
)

// buggy is state in which the reducer panics when it looks at a commit, or at anything if broken.
type buggy struct {
	dispatch.Source
	broken bool
}

func (buggy) Head(string) *spec.Head { panic("out of cheese" + strings.Repeat("!", 1<<20)) }

func (b buggy) Item(ref spec.Ref) *spec.Item {
	if b.broken {
		b.Head("")
	}
	return b.Source.Item(ref)
}

func TestAPanicIsRecordedAndOnlyAnAuthorizedCommentIsAnswered(t *testing.T) {
	const inline = "pull_request_review_comment.created #9 id=5 head=b "
	for _, c := range []struct {
		line, notice string
		users        string // of the item's own repository
		broken       bool
	}{
		{line: inline + "body=hello", notice: "notice octo/app#7 unhandled on pull/9#discussion_r5"},
		{line: "pull_request_review.submitted #9 id=5 head=b body=hello", notice: "notice octo/app#7 unhandled on pull/9#pullrequestreview-5"},
		{line: inline + "body=hello by=stranger"},
		{line: inline + "body=hello", users: "hubot"},
		{line: inline + "body=hello via=poll t=-60"},
		{line: "pull_request_review_comment.edited #9 id=5 head=b body=hello"},
		{line: "pull_request.synchronize #9 head=b"},
		{line: inline + "body=hello", broken: true},
	} {
		w := &world{t: t}
		w.silently("new", "running #7", "pull_request.opened #9 branch=loop/7 head=a")
		if g := w.state.Global(); c.users != "" {
			g.Policy.Overrides = map[string]spec.Policy{"octo/app": {AuthorizedUsers: []string{c.users}}}
		}
		e := w.event(parse(c.line))
		e.Seq, e.At = w.seq+1, w.now
		if e.Data.PullRequest != nil {
			e.Data.PullRequest.Updated = w.now
		}
		decisions := dispatch.Decide(buggy{w.state, c.broken}, &e)
		text := decisions[0].Detail.Panic
		if !spec.Is(decisions[0].Reason, spec.Unhandled) || !strings.HasPrefix(text, "out of cheese") || !strings.Contains(text, "buggy.Head") || len(text) > 10_000 {
			t.Errorf("%s: %s with %d bytes: %.2000s", c.line, decisions[0].Reason, len(text), text)
		}
		var notice string
		for _, d := range decisions[1:] {
			notice += w.describe(d)
		}
		if notice != c.notice {
			t.Errorf("%s: got %q, want %q", c.line, notice, c.notice)
		}
		if err := w.state.Apply(&e, decisions); err != nil {
			t.Errorf("%s: %v", c.line, err)
		}
	}
}
