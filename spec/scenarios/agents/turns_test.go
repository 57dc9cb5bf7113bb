package agents

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"loop/spec"
	"loop/spec/scenarios/agents/model"
)

func TestTheBrakeEndsARunningCommandAndThenDeliversItsText(t *testing.T) {
	each(t, []string{"claude", "codex"}, func(r *rig) {
		r.Config.Agent.Allow = []string{"sleep"}
		command := r.longCommand()
		r.model.On("hurry up", model.Reply{Run: command})
		r.begin()
		r.deliver("hurry up")
		r.Wait("the command", func() bool { return isRunning(command) })
		queued := r.say("and one more thing")
		r.WaitFor(`SELECT id FROM deliveries WHERE url = ? AND state IN ('pasted', 'held')`, queued.URL())

		brake := r.say("/loop interrupt STOP, do not push")
		r.arrived(queued)
		r.toldModel("STOP, do not push")
		r.WaitFor(`SELECT id FROM deliveries WHERE url = ? AND state = 'confirmed'`, brake.URL())
		r.Wait("the command to end", func() bool { return !isRunning(command) })
		r.expectOneLaunch()
	})
}

func TestTheBrakeKeepsAPromptThatHasHadNoAnswer(t *testing.T) {
	each(t, []string{"claude"}, func(r *rig) {
		r.begin()
		r.stall()
		r.say("/loop interrupt")
		r.WaitFor(`SELECT seq FROM events WHERE kind = ?`, spec.AgentInterrupted)
		conversation := r.deliver("now go on")
		if r.name != "gemini" && conversation.Count("take your time") != 1 || conversation.Count("loop is interrupting") > 0 {
			r.T.Errorf("the conversation has %q", heard(conversation))
		}
		r.expectOneLaunch()
	})
}

func TestTheBrakeDeniesAnOpenRequest(t *testing.T) {
	each(t, []string{"codex"}, func(r *rig) {
		r.model.On("make it", r.touches("made"))
		r.begin()
		r.deliver("make it")
		r.asked(1)
		r.say("/loop interrupt Not that.")
		r.toldModel("Not that.")
		r.awaitNoRequest()
		if r.exists("made") {
			r.T.Errorf("the command ran")
		}
		if r.name != "gemini" { // no key may meet its dialog, so it is restarted
			r.expectOneLaunch()
		}
	})
}

func TestATokenBudgetStopsARunningTurn(t *testing.T) {
	each(t, []string{"claude"}, func(r *rig) {
		r.Config.Agent.Allow, r.Config.Budget.Tokens = []string{"sleep"}, 3000
		command := r.longCommand()
		r.model.On("spend it", model.Reply{Run: command, Tokens: spec.Tokens{Input: 500, Output: 40, CacheRead: 3000}})
		r.begin()
		r.deliver("spend it")
		r.told("is spent")
		r.WaitFor(`SELECT seq FROM events WHERE kind = ?`, spec.AgentInterrupted)
		r.Wait("the command to end", func() bool { return !isRunning(command) })

		r.Kill()
		r.Start()
		r.say("/loop resume")
		r.toldModel(carryOn)
		r.rest()
		want := spec.Tokens{Input: 502, Output: 42, CacheRead: 3000} // the other two replies used one token each way
		r.Wait(fmt.Sprintf("the tokens to be %+v", want), func() bool { return r.Item(r.issue.Ref()).Spent.Tokens == want })
		r.expectOneLaunch()
	})
}

// carryOn is in the prompt that takes a turn up again.
const carryOn = "carry on with what you were asked"

func TestAUsageLimitIsWaitedOut(t *testing.T) {
	only(t, []string{"claude", "codex"}, func(r *rig) { // Gemini shows a dialog of its own at a limit
		// Claude Code notes when a limit ends only for a subscription.
		r.Env = append(slices.DeleteFunc(r.Env, func(entry string) bool { return strings.HasPrefix(entry, "ANTHROPIC_API_KEY=") }), "CLAUDE_CODE_OAUTH_TOKEN=dummy")
		r.begin()
		resets := time.Now().Add(3 * time.Hour).Truncate(time.Hour)
		r.model.On("one too many", model.Reply{Status: http.StatusTooManyRequests, Resets: resets})
		r.deliver("one too many")
		r.told("waits until " + resets.UTC().Format("2006-01-02 15:04 UTC"))
		meanwhile := r.say("meanwhile")
		r.held(meanwhile, spec.HoldUsageLimit)

		r.model.On("meanwhile", model.Reply{Status: http.StatusTooManyRequests, Resets: time.Now().Add(2 * time.Second)})
		r.model.On("meanwhile", model.Reply{Text: "Back at work."})
		r.say("/loop retry")
		r.told("Back at work.") // with nobody's help
		if n := len(r.Query(`SELECT seq FROM events WHERE data ->> '$.session.signal' = 'failed'`)); n != 2 {
			r.T.Errorf("%d failures are recorded, want 2", n)
		}
	})
}

// longCommand returns a command that does not end by itself, and that no other test runs.
func (r *rig) longCommand() string { return "sleep 600." + strconv.Itoa(rand.N(1<<30)) }

func isRunning(command string) bool {
	list, _ := exec.Command("ps", "-A", "-o", "args=").Output() // then the wait for its start fails
	return slices.Contains(strings.Split(string(list), "\n"), command)
}

func (r *rig) expectOneLaunch() {
	r.T.Helper()
	if n := len(r.Query(`SELECT seq FROM events WHERE kind = ?`, spec.SessionStarted)); n != 1 {
		r.T.Errorf("the agent was launched %d times", n)
	}
}
