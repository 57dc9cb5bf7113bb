//go:build chaos

package chaos

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/agents/model"
)

func TestKillingTheDaemon(t *testing.T) {
	const comments, sessions, kills = 5000, 20, 100
	r := newRig(t, binary, sessions)
	r.Start()
	tr := r.startTraffic(comments)
	for i, th := range r.threads { // the first kills land among the launches
		tr.send(i, th.label)
	}
	var working, receiving, pasting, launching int
	for range kills {
		// From a crowd, in which prompts carry many comments, to a trickle.
		gap := between(tr.rng, time.Millisecond, 40*time.Millisecond)
		before := 1 + tr.rng.IntN(comments/kills)
		tr.write(before, gap)
		time.Sleep(between(tr.rng, 0, 3*time.Millisecond))
		unanswered := tr.unanswered.Load() > 0
		r.restart(func() {
			count(&working, unanswered || r.waiting() > 0)
			count(&receiving, unanswered)
			count(&pasting, r.unsettled(spec.DecidePaste, spec.DecidePasted, spec.DecideRequeue, spec.DecideRetry))
			count(&launching, r.unsettled(spec.DecideSpawn, spec.DecideSession))
		})
		tr.write(comments/kills-before, gap)
	}
	tr.flush()
	r.judgeStrictly()
	r.noAttemptSpent()
	t.Logf("%d kills, %d in the middle of work: %d found a paste in flight, %d a webhook unanswered, %d a launch under way; %d redeliveries",
		kills, working, pasting, receiving, launching, tr.redelivered.Load())
	if working < kills*9/10 || pasting < kills/10 {
		t.Error("too few kills met any work for this run to show anything")
	}
}

// unsettled reports whether some item has a decision of one kind with none of its outcomes after it.
func (r *rig) unsettled(kind spec.DecisionKind, outcomes ...spec.DecisionKind) bool {
	kinds, err := json.Marshal(append(outcomes, kind))
	r.Check(err)
	return r.count(`decisions WHERE kind = ? AND id IN (
		SELECT max(id) FROM decisions NOT INDEXED WHERE kind IN (SELECT value FROM json_each(?)) GROUP BY item)`, kind, string(kinds)) > 0
}

func count(n *int, happened bool) {
	if happened {
		*n++
	}
}

func TestKillingTmux(t *testing.T) {
	const sessions, kills, each = 5, 5, 100
	story := func(r *rig) {
		r.begin()
		tr := r.startTraffic(each)
		for range kills {
			pid, err := strconv.Atoi(strings.TrimSpace(r.Tmux("display-message", "-p", "#{pid}")))
			r.Check(err)
			before := 1 + tr.rng.IntN(each-1)
			tr.write(before, 20*time.Millisecond)
			r.Check(syscall.Kill(pid, syscall.SIGKILL))
			tr.write(each-before, 20*time.Millisecond)
			// Every agent comes back before the next kill: a comment that is
			// orphaned twice is given up on, in case it is what kills the agent.
			for i, th := range r.threads {
				tr.send(i, r.comment(th))
			}
			tr.flush()
			r.drain()
			r.Wait("the agents' turns to end", func() bool { return r.count(`sessions WHERE phase = 'idle'`) == sessions })
		}
		r.t.Logf("%d kills of the server: %d agents died, %d times with a paste in doubt", kills,
			r.count(`events WHERE kind = 'session.died'`), r.count(`decisions WHERE reason = ?`, spec.PossibleRepeat))
	}
	t.Run("an agent that confirms", func(t *testing.T) {
		server := httptest.NewServer(&model.Server{})
		t.Cleanup(server.Close)
		r := newRig(t, binary, sessions)
		r.Config.Agent.Profile, r.Config.Agent.Command = "claude", mimic.Command("claude", server.URL)
		r.prompts = r.transcript
		story(r)
		r.judge()
	})
	// Nothing tells loop whether such an agent read the last that its terminal took. Those losses are counted apart.
	t.Run("a generic agent", func(t *testing.T) {
		r := newRig(t, binary, sessions)
		story(r)
		r.unread = strings.Join(r.Query(`
			SELECT p.data ->> '$.session.prompt' FROM events died JOIN events p ON p.item = died.item AND p.kind = 'delivery.prepared'
			WHERE died.kind = 'session.died' AND p.data ->> '$.session.receipt' = (
				SELECT max(data ->> '$.session.receipt') FROM events WHERE kind = 'delivery.pasted' AND item = died.item AND seq < died.seq)`), "")
		r.judge()
	})
}

// transcript returns the prompts of an item's conversation, as the scripted agent wrote them down.
func (r *rig) transcript(item spec.Ref) (prompts []string) {
	text, err := os.ReadFile(filepath.Join(r.Path(mimic.HistoryDir), r.Item(item).Session.Conversation+".jsonl"))
	r.Check(err)
	for line := range strings.Lines(string(text)) {
		prompts = append(prompts, gjson.Get(line, "said").Str)
	}
	return prompts
}
