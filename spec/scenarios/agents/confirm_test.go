package agents

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/agents/model"
)

func TestCommentsArriveOnceAndWholeWhileTheDaemonIsKilled(t *testing.T) {
	each(t, all, func(r *rig) {
		r.Config.Prompt.MaxText = 9000
		r.begin()
		shapes := []string{
			"short %d",
			"first line %d\n\n\tindented\n/help\n!third",
			strings.Repeat("eight KB of text", 512) + " %d",
			`%d ends in \`,
			"%d read @secret.txt",
			"!touch " + r.Path("ran") + " # %d",
		}
		count := 30
		if scripted {
			count = len(shapes)
		}
		var want []string
		var last *fake.Comment
		for i := range count {
			want = append(want, fmt.Sprintf(shapes[i%len(shapes)], i))
			last = r.say(want[i])
			time.Sleep(rand.N(400 * time.Millisecond >> rand.N(4))) // before, in or after its paste
			r.Kill()
			r.Start()
			if i%3 > 0 { // else the next one joins it
				r.arrived(last)
			}
		}
		conversation := r.arrived(last)
		if diff := cmp.Diff(want, heard(conversation)); diff != "" {
			r.T.Errorf("the model got (-want +got):\n%s", diff)
		}
		if states := r.Query(`SELECT state FROM deliveries WHERE state != 'confirmed'`); len(states) > 0 {
			r.T.Errorf("deliveries are left %v", states)
		}
		if strings.Contains(conversation.Body, secretText) || r.exists("ran") {
			r.T.Errorf("a comment inlined a file or ran a command")
		}
	})
}

func TestTheVerbsNeedNoPermissionAndTheCheckoutStaysClean(t *testing.T) {
	each(t, []string{"codex"}, func(r *rig) {
		r.model.On(rules, model.Reply{Run: "loop comment 'Looking into it'"})
		r.begin()
		r.told("Looking into it")
		if status := r.git(r.Item(r.issue.Ref()).Session.Dir, "status --porcelain"); status != "" {
			r.T.Errorf("git status:\n%s", status)
		}
	})
}

func TestAnUnconfirmedPromptIsReportedAndNotPastedAgain(t *testing.T) {
	if !scripted {
		t.Skip("no real agent can be made to drop a prompt")
	}
	each(t, []string{"codex"}, func(r *rig) {
		r.Config.Agent.ConfirmAfter.Duration = 500 * time.Millisecond
		r.begin()
		lost := r.say(mimic.Swallow)
		r.told(lost.URL())
		r.deliver("the next one")
		pastes := r.Query(`SELECT id FROM decisions WHERE kind = ?`, spec.DecidePasted)
		if state := r.Query(`SELECT state FROM deliveries WHERE url = ?`, lost.URL()); state[0] != "pasted" || len(pastes) != 3 {
			r.T.Errorf("it is %s after %d pastes, want pasted after 3", state, len(pastes))
		}
	})
}

func TestASignInFailureIsReported(t *testing.T) {
	each(t, []string{"claude"}, func(r *rig) {
		r.begin()
		for range 20 { // the agent tries again
			r.model.On("once more", model.Reply{Status: http.StatusUnauthorized})
		}
		r.say("once more")
		r.WaitFor(`SELECT seq FROM events WHERE data ->> '$.session.signal' = 'failed'`)
		r.await(spec.PhaseIdle)
	})
}
