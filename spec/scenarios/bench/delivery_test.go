//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"loop/dispatch/prompt"
	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/standin"
)

// timeToSubmit is how long after send was called the agent of item 1 had one more prompt.
func (s *sender) timeToSubmit(send func()) time.Duration {
	before := len(s.Log(s.item(1)).Of(standin.Prompt))
	start := time.Now()
	send()
	time.Sleep(20 * time.Millisecond) // reading the log meanwhile would take a core from what is measured
	var prompts standin.Log
	s.Wait("the prompt", func() bool {
		prompts = s.Log(s.item(1)).Of(standin.Prompt)
		return len(prompts) > before
	})
	return prompts[before].Time.Sub(start)
}

func BenchmarkDelivery(b *testing.B) {
	const samples, sessions, comments = 151, 20, 6000
	s := newSender(b)
	s.Start()
	s.startSessions(sessions)

	pane, text, cr := s.Item(s.item(1)).Session.Pane, s.Path("text"), s.Path("cr")
	s.Check(os.WriteFile(text, fmt.Appendf(nil, "%430s", "bare"), 0o600))
	s.Check(os.WriteFile(cr, []byte("\r"), 0o600))
	var ours, bare []time.Duration
	for range samples {
		req := harness.Signed(s.WebhookURL(), "issue_comment", s.body(1, "One more thing."))
		ours = append(ours, s.timeToSubmit(func() {
			resp, err := http.DefaultClient.Do(req)
			s.Check(err)
			resp.Body.Close()
		}))
		bare = append(bare, s.timeToSubmit(func() {
			s.Tmux("has-session", "-t", pane)
			s.Tmux("display-message", "-p", "-t", pane, "#{pane_dead}")
			s.Tmux("load-buffer", "-b", "text", text)
			s.Tmux("paste-buffer", "-p", "-d", "-b", "text", "-t", pane)
			s.Tmux("load-buffer", "-b", "cr", cr)
			s.Tmux("paste-buffer", "-d", "-b", "cr", "-t", pane)
		}))
	}
	ratio := median(ours).Seconds() / median(bare).Seconds()
	figure("Signed POST to submit in the pane, p50", fmt.Sprintf("%s (%.2f×)", ms(median(ours)), ratio),
		ms(median(bare))+" for six tmux calls", "at most 0.5×", ratio <= 0.5)

	requests := s.requests(s.WebhookURL(), comments, sessions)
	start := time.Now()
	accepted := flood(b, requests)
	s.WaitFor(`SELECT 1 WHERE (SELECT sum(queue) FROM sessions) = 0`)
	var last time.Time
	s.Wait("the agents to have every comment", func() bool {
		delivered := 0
		for number := 1; number <= sessions; number++ {
			for _, record := range s.Log(s.item(number)).Of(standin.Prompt) {
				if delivered += len(prompt.Deliveries(record.Text)); record.Time.After(last) {
					last = record.Time
				}
			}
		}
		return delivered == sessions+samples+comments
	})
	rate, bareRate := comments/last.Sub(start).Seconds(), 1/median(bare).Seconds()
	figure("Comments delivered a second, 20 sessions", fmt.Sprintf("%.0f (%.1f×), while answering %.0f 202s a second", rate, rate/bareRate, accepted),
		fmt.Sprintf("%.0f by six tmux calls", bareRate), "at least 10×", rate >= 10*bareRate)
}
