// Package sim runs the real reducer, engine, store, workers, outbox, poller and
// GitHub client on one goroutine, against a virtual clock, a simulated tmux and
// the fake GitHub. One seed chooses what people do and all that goes wrong.
package sim

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"loop/store"
)

const (
	defaultSeeds  = 200
	progressEvery = 500
	// maxReported keeps a fault that every seed meets from flooding the output.
	maxReported = 100
	// gcPercent is high because the heap is tiny, and would be collected many times in each run.
	gcPercent = 1000
)

var (
	seeds   = flag.Uint64("seeds", defaultSeeds, "run the seeds up to this one")
	skipped = flag.Uint64("skip", 0, "leave out the seeds up to this one")
	only    = flag.Uint64("seed", 0, "run this seed alone, and print its trace")
	lively  = flag.Bool("lively", false, "give every run agents that make requests, fail turns and have last words")
	guided  = flag.Bool("guided", false, "give every run such agents, and a workflow")

	scratch     string // holds the runs' state directories
	emptyLedger []byte // migrated once
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("/dev/shm", "loop-sim"); err != nil { // where an fsync is free
		scratch, err = os.MkdirTemp("", "loop-sim")
	}
	must(err)
	defer os.RemoveAll(scratch)
	st, err := store.Open(context.Background(), scratch)
	must(err)
	must(st.Close())
	emptyLedger, err = os.ReadFile(store.Path(scratch))
	must(err)
	debug.SetGCPercent(gcPercent)
	m.Run()
}

func TestSeeds(t *testing.T) {
	if *only != 0 {
		r := simulate(t.Context(), *only, true, breakage{lively: *lively, guided: *guided})
		fmt.Println(strings.Join(r.trace, "\n"))
		report(t, *only, r)
		return
	}
	var mu sync.Mutex
	var runs errgroup.Group
	runs.SetLimit(runtime.GOMAXPROCS(0))
	totals, done, failed := map[string]int{}, 0, 0
	for seed := *skipped; seed < *seeds; seed++ {
		runs.Go(func() error {
			r := simulate(t.Context(), seed+1, false, breakage{lively: *lively, guided: *guided})
			mu.Lock()
			defer mu.Unlock()
			for name, n := range r.counts {
				totals[name] += n
			}
			if done++; done%progressEvery == 0 {
				t.Logf("%d seeds done", done)
			}
			if len(r.violations) > 0 {
				if failed++; failed <= maxReported {
					report(t, seed+1, r)
				}
			}
			return nil
		})
	}
	must(runs.Wait())

	wanted := []string{
		guardRefusals, resumes, repeats, gaveUps, cancellations, sharedNotices, droppedNotices, owed, kept,
		failuresOwed, failuresHeard, timeoutsHeard, failuresMuted, failuresReplaced, conflictsHeard, ejectionsHeard,
		adviceHeard, repliesGiven, editsHeard, unblocked,
		probes, longOutages, straysFound, pastesMissed, restoredRepeats, restoredHeard,
		statusReposted, tokensAgree, requestsAllowed, requestsDenied, questionsAnswered, answeredAtTerminal, heardByHook, interrupts, wordsDue, wordsKept,
		plansTaken, checksFailed, gatesOpened, workflowsDone, oldEditions, reviewsRecorded,
	}
	for _, f := range faults {
		wanted = append(wanted, string(f.fault))
		if f.fault != interleaved {
			totals["faults in all"] += totals[string(f.fault)]
		}
	}
	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		fmt.Fprintf(&table, "\n%9d  %s", totals[name], name)
	}
	t.Logf("%d seeds, %d failed%s", *seeds, failed, &table)

	t.Run("every fault and outcome occurs", func(t *testing.T) {
		if *seeds < defaultSeeds {
			t.Skip("too few seeds")
		}
		for _, name := range wanted {
			if totals[name] == 0 {
				t.Errorf("never: %s", name)
			}
		}
	})
}

func report(t *testing.T, seed uint64, r result) {
	t.Helper()
	if len(r.violations) > 0 {
		first := r.violations[0]
		t.Errorf("seed %d breaks %q: %s\nrerun it: go test ./spec/scenarios/sim -run TestSeeds -v -seed %d", seed, first.rule, first.what, seed)
	}
}

func TestOneSeedGivesOneTrace(t *testing.T) {
	var last []string
	for seed := range uint64(4) {
		first, second := simulate(t.Context(), seed+1, true, breakage{}), simulate(t.Context(), seed+1, true, breakage{})
		if diff := cmp.Diff(first.trace, second.trace); diff != "" {
			t.Errorf("seed %d ran in two ways:\n%s", seed+1, diff)
		}
		if slices.Equal(first.trace, last) {
			t.Errorf("seed %d has no trace of its own", seed+1)
		}
		last = first.trace
	}
}
