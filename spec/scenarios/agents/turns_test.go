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
		if n := conversation.Count("take your time"); n == 0 || n > 1 && r.name != "gemini" || conversation.Count("loop is interrupting") > 0 {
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
		first, asked := r.issue, len(r.model.Requests())
		r.label("Another on the same account")
		r.status("waits until " + resets.UTC().Format("2006-01-02 15:04 UTC"))
		second := r.issue
		if r.issue = first; len(r.model.Requests()) != asked {
			r.T.Errorf("the model was asked during the limit")
		}

		r.model.On("meanwhile", model.Reply{Status: http.StatusTooManyRequests, Resets: time.Now().Add(2 * time.Second)})
		r.model.On("meanwhile", model.Reply{Text: "Back at work."})
		r.say("/loop retry")
		r.told("Back at work.") // with nobody's help
		r.issue = second
		r.rest()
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

// Gemini takes a prompt out of its history if the service gives it no answer, or if its turn is interrupted.
func TestATurnThatIsCutShortLosesNoWords(t *testing.T) {
	each(t, []string{"codex", "gemini"}, func(r *rig) {
		failures, status := 0, http.StatusUnprocessableEntity
		if r.name == "claude" { // it tries that one again by itself
			status = http.StatusForbidden
		}
		fail := func(cue string, prompt func(string), before ...model.Reply) {
			r.answer(cue, append(before, model.Reply{Status: status})...)
			prompt(cue)
			failures++
			r.Wait("the turn to fail", func() bool {
				return len(r.Query(`SELECT id FROM decisions WHERE kind = ? AND reason = ?`, spec.DecideNotice, spec.NoticeTurnFailed)) == failures
			})
		}
		say := func(text string) { r.say(text) }
		expect := func(next string, texts ...string) {
			r.T.Helper()
			r.toldModel(next)
			r.rest()
			for _, text := range texts {
				if n := r.conversation().Count(text); n == 0 || n > 1 && r.name != "gemini" {
					r.T.Errorf("the model has %q %d times", text, n)
				}
			}
		}
		r.Start()
		fail("Fix the login", r.label)
		r.say("/loop retry")
		expect(carryOn, rules, "Fix the login")

		fail("use a cookie", say)
		fail("and a token", say)
		r.Kill()
		r.Start()
		r.say("and a header")
		expect("and a header", "use a cookie", "and a token")

		fail("before the restart", say)
		r.Loop("sessions", "restart", string(r.issue.Ref()))
		r.say("after the restart")
		expect("after the restart", "before the restart")

		r.stall()
		r.say("/loop interrupt but be brief")
		expect("but be brief", "take your time")

		reminders := r.conversation().Count("you may have lost")
		if r.deliver("that is all").Count("you may have lost") != reminders || (reminders > 0) != (r.name == "gemini") {
			r.T.Errorf("after %d reminders, the model has %q", reminders, r.conversation().Said)
		}
	})
}

func TestActiveTimeAndTheDaysTokensStopARunningTurn(t *testing.T) {
	each(t, []string{"codex"}, func(r *rig) {
		r.Config.Agent.Allow, r.Config.Budget.DailyTokens = []string{"sleep"}, 3000
		r.begin()
		spend := func(cue, budget string, tokens spec.Tokens) {
			command := r.longCommand()
			r.model.On(cue, model.Reply{Run: command, Tokens: tokens})
			r.deliver(cue)
			r.told(budget)
			r.status("a budget is spent")
			r.await(spec.PhaseIdle)
			r.Wait("the command to end", func() bool { return !isRunning(command) })
		}
		spend("spend tokens", "budget.dailyTokens", spec.Tokens{Input: 3000, Output: 40})
		r.say("/loop resume")
		r.toldModel(carryOn)
		r.rest()
		if r.conversation().Count("spend tokens") == 0 {
			r.T.Errorf("the agent is to carry on, and no longer has its task")
		}

		r.Config.Budget.ActiveTime.Duration = r.Item(r.issue.Ref()).Spent.Active + 3*time.Second
		r.WriteConfig()
		r.Reload()
		spend("spend time", "budget.activeTime", spec.Tokens{})
		r.expectOneLaunch()
	})
}

func TestASilentTurnIsReportedAndGoesOn(t *testing.T) {
	each(t, []string{"gemini"}, func(r *rig) {
		r.begin()
		r.Config.Agent.StalledAfter.Duration = 2 * time.Second
		r.WriteConfig()
		r.Reload()
		reply := r.stall()
		r.status("has long shown no activity")
		reply()
		r.rest()
		r.status("The agent has ended its turn")
		r.expectOneLaunch()
		if !r.decided(spec.Reason(spec.NoticeStalled)) || len(r.Query(`SELECT seq FROM events WHERE kind = ?`, spec.AgentInterrupted)) > 0 {
			r.T.Errorf("nobody was told, or the turn was ended")
		}
	})
}
