package host_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"loop/spec"
	"loop/spec/scenarios/standin"
	"loop/tmux/tmuxtest"
)

func TestEverySessionGetsItsOwnOnceAndInOrder(t *testing.T) {
	const sessions, rounds = 8, 20
	r := newRig(t)
	r.ledger.failEvery.Store(7)
	stop := r.run()
	want := map[spec.Ref][]string{}
	for round := range rounds {
		for n := 1; n <= sessions; n++ {
			ref := spec.NewRef(item.Repo(), n)
			if round == 0 {
				r.control(spec.ControlStart, ref)
			}
			want[ref] = append(want[ref], fmt.Sprintf("note-%d-%d", n, round))
			r.comment(ref, want[ref][round])
		}
		if round%5 == 4 {
			r.await(item, "one session to catch up", drained)
			stop()
			r.restart()
			stop = r.run()
		}
	}
	tmuxtest.Wait(t, "the workers to settle", r.workers.Settled)
	stop()
	for ref, notes := range want {
		var got []string
		tmuxtest.Wait(t, "the last comment", func() bool {
			got = regexp.MustCompile(`note-\d+-\d+`).FindAllString(strings.Join(r.records(ref).Prompts(), ""), -1)
			return len(got) >= rounds
		})
		if diff := cmp.Diff(notes, got); diff != "" || len(r.records(ref).Of(standin.Started)) != 1 {
			t.Errorf("%s had %d agents and:\n%s", ref, len(r.records(ref).Of(standin.Started)), diff)
		}
	}
	if left := r.tmux.Leftovers(); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestKilledSessionsCommentReachesOnlyItsNewAgent(t *testing.T) {
	const twelve spec.Ref = item + "2"
	r := newRig(t)
	r.run()
	for _, ref := range []spec.Ref{item, twelve} {
		r.control(spec.ControlStart, ref)
		r.await(ref, "the first prompt", drained)
		r.prompts(ref, 1)
	}
	r.tmux.Do("kill-session", "-t", "="+r.item(item).Session.Name)
	r.comment(item, "for one")
	prompts := r.prompts(item, 2)
	if !strings.Contains(prompts[1], "for one") || strings.Contains(prompts[1], repeatMark) || len(r.records(item).Of(standin.Started)) != 2 {
		t.Errorf("the prompts are %q", prompts)
	}
	r.comment(twelve, "for twelve")
	if prompts := r.prompts(twelve, 2); !strings.Contains(prompts[1], "for twelve") {
		t.Errorf("the other agent has %q", prompts)
	}
}

func TestIdlePaneIsWatchedUnasked(t *testing.T) {
	r := newRig(t)
	r.start()
	r.run()
	tmuxtest.Wait(t, "the first look", r.workers.Settled)

	r.tmux.Sit(r.tmux.Command("attach-session", "-r"))
	r.check(r.agent.Tell(item, standin.OpenDialog))
	r.await(item, "both to be seen", func(it *spec.Item) bool { return it.Session.Phase == spec.PhaseBlocked && it.Session.Attached })
	r.check(r.agent.Tell(item, standin.Die))
	r.await(item, "the death to be seen", inPhase(spec.PhaseDead))

	if got := r.last(spec.SessionDied).Error; got != "the agent exited with status 3" || !strings.Contains(r.scrollback(), standin.DialogText) {
		t.Errorf("the error is %q and the scrollback:\n%s", got, r.scrollback())
	}
}
