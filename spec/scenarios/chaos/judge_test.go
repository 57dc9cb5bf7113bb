//go:build chaos

package chaos

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"loop/spec/scenarios/standin"
)

// tally compares the comments that were written with those that agents received.
type tally struct {
	written, lost, repeated, misrouted, reordered int
	marked                                        int // came again, saying so; not among the repeated
	unread                                        int // died in the terminal of an agent that cannot confirm; not among the lost
}

func (c tally) String() string {
	text := fmt.Sprintf("%d comments: %d lost, %d repeated, %d misrouted, %d reordered; %d marked repeats",
		c.written, c.lost, c.repeated, c.misrouted, c.reordered, c.marked)
	if c.unread > 0 {
		text += fmt.Sprintf("; %d more were lost unread in a killed terminal", c.unread)
	}
	return text
}

var notePattern = regexp.MustCompile(`note (\d+) on (\S+#\d+)\.`)

func (c *tally) add(th *thread, prompts []string, unread string) {
	seen, newest := map[int]bool{}, 0
	for _, prompt := range prompts {
		for update := range strings.SplitSeq(prompt, "Update from loop") {
			for _, match := range notePattern.FindAllStringSubmatch(update, -1) {
				n, _ := strconv.Atoi(match[1]) // the pattern has only digits
				switch {
				case match[2] != string(th.ref):
					c.misrouted++
					continue
				case seen[n] && strings.Contains(update, "possible repeat"):
					c.marked++
				case seen[n]:
					c.repeated++
				case n < newest:
					c.reordered++
				}
				seen[n], newest = true, max(newest, n)
			}
		}
	}
	c.written += th.comments
	for n := 1; n <= th.comments; n++ {
		switch {
		case seen[n]:
		case strings.Contains(unread, th.note(n)):
			c.unread++
		default:
			c.lost++
		}
	}
}

// judge waits for a last word to reach each agent, and so for all that came before it.
// Nothing may be amiss but marked repeats, which are left to the caller.
func (r *rig) judge() (c tally) {
	r.t.Helper()
	const lastWord = "That is all."
	r.drain()
	for _, th := range r.threads {
		r.accept(r.catch(lastWord, func() { th.Comment(user, lastWord) }))
	}
	for _, th := range r.threads {
		var prompts []string
		r.Wait("the last word to reach "+string(th.ref), func() bool {
			prompts = r.prompts(th.ref)
			return slices.ContainsFunc(prompts, func(p string) bool { return strings.Contains(p, lastWord) })
		})
		c.add(th, prompts, r.unread)
	}
	if r.t.Log(c); c != (tally{written: c.written, marked: c.marked, unread: c.unread}) {
		r.t.Errorf("want each comment once, in order, at its own agent; given up: %v",
			r.Query(`SELECT json_array(item, delivery, reason, last_error) FROM gave_up LIMIT 10`))
	}
	return c
}

// judgeStrictly is for faults that no pane dies of: each agent started once, and got whole prompts, once.
func (r *rig) judgeStrictly() {
	r.t.Helper()
	if c := r.judge(); c.marked > 0 {
		r.t.Error("no pane died, so nothing may come again")
	}
	for _, th := range r.threads {
		log := r.Log(th.ref)
		starts, pastes, prompts := len(log.Of(standin.Started)), len(log.Of(standin.Pasted)), len(log.Prompts())
		if keys := len(log.Of(standin.Typed)); starts != 1 || pastes != prompts || keys > 0 {
			r.t.Errorf("%s: %d starts, %d pastes, %d submits, %d stray keys", th.ref, starts, pastes, prompts, keys)
		}
		if n := strings.Count(log.Raw(), "Standing rules:"); n != 1 {
			r.t.Errorf("%s got its first prompt %d times", th.ref, n)
		}
	}
}

func (r *rig) noAttemptSpent() {
	r.t.Helper()
	if spent := r.Query(`SELECT json_array(item, state, attempts, last_error) FROM deliveries WHERE attempts > 0`); len(spent) > 0 {
		r.t.Errorf("attempts were spent: %v", spent)
	}
}

func TestTheJudgeSeesEachKindOfFault(t *testing.T) {
	own, other := &thread{ref: "octo/app#1", comments: 6}, &thread{ref: "octo/app#2"}
	var got tally
	got.add(own, []string{
		own.note(1), own.note(3) + own.note(2), other.note(4),
		"Update from loop, a possible repeat " + own.note(3) + " Update from loop " + own.note(1), own.note(5),
	}, own.note(6))
	if want := (tally{written: 6, lost: 1, repeated: 1, misrouted: 1, reordered: 1, marked: 1, unread: 1}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
