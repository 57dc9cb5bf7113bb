package scenarios

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/agents/model"
	"loop/spec/scenarios/harness"
	"loop/store"
)

// The test program is run again as the agent that confirms.
func init() { mimic.Main() }

// restoring is a world with one issue, whose ledger is backed up and restored.
type restoring struct {
	*harness.World
	issue    *fake.Issue
	confirms bool
}

// withEachAgent tells a story with the generic agent, and with one that confirms.
func withEachAgent(t *testing.T, story func(*restoring)) {
	t.Parallel()
	for _, profile := range []string{"generic", "claude"} {
		t.Run(profile, func(t *testing.T) { story(newRestoring(t, profile)) })
	}
}

func newRestoring(t *testing.T, profile string) *restoring {
	r := &restoring{World: newWorld(t), confirms: profile != "generic"}
	r.Config.GitHub.Reactions = false // each would take up a seq at a moment of its own
	if r.confirms {
		server := httptest.NewServer(&model.Server{})
		t.Cleanup(server.Close)
		r.Config.Agent.Profile, r.Config.Agent.Command = profile, mimic.Command(profile, server.URL)
	}
	return r
}

func (r *restoring) startIssue() {
	r.issue = r.Started("Fix the login")
	r.say("first")
}

// say writes a comment, and waits until the agent has it and the ledger knows that.
func (r *restoring) say(name string) {
	r.T.Helper()
	r.issue.Comment(user, tagged(name))
	r.await(name)
}

func (r *restoring) await(name string) {
	r.T.Helper()
	r.Wait(name+" to be heard", func() bool {
		return slices.ContainsFunc(r.heard(), func(tag string) bool { return strings.HasPrefix(tag, name) })
	})
	r.WaitFor(`SELECT 1 FROM sessions WHERE queue = 0 AND phase = 'idle'`)
}

// heard returns the tags that the issue's agents have had, with " again" after each that was marked as a possible repeat.
func (r *restoring) heard() (names []string) {
	prompts := r.Log(r.issue.Ref()).Prompts()
	for _, transcript := range r.transcripts() {
		for line := range strings.Lines(transcript) {
			prompts = append(prompts, gjson.Get(line, "said").Str)
		}
	}
	for update := range strings.SplitSeq(strings.Join(prompts, "\n"), "Update from loop") {
		for _, name := range tags(update) {
			if strings.Contains(update, "possible repeat") {
				name += " again"
			}
			names = append(names, name)
		}
	}
	return names
}

func (r *restoring) transcripts() map[string]string { return files(r.World, r.Path(mimic.HistoryDir)) }

func (r *restoring) backUp() { r.Loop("ledger", "backup", r.Path("backup.db")) }

// restore does what the manual says, and what else has happened while the daemon was down.
func (r *restoring) restore(meanwhile ...func()) {
	r.Stop()
	for _, happen := range meanwhile {
		happen()
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		r.Check(os.RemoveAll(store.Path(r.Config.StateDir) + suffix))
	}
	r.copyBackup()
	r.GitHub.Advance(2 * time.Second) // GitHub dates comments to the second
	r.Start()
}

func (r *restoring) copyBackup() {
	r.Check(os.MkdirAll(r.Config.StateDir, 0o700))
	r.Run("cp", r.Path("backup.db"), store.Path(r.Config.StateDir))
	r.Check(os.Chmod(store.Path(r.Config.StateDir), 0o644))
}

func (r *restoring) poll() { r.Config.Poll.Interval.Duration = pollInterval }

// agents returns the process ids of the living panes.
func (r *restoring) agents() []string {
	out, _ := r.TmuxCommand("list-panes", "-a", "-F", "#{?pane_dead,,#{pane_pid}}").Output() // without a server there are none
	return strings.Fields(string(out))
}

func (r *restoring) killTmux() {
	r.Tmux("kill-server")
	r.Wait("tmux to end", func() bool { return len(r.agents()) == 0 })
}

func (r *restoring) expectHeard(want ...string) {
	r.T.Helper()
	expect(r.World, "what was heard", r.heard(), want)
}

func TestACommentAfterARestoreIsDelivered(t *testing.T) {
	withEachAgent(t, func(r *restoring) {
		r.Start()
		r.startIssue()
		r.backUp()
		r.say("forgotten")
		agents := r.agents()
		r.restore()
		r.say("new")
		r.expectHeard("first", "forgotten", "new")
		expect(r.World, "the agents", r.agents(), agents)
		expectNoAttemptSpent(r.World)
	})
}

func TestARestoreBesideAPaneThatHoldsOnlyNumbers(t *testing.T) {
	withEachAgent(t, func(r *restoring) {
		r.Start()
		r.startIssue()
		r.backUp()
		r.say("forgotten")
		r.restore(r.poll, func() {
			r.Tmux("set-option", "-pu", "-t", r.Item(r.issue.Ref()).Session.Pane, "@loop-text")
			r.Check(os.RemoveAll(filepath.Join(r.Config.StateDir, "receipts")))
		})
		r.WaitFor(`SELECT 1 FROM events WHERE source = 'poll' AND data LIKE '%forgotten%'`)
		r.await("forgotten")
		r.GitHub.Advance(time.Hour)
		r.say("new")
		r.expectHeard(r.orNotAgain("first", "forgotten", "forgotten again", "new")...)
	})
}

// orNotAgain drops the repeats that an agent's transcript has saved.
func (r *restoring) orNotAgain(want ...string) []string {
	heard := r.heard()
	return slices.DeleteFunc(want, func(name string) bool {
		return r.confirms && strings.HasSuffix(name, " again") && !slices.Contains(heard, name)
	})
}

func TestABackupWithCommentsWaiting(t *testing.T) {
	withEachAgent(t, func(r *restoring) {
		r.Start()
		r.startIssue()
		r.Loop("sessions", "pause", "1")
		r.issue.Comment(user, tagged("waiting"))
		r.backUp()
		r.Loop("sessions", "resume", "1")
		r.await("waiting")
		r.restore()
		r.issue.Comment(user, tagged("new"))
		r.Loop("sessions", "resume", "1")
		r.await("new")
		r.expectHeard(r.orNotAgain("first", "waiting", "waiting again", "new")...)
	})
}

func TestABackupWithAPasteOpen(t *testing.T) {
	withEachAgent(t, func(r *restoring) {
		r.Config.Tmux.Binary = r.Install("tmux", fmt.Sprintf(
			`case "$*" in *load-buffer*) rm %q 2>/dev/null && %q ledger backup --config %q %q >/dev/null;; esac; exec %q "$@"`,
			r.Path("due"), r.Binary, r.Config.Path, r.Path("backup.db"), r.Config.Tmux.Binary))
		r.Start()
		r.startIssue()
		r.Write("due", "")
		r.say("open")
		r.say("forgotten")
		r.restore()
		r.say("new")
		if r.confirms {
			r.expectHeard("first", "open", "forgotten", "new")
		} else {
			r.expectHeard("first", "open", "forgotten", "open again", "new")
		}
		expectNoAttemptSpent(r.World)
	})
}

func TestAForgottenPasteInTheInputBoxDoesNotHoldTheItem(t *testing.T) {
	r := newRestoring(t, "codex") // its Enter goes in a call of its own
	r.Config.Tmux.Binary = r.Install("tmux", fmt.Sprintf(
		`case "$*" in *-cr\ *) test -e %q && { touch %q; exit 1; };; esac; exec %q "$@"`, r.Path("stuck"), r.Path("tried"), r.Config.Tmux.Binary))
	r.Start()
	r.startIssue()
	r.backUp()
	stuck := r.Write("stuck", "")
	r.issue.Comment(user, tagged("unsent"))
	r.Wait("a try at the Enter", func() bool { return len(files(r.World, r.Path("tried"))) > 0 })
	r.restore(r.poll, func() { r.Check(os.Remove(stuck)) })
	r.await("unsent")
	r.expectHeard("first", "unsent again")
}

func TestASecondAgentOfAnItemIsEnded(t *testing.T) {
	withEachAgent(t, func(r *restoring) {
		r.Start()
		r.startIssue()
		agents := r.agents()
		r.Stop()
		r.Tmux("new-session", "-d", "-s", "second", "cat", ";", // as the first release left it after a restore
			"set-option", "-p", "-t", "=second:", "@loop-launch", "other", ";", "set-option", "-p", "-t", "=second:", "@loop-item", string(r.issue.Ref()))
		r.Start()
		r.say("new")
		expect(r.World, "the agents", r.agents(), agents)
		r.expectHeard("first", "new")
	})
}

func TestWhatAnAgentThatHasGoneHeardIsMarked(t *testing.T) {
	withEachAgent(t, func(r *restoring) {
		r.Start()
		r.startIssue()
		r.backUp()
		r.say("forgotten")
		r.restore(r.killTmux, r.poll)
		r.WaitFor(`SELECT 1 FROM events WHERE source = 'poll' AND data LIKE '%forgotten%'`)
		r.WaitFor(`SELECT 1 FROM events WHERE kind = 'session.died'`)
		r.say("new")
		r.expectHeard(r.orNotAgain("first", "forgotten", "forgotten again", "new")...)
		expect(r.World, "the number of agents", len(r.agents()), 1)
	})
}

func TestAnOldPromptWithTheSameNumberConfirmsNothing(t *testing.T) {
	withEachAgent(t, func(r *restoring) {
		r.Start()
		r.startIssue()
		r.backUp()
		r.Loop("sessions", "pause", "1")
		for n := range 10 {
			r.issue.Comment(user, tagged(fmt.Sprint("forgotten ", n)))
		}
		r.Loop("sessions", "resume", "1")
		r.await("forgotten 9")
		used := r.Query(`SELECT id FROM deliveries`)
		r.restore(r.killTmux, func() { r.Check(os.RemoveAll(r.Config.StateDir)) }) // the transcript is in the home directory
		r.WaitFor(`SELECT 1 FROM events WHERE kind = 'session.died'`)
		r.issue.Comment("stranger", "This only takes up a number.")
		r.say("new")
		if id := r.Query(`SELECT max(id) FROM deliveries`)[0]; !slices.Contains(used, id) {
			r.T.Errorf("delivery %s is not among the earlier ones, %v", id, used)
		}
	})
}

func TestAnAgentRestartedAfterTheBackupIsAdopted(t *testing.T) {
	withEachAgent(t, func(r *restoring) {
		r.Start()
		r.startIssue()
		r.backUp()
		r.Loop("sessions", "restart", "1")
		r.WaitFor(`SELECT 1 FROM events WHERE kind = 'session.ended'`)
		r.say("forgotten")
		agents := r.agents()
		r.restore()
		r.say("new")
		r.Stop()
		r.Start()
		r.say("later")
		r.expectHeard("first", "forgotten", "new", "later")
		expect(r.World, "the agents", r.agents(), agents)
		r.Loop("sessions", "stop", "1")
		r.Wait("the agent to end", func() bool { return len(r.agents()) == 0 })
	})
}

func TestAnItemStartedAfterTheBackupGetsOneAgent(t *testing.T) {
	withEachAgent(t, func(r *restoring) {
		r.poll()
		r.Start()
		awaitPoll(r.World)
		r.backUp()
		r.startIssue()
		r.restore()
		r.WaitFor(`SELECT 1 FROM events WHERE source = 'poll' AND data LIKE '%[tag first]%'`)
		r.say("new")
		expect(r.World, "the number of agents", len(r.agents()), 1)
		r.expectHeard(r.orNotAgain("first", "first again", "new")...)
	})
}

func TestAnAgentWhoseStartIsLostIsEndedAndKeepsItsWork(t *testing.T) {
	withEachAgent(t, func(r *restoring) {
		r.Config.Workspace.Mode, r.Config.Workspace.Dir = "worktree", ""
		r.AddRemote("octo/app")
		r.Start()
		r.backUp()
		r.startIssue()
		draft := filepath.Join(r.Item(r.issue.Ref()).Session.Dir, "draft.txt")
		r.Check(os.WriteFile(draft, []byte("unsaved"), 0o600))
		r.restore()
		r.WaitFor(`SELECT 1 FROM sessions WHERE status = 'stopped' AND phase = 'ended'`)
		expect(r.World, "the agents", r.agents(), nil)
		expectIn(r.World, "the status", r.Loop("status"), "#1", "start the item again")

		r.Loop("sessions", "start", "1")
		r.say("new")
		r.expectHeard("first", "new")
		expect(r.World, "the draft", r.Run("cat", draft), "unsaved")
		if r.confirms {
			expect(r.World, "the number of conversations", len(r.transcripts()), 1)
		}
	})
}

func TestABackupCopiedOverACrashedLedger(t *testing.T) {
	withEachAgent(t, func(r *restoring) {
		r.Start()
		r.startIssue()
		r.backUp()
		r.say("forgotten")
		r.Kill()
		r.copyBackup()
		r.GitHub.Advance(2 * time.Second)
		r.Start()
		r.say("new")
		expect(r.World, "events from after the backup", r.Query(`SELECT seq FROM events WHERE data LIKE '%forgotten%'`), nil)
		for _, suffix := range []string{"", "-wal", "-shm", "-wal.stale"} {
			info, err := os.Stat(store.Path(r.Config.StateDir) + suffix)
			r.Check(err)
			expect(r.World, "the mode of ledger.db"+suffix, info.Mode(), 0o600)
		}
	})
}

func TestAnOldCleanupKeepsLaterWork(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name                    string
		stoppedInBackup, killed bool
	}{
		{"the agent runs", false, false},
		{"the agent has gone", false, true},
		{"the backup has no agent either", true, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRestoring(t, "generic")
			r.Config.Workspace.Mode, r.Config.Workspace.Dir = "worktree", ""
			r.AddRemote("octo/app")
			r.poll()
			r.Start()
			r.startIssue()
			if !c.stoppedInBackup {
				r.backUp()
			}
			r.issue.Comment(user, "/loop stop")
			r.WaitFor(`SELECT 1 FROM events WHERE kind = 'session.ended'`)
			if c.stoppedInBackup {
				r.backUp()
			}
			r.issue.Comment(user, "/loop cleanup")
			r.WaitFor(`SELECT 1 FROM events WHERE kind = 'workspace.removed'`)
			r.Loop("sessions", "start", "1")
			r.say("second")
			dir := r.Item(r.issue.Ref()).Session.Dir
			draft := filepath.Join(dir, "draft.txt")
			r.Check(os.WriteFile(draft, []byte("unsaved"), 0o600))
			r.Run("git", "-C", dir, "commit", "--allow-empty", "-m", "unpushed")
			r.restore(func() {
				if c.killed {
					r.killTmux()
				}
			})
			r.WaitFor(`SELECT 1 FROM decisions WHERE kind = 'cleanup'`)
			r.WaitFor(`SELECT 1 FROM state WHERE kind = 'item' AND key = 'octo/app#1' AND NOT open`)
			expect(r.World, "the draft", r.Run("cat", draft), "unsaved")
			expectIn(r.World, "the last commit", r.Run("git", "-C", dir, "log", "-1"), "unpushed")

			r.Loop("sessions", "cleanup", "1")
			r.WaitFor(`SELECT 1 FROM events WHERE kind = 'workspace.removed'`)
		})
	}
}

func (r *restoring) awaitLostStartNotice() {
	r.T.Helper()
	r.Wait("a notice", func() bool { return strings.Contains(strings.Join(notices(r.issue), ""), "restored from a backup") })
}

func TestACommentThatWaitedOutlastsALostStart(t *testing.T) {
	r := newRestoring(t, "generic")
	r.poll()
	r.Start()
	awaitPoll(r.World)
	r.backUp()
	r.issue = r.Repo.OpenIssue(user, "Fix the login", "")
	r.Loop("sessions", "start", "1")
	r.say("first")
	r.Loop("sessions", "pause", "1")
	r.GitHub.Advance(2 * time.Second)
	r.issue.Comment(user, tagged("waiting"))
	r.restore()
	r.awaitLostStartNotice()
	r.Loop("sessions", "start", "1")
	r.say("new")
	r.expectHeard("first", "first again", "waiting", "new")
}

func TestACommentAfterALostLabelIsAnsweredAndKept(t *testing.T) {
	withEachAgent(t, func(r *restoring) {
		r.Start()
		r.backUp()
		r.startIssue()
		r.restore()
		r.WaitFor(`SELECT 1 FROM events WHERE kind = 'session.ended'`)
		r.issue.Comment(user, tagged("new"))
		r.awaitLostStartNotice()
		r.GitHub.Advance(2 * time.Second)
		r.issue.Comment(user, "/loop start")
		r.await("new")
		r.expectHeard("first", "new")
	})
}

func TestALinkThatARestoreLostCanBeMadeAgain(t *testing.T) {
	r := newRestoring(t, "generic")
	r.Start()
	r.startIssue()
	pull := r.Repo.OpenPull(user, fake.Pull{Title: "A fix"})
	r.backUp()
	r.Loop("pr", "link", "2", "--item", "1")
	r.restore()
	r.Loop("pr", "link", "2", "--item", "1")
	pull.Comment(user, tagged("new"))
	r.await("new")
}
