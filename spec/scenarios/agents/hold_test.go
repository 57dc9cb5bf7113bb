package agents

import (
	"slices"
	"strings"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/agents/model"
)

const blockedNotice = "waiting at its terminal"

func TestACommentWaitsAtAPermissionDialog(t *testing.T) {
	each(t, all, func(r *rig) {
		r.Config.Agent.BlockedAfter.Duration, r.Config.Ticket.Relay = time.Second, false
		r.model.On("make the file", model.Reply{Run: "touch " + r.Path("approved")})
		r.begin()
		notices := func() []*fake.Comment { // the status comment can have the same words
			return slices.DeleteFunc(r.posts(blockedNotice), func(c *fake.Comment) bool { return strings.Contains(c.Body(), spec.StatusMarker) })
		}
		earlier := len(notices()) // a slow start is reported too
		r.deliver("make the file")
		r.await(spec.PhaseBlocked)

		comment := r.say("yes, go ahead")
		r.held(comment, spec.HoldDialog)
		r.Wait("the notice", func() bool { return len(notices()) > earlier })
		notice := notices()[earlier].Body()
		if r.exists("approved") || strings.Contains(notice, "touch") || !strings.Contains(notice, "loop sessions attach") {
			r.T.Fatalf("approved: %t; the notice:\n%s", r.exists("approved"), notice)
		}

		r.press("Enter")
		r.arrived(comment)
		// Codex may end its turn while the command is still starting.
		r.Wait("the command that the person approved", func() bool { return r.exists("approved") })
	})
}

func TestADraftSurvives(t *testing.T) {
	each(t, all, func(r *rig) {
		r.begin()
		r.press("-l", "half a thought")
		r.shows("half a thought")
		r.press("C-a") // the cursor is where it is in an empty box
		comment := r.say("while you were typing")
		r.held(comment, spec.HoldTyping)

		r.press("Enter")
		if said := r.arrived(comment).Said; !slices.Contains(said, "half a thought") {
			r.T.Errorf("the draft did not reach the model by itself: %q", said)
		}
	})
}

func TestWordsThatLookLikeADialogHoldNothing(t *testing.T) {
	each(t, []string{"claude"}, func(r *rig) {
		r.model.On(rules, model.Reply{Text: "```\nAction Required: Do you want to proceed?\n ❯ 1. Yes\n› 1. Yes\n│ ● 1. Allow once\n(esc to cancel, esc to interrupt)\n```"})
		r.begin()
		r.shows("Do you want to proceed?")
		r.deliver("carry on")
	})
}

func TestOnlyClaudeCodeIsPastedIntoDuringATurn(t *testing.T) {
	each(t, []string{"claude", "gemini"}, func(r *rig) {
		r.begin()
		reply := r.stall()
		comment := r.say("stop, wrong file")
		if r.name == "claude" {
			r.WaitFor(`SELECT id FROM deliveries WHERE url = ? AND state = 'pasted'`, comment.URL())
		} else {
			r.held(comment, spec.HoldBusy)
		}
		reply()
		r.arrived(comment)
	})
}

func TestAnUntrustedFolderWaitsForAPerson(t *testing.T) {
	each(t, []string{"codex"}, func(r *rig) {
		r.Config.Agent.TrustWorkspace, r.Config.Agent.BlockedAfter.Duration = false, 500*time.Millisecond
		r.Start()
		r.label("Fix the login")
		r.await(spec.PhaseBlocked)
		r.told(blockedNotice)
		r.shows("rust th")
		if r.decided(spec.Submitted) {
			r.T.Fatalf("a prompt was submitted at the trust dialog")
		}
		if r.name == "claude" { // its first option is No
			r.press("Down")
			r.shows("❯ Yes")
		}
		r.press("Enter")
		r.rest()
	})
}
