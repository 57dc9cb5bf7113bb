//go:build chaos

package chaos

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/agents/model"
	"loop/store"
)

// copier keeps copies of a ledger. Its keep marks the moment to go back to, and fetch writes the ledger as it was then.
type copier struct{ keep, fetch func() }

func byBackup(r *rig) copier {
	backup := r.Path("backup.db")
	return copier{
		keep:  func() { r.Loop("ledger", "backup", backup) },
		fetch: func() { r.Check(os.Rename(backup, store.Path(r.Config.StateDir))) },
	}
}

// byLitestream loses what comes after keep, as if the copy had fallen behind.
func byLitestream(r *rig) copier {
	ledger, round := store.Path(r.Config.StateDir), 0
	replica := func() string { return "file://" + r.Path(fmt.Sprint("replica", round)) }
	return copier{
		keep: func() {
			round++
			replicate := exec.Command("litestream", "replicate", ledger, replica())
			replicate.Env = r.Env
			r.Check(replicate.Start())
			defer func() {
				_ = replicate.Process.Signal(syscall.SIGKILL)
				_ = replicate.Wait() // it was killed
			}()
			r.Wait("a copy", func() bool {
				files, _ := filepath.Glob(filepath.Join(strings.TrimPrefix(replica(), "file://"), "ltx", "0", "*.ltx")) // the pattern is valid
				return len(files) > 0
			})
		},
		fetch: func() {
			r.Check(os.RemoveAll(filepath.Join(r.Config.StateDir, ".ledger.db-litestream")))
			r.Run("litestream", "restore", "-o", ledger, replica())
		},
	}
}

// Each round copies the ledger in the middle of traffic, goes on, kills the daemon and puts the copy back.
func TestRestoringTheLedger(t *testing.T) {
	const sessions, rounds, each = 4, 6, 20
	story := func(t *testing.T, profile string, newCopier func(*rig) copier) {
		r := newRig(t, binary, sessions)
		r.Config.Poll.Interval.Duration = 200 * time.Millisecond
		if profile != "generic" {
			server := httptest.NewServer(&model.Server{})
			t.Cleanup(server.Close)
			r.Config.Agent.Profile, r.Config.Agent.Command = profile, mimic.Command(profile, server.URL)
			r.prompts = r.transcript
		}
		r.begin()
		rng, copies := random(t), newCopier(r)
		write := func(n int) {
			for range n {
				r.accept(r.comment(r.threads[rng.IntN(sessions)]))
				time.Sleep(between(rng, 0, 20*time.Millisecond))
			}
		}
		// A webhook that overtakes the poller would change the order, which is not what this trial is about.
		catchUp := func() {
			for _, th := range r.threads {
				for n := 1; n <= th.comments; n++ {
					r.WaitFor(`SELECT 1 FROM events WHERE kind = 'issue_comment.created' AND instr(data, ?)`, th.note(n))
				}
			}
		}
		open, ahead, adopted := 0, 0, 0
		for round := range rounds {
			write(1 + rng.IntN(each))
			copies.keep()
			if round%2 == 1 {
				th := r.threads[rng.IntN(sessions)]
				r.drain()
				before := r.Item(th.ref).Session.Launch
				r.Loop("sessions", "restart", string(th.ref))
				r.Wait("the new agent", func() bool { s := r.Item(th.ref).Session; return s.Launch != before && s.Live() })
			}
			write(1 + rng.IntN(each))
			var last string
			r.restart(func() {
				for _, suffix := range []string{"", "-wal", "-shm"} {
					r.Check(os.RemoveAll(store.Path(r.Config.StateDir) + suffix))
				}
				copies.fetch()
				last = r.Query(`SELECT max(seq) FROM events`)[0]
				count(&open, r.waiting() > 0)
			})
			catchUp()
			r.drain()
			ahead += r.count(`events WHERE kind = 'session.ahead' AND seq > 0 + ?`, last)
			adopted += r.count(`events WHERE kind = 'session.found' AND seq > 0 + ?`, last)
			if panes := strings.Fields(r.Tmux("list-panes", "-a", "-F", "#{?pane_dead,,#{@loop-item}}")); len(panes) != sessions {
				t.Fatalf("round %d: the living panes are %v", round, panes)
			}
		}
		r.judge()
		r.noAttemptSpent()
		t.Logf("%d restores, %d with deliveries under way: %d times a pane was ahead, and %d agents were adopted", rounds, open, ahead, adopted)
		if ahead == 0 || adopted == 0 {
			t.Error("too little was forgotten for this run to show anything")
		}
	}
	for _, profile := range []string{"generic", "claude"} {
		t.Run("a backup, with "+profile, func(t *testing.T) { story(t, profile, byBackup) })
		t.Run("Litestream, with "+profile, func(t *testing.T) {
			if _, err := exec.LookPath("litestream"); err != nil {
				t.Skip("litestream is not on PATH")
			}
			story(t, profile, byLitestream)
		})
	}
}
