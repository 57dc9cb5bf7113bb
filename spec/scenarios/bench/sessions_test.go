//go:build bench

package bench

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"loop/spec/scenarios/standin"
)

// crowd is a daemon with many sessions, and the processor time that its comments have taken.
type crowd struct {
	*sender
	sessions, comments int
	servers            []int         // the process id of each tmux server
	daemon, tmux       time.Duration // the first includes tmux's clients
}

// afterComments outlasts the looks at a pane that a paste has changed, which are part of a comment's work.
const afterComments = 7 * time.Second

func newCrowd(b *testing.B, sessions int) *crowd {
	c := &crowd{sender: newSender(b), sessions: sessions}
	c.Config.Agent.MaxSessions = sessions
	c.Start()
	c.startSessions(sessions)
	for _, text := range c.EachTmux("display-message", "-p", "#{pid}") {
		pid, err := strconv.Atoi(text)
		c.Check(err)
		c.servers = append(c.servers, pid)
	}
	time.Sleep(afterComments)
	return c
}

func (c *crowd) serversCPU() (used time.Duration) {
	for _, pid := range c.servers {
		used += cpu(c.World, pid)
	}
	return used
}

// measure writes on each item in turn. A comment waits for the last to arrive, so that each is a paste of its own.
func (c *crowd) measure(comments int) {
	daemon, tmux := cpu(c.World, c.PID()), c.serversCPU()
	for range comments {
		number := 1 + c.comments%c.sessions
		c.comments++
		want := len(c.Log(c.item(number)).Of(standin.Prompt)) + 1
		c.Post("issue_comment", c.body(number, "One more thing."))
		c.Wait("the prompt", func() bool { return len(c.Log(c.item(number)).Of(standin.Prompt)) >= want })
	}
	time.Sleep(afterComments)
	c.daemon += cpu(c.World, c.PID()) - daemon
	c.tmux += c.serversCPU() - tmux
}

func (c *crowd) each() time.Duration { return (c.daemon + c.tmux) / time.Duration(c.comments) }

func (c *crowd) String() string {
	return fmt.Sprintf("%s at %d sessions, of which %s in tmux's servers (%d)", ms(c.each()), c.sessions, ms(c.tmux/time.Duration(c.comments)), len(c.servers))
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
