package agents

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec"
)

func TestAnAgentKilledWithAPromptQueuedIsResumedAndGetsItOnce(t *testing.T) {
	each(t, all, func(r *rig) {
		r.begin()
		r.deliver("remember this")
		r.rest()
		r.stall()
		queued := r.say("the queued one")
		r.WaitFor(`SELECT id FROM deliveries WHERE url = ? AND state IN ('pasted', 'held')`, queued.URL())
		if r.name == "claude" { // its hook fires for a prompt that it has only queued
			r.Wait("the queue hook", func() bool {
				return len(r.Query(`SELECT seq FROM events WHERE data ->> '$.session.signal' = 'prompt'`)) == 4
			})
		}
		r.signal(syscall.SIGKILL)

		conversation := r.arrived(queued)
		want := []string{"remember this", "take your time", "the queued one"}
		if got := heard(conversation); !slices.Equal(got, want) || conversation.Count(rules) != 1 || !r.decided(spec.Reason(spec.SameConversation)) {
			r.T.Errorf("the resumed conversation has %q and the rules %d times", got, conversation.Count(rules))
		}
	})
}

func TestAnAgentIsResumedAfterARebootAndToldToCarryOn(t *testing.T) {
	each(t, []string{"gemini"}, func(r *rig) {
		r.begin()
		r.stall()
		r.Kill()
		r.signal(syscall.SIGKILL)
		r.Tmux("kill-server")
		r.Start()
		r.Wait("the agent to be told to carry on", func() bool {
			requests := r.model.Requests()
			last := requests[len(requests)-1]
			return last.Count("You were interrupted") == 1 && last.Count("take your time") == 1 && last.Count(rules) == 1
		})
	})
}

func TestAConversationThatCannotBeResumedStartsAgain(t *testing.T) {
	each(t, []string{"codex"}, func(r *rig) {
		r.begin()
		r.deliver("this is forgotten")
		r.rest()
		r.signal(syscall.SIGKILL)
		r.await(spec.PhaseDead)
		r.Check(os.RemoveAll(r.Path(r.histories)))

		conversation := r.deliver("are you there")
		if got := heard(conversation); len(got) != 1 || conversation.Count(rules) != 1 || !r.decided(spec.Reason(spec.ResumeFailed)) {
			r.T.Errorf("the new conversation has %q and the rules %d times", got, conversation.Count(rules))
		}
	})
}

func TestParkingServesMoreIssuesThanSlots(t *testing.T) {
	each(t, []string{"claude"}, func(r *rig) {
		const slots = 2
		r.Config.Agent.MaxSessions, r.Config.Agent.ParkAfter.Duration = slots, 1
		r.Start()
		var issues []*fake.Issue
		for i := range 2*slots + 1 {
			r.label(fmt.Sprintf("Title %d.", i))
			issues = append(issues, r.issue)
			r.rest()
			if panes := r.Tmux("list-panes", "-a"); strings.Count(panes, "\n") > slots {
				r.T.Fatalf("more agents than slots:\n%s", panes)
			}
		}
		if list := r.Loop("sessions", "list"); strings.Count(list, "parked") < len(issues)-slots {
			r.T.Errorf("loop sessions list:\n%s", list)
		}
		for i, issue := range issues {
			r.issue = issue
			conversation := r.deliver(fmt.Sprintf("wake %d", i))
			if conversation.Count(fmt.Sprintf("Title %d.", i)) != 1 || len(heard(conversation)) != 1 {
				r.T.Fatalf("%s was not resumed in its own conversation: %q", issue.Ref(), conversation.Said)
			}
		}
	})
}
