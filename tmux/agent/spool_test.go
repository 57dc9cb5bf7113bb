package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"loop/spec/host"
)

// run is a launch whose hooks and transcript the test writes.
type run struct {
	*machine
	*Spool
	path, transcript string
}

func newRun(t *testing.T, name string) *run {
	m := newMachine(t)
	path := strings.TrimPrefix(m.command(name).Env[0], SpoolEnv+"=")
	return &run{m, profile(t, name).Spool(m.StateDir, item, m.ID), path, filepath.Join(m.home, "transcript")}
}

func (r *run) hook(signal, fields string) {
	stateDir, err := Record(r.path, signal, strings.NewReader(fmt.Sprintf(`{%s"transcript_path":%q}`, fields, r.transcript)))
	if r.check(err); stateDir != r.StateDir {
		r.t.Fatalf("the state directory is not %s", stateDir)
	}
}

func (r *run) add(path, text string) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	r.check(err)
	defer f.Close()
	fmt.Fprint(f, text)
}

func (r *run) consumed(want ...string) (news host.News) {
	r.t.Helper()
	err := r.Read(&news)
	if r.check(err); !slices.Equal(news.Consumed, want) {
		r.t.Errorf("consumed %q, want %q", news.Consumed, want)
	}
	return news
}

func TestClaudeCodeConsumesInItsTranscriptAndNotInItsQueue(t *testing.T) {
	r := newRun(t, "claude")
	r.hook(host.SignalStarted, `"session_id":"abc",`)
	r.hook(host.SignalPrompt, `"prompt":"one",`)
	r.add(r.transcript, `{"type":"queue-operation","operation":"enqueue","content":"one"}`+"\n")
	r.hook(host.SignalStopped, "") // of the turn before
	if news := r.consumed(); len(news.Signals) != 3 || news.Conversation != "abc" || news.Transcript != r.transcript {
		t.Errorf("%+v", news)
	}
	r.add(r.transcript, `{"type":"user","message":{"content":"one"}`)
	r.consumed()
	r.add(r.transcript, `}
{"type":"user","message":{"content":[{"type":"tool_result","content":"a file that quotes a prompt"}]}}
{"type":"assistant","message":{"content":[{"type":"text","text":"the model quotes one"}]}}
{"type":"attachment","attachment":{"type":"queued_command","prompt":"two"}}
`)
	r.consumed("one", "two")
	r.consumed()
}

func TestAPromptHookAloneConfirmsOnlyOnceItsTurnEnds(t *testing.T) {
	r := newRun(t, "codex")
	r.hook(host.SignalPrompt, `"prompt":"blocked by the user's own hook",`)
	r.hook(host.SignalPrompt, `"prompt":"one",`)
	if r.consumed(); !r.Turn().Working {
		t.Error("it is not working")
	}
	r.hook(host.SignalStopped, "")
	if r.consumed("one"); r.Turn().Working {
		t.Error("it is still working")
	}
}

func TestAnAgentHasStartedWhenItSaysSoOrNeverWill(t *testing.T) {
	r := newRun(t, "gemini")
	started := func() bool {
		r.consumed()
		return r.Turn().Started
	}
	atOnce := started()
	r.check(os.Chtimes(r.path, time.Time{}, time.Now().Add(-2*startPatience)))
	later := started()
	r.hook(host.SignalStarted, "")
	if atOnce || !later || !started() {
		t.Errorf("at once %t, with no hook later %t, after a hook %t", atOnce, later, started())
	}
}

func TestTheConversationIsTheAgentsOwn(t *testing.T) {
	r := newRun(t, "gemini")
	r.hook(host.SignalStarted, `"session_id":"own","source":"startup",`)
	r.hook(host.SignalPrompt, `"session_id":"of one prompt",`)
	r.transcript += "2"
	r.hook(host.SignalStarted, `"session_id":"nested","source":"startup",`)
	r.hook(host.SignalStopped, "")
	if news := r.consumed(); news.Conversation != "own" || !r.Turn().Working {
		t.Errorf("%+v", news)
	}
	r.transcript += "3"
	r.hook(host.SignalStarted, `"session_id":"next","source":"resume",`)
	r.transcript += "4"
	r.hook(host.SignalPrompt, "")
	if news := r.consumed(); news.Conversation != "next" || news.Transcript != r.transcript {
		t.Errorf("%+v", news)
	}
}

func TestASpoolIsPrivateSurvivesATornLineAndGoesWithItsLaunch(t *testing.T) {
	r := newRun(t, "claude")
	if info, err := os.Stat(r.path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%v, %v", info, err)
	}
	r.add(r.path, `{"signal":"pro`)
	r.hook(host.SignalDialog, "")
	first := r.consumed().Signals
	r.Spool = r.profile.Spool(r.StateDir, item, r.ID) // after a restart
	if again := r.consumed().Signals; len(first) != 1 || first[0].Name != host.SignalDialog || !slices.Equal(first, again) {
		t.Errorf("%v, then %v", first, again)
	}
	r.check(Forget(r.StateDir, item, r.ID))
	if _, err := Record(r.path, host.SignalStopped, strings.NewReader("")); err == nil {
		t.Error("a late hook made the spool again")
	}
}
