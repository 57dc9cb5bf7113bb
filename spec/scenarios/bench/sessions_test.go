//go:build bench

package bench

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"loop/spec/scenarios/standin"
)

// crowd is a daemon with many sessions, and the processor time that its comments have taken.
type crowd struct {
	*sender
	sessions, server, comments int
	daemon, tmux               time.Duration // the first includes tmux's clients
}

// afterComments outlasts the looks at a pane that a paste has changed, which are part of a comment's work.
const afterComments = 7 * time.Second

func newCrowd(b *testing.B, sessions int) *crowd {
	c := &crowd{sender: newSender(b), sessions: sessions}
	c.Config.Agent.MaxSessions = sessions
	c.Start()
	c.startSessions(sessions)
	var err error
	c.server, err = strconv.Atoi(strings.TrimSpace(c.Tmux("display-message", "-p", "#{pid}")))
	c.Check(err)
	time.Sleep(afterComments)
	return c
}

// measure writes on each item in turn. A comment waits for the last to arrive, so that each is a paste of its own.
func (c *crowd) measure(comments int) {
	daemon, tmux := cpu(c.World, c.PID()), cpu(c.World, c.server)
	for range comments {
		number := 1 + c.comments%c.sessions
		c.comments++
		want := len(c.Log(c.item(number)).Of(standin.Prompt)) + 1
		c.Post("issue_comment", c.body(number, "One more thing."))
		c.Wait("the prompt", func() bool { return len(c.Log(c.item(number)).Of(standin.Prompt)) >= want })
	}
	time.Sleep(afterComments)
	c.daemon += cpu(c.World, c.PID()) - daemon
	c.tmux += cpu(c.World, c.server) - tmux
}

func (c *crowd) each() time.Duration { return (c.daemon + c.tmux) / time.Duration(c.comments) }

func (c *crowd) String() string {
	return fmt.Sprintf("%s at %d sessions, of which %s in the tmux server", ms(c.each()), c.sessions, ms(c.tmux/time.Duration(c.comments)))
}

func BenchmarkManySessions(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("it reads /proc")
	}
	const rounds, comments = 2, 400
	few, many := newCrowd(b, 20), newCrowd(b, 200)
	for range rounds { // in turns, so that a change in the machine's load meets both
		few.measure(comments)
		many.measure(comments)
	}
	ratio := many.each().Seconds() / few.each().Seconds()
	figure("Processor time for one comment, tmux included", fmt.Sprintf("%s (%.2f×)", many, ratio), few.String(), "at most 1.5×", ratio <= 1.5)
}
