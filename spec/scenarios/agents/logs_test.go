package agents

import (
	"bufio"
	"os"
	"strings"
	"testing"

	"loop/spec"
	"loop/spec/scenarios/agents/model"
	"loop/spec/scenarios/harness"
)

func TestLogsShowWhatTheAgentSaidAndRan(t *testing.T) {
	each(t, all, func(r *rig) {
		r.model.On("look around", model.Reply{Run: "loop ticket show --json"})
		r.model.On("look around", model.Reply{Text: "All is clean. \x1b[2J" + harness.Secret})
		r.begin()
		r.deliver("look around")
		r.Wait("the answer", func() bool { return len(r.posts("All is clean")) > 0 })
		check := func(when string) {
			out := r.Loop("sessions", "logs", "1")
			if strings.Count(out, "loop ticket show --json") != 1 || strings.Count(out, `said  All is clean. \x1b[2J`) != 1 || strings.Contains(out, harness.Secret) {
				r.T.Errorf("%s:\n%s", when, out)
			}
		}
		check("through the daemon")

		follow := r.Command("sessions", "logs", "1", "--follow")
		output, err := follow.StdoutPipe()
		r.Check(err)
		r.Check(follow.Start())
		defer follow.Wait()                       //nolint:errcheck // its output is what counts
		defer follow.Process.Signal(os.Interrupt) //nolint:errcheck // as above
		lines, earlier := bufio.NewScanner(output), 0
		readUntil := func(text string) {
			for lines.Scan() && !strings.Contains(lines.Text(), text) {
				earlier += strings.Count(lines.Text(), "All is clean")
			}
			if !strings.Contains(lines.Text(), text) || earlier > 0 {
				r.T.Fatalf("--follow ended before %q, or repeated itself", text)
			}
		}
		readUntil("All is clean")
		r.model.On("one more thing", model.Reply{Text: "Done as well."})
		r.deliver("one more thing")
		readUntil("Done as well.")

		r.Loop("sessions", "stop", "1")
		r.await(spec.PhaseEnded)
		r.Stop()
		check("with the agent and the daemon gone")
	})
}
