package host_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loop/dispatch"
	"loop/spec"
	"loop/spec/host"
	"loop/tmux/agent"
	localhost "loop/tmux/host"
	"loop/tmux/tmuxtest"
)

// puppet is a pane that only records its input. The test draws its screen, fires
// its hooks and writes its transcript, so that each happens at a chosen moment.
type puppet struct {
	*rig
	dir string
	box string // a format for the text in the input box
	now time.Time
}

var boxes = map[string]string{"claude": "\r\n────\x1b[H❯\u00a0%s", "gemini": "\r\n────\x1b[H > %s"}

func newPuppet(t *testing.T, profile string) *puppet {
	p := &puppet{dir: t.TempDir(), box: boxes[profile], now: time.Now()}
	p.rig = newRig(t, func(r *rig) {
		const script = `cd "$0"; stty raw -echo; printf '\033[?2004h'; echo "$@" >args; printf %s "$THE_LOOP_HOOK_SPOOL" >spool; exec cat >input`
		r.cfg.Agent.Profile, r.cfg.Agent.Command = profile, []string{"sh", "-c", script, p.dir}
		r.cfg.Agent.MaxSessions, r.cfg.Agent.ParkAfter.Duration = 1, time.Millisecond
		r.tweak = func(o *localhost.Options) { o.Now = func() time.Time { return p.now } }
	})
	p.control(spec.ControlStart, item)
	p.launch()
	return p
}

func (p *puppet) launch() {
	p.t.Helper()
	p.check(os.RemoveAll(filepath.Join(p.dir, "spool")))
	p.stepUntil("the launch", inPhase(spec.PhaseStarting))
	tmuxtest.Wait(p.t, "the puppet", func() bool { return p.read("spool") != "" })
	p.draw("")
	p.hook(host.SignalStarted)
	p.stepUntil("its input box", inPhase(spec.PhaseIdle))
}

func (p *puppet) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(p.dir, name)) // empty until the puppet writes it
	return string(data)
}

func (p *puppet) draw(text string) {
	p.t.Helper()
	tty := p.tmux.Do("display-message", "-p", "-t", p.pane().ID, "#{pane_tty}")
	title := fmt.Sprint("drawn ", p.comments.Add(1))
	p.tmux.Do("run-shell", fmt.Sprintf("printf %%s '\x1b[H\x1b[J"+p.box+"\x1b]2;%s\a' >%s", text, title, tty))
	tmuxtest.Wait(p.t, "the screen", func() bool { return p.pane().Title == title })
}

func (p *puppet) hook(signal string) {
	input := fmt.Sprintf(`{"session_id":"talk","transcript_path":%q}`, filepath.Join(p.dir, "transcript"))
	_, err := agent.Record(p.read("spool"), signal, strings.NewReader(input))
	p.check(err)
}

// consume writes the last prompt to Claude Code's transcript.
func (p *puppet) consume() {
	text, err := json.Marshal(p.last(spec.DeliveryPrepared).Prompt)
	p.check(err)
	f, err := os.OpenFile(filepath.Join(p.dir, "transcript"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	p.check(err)
	defer f.Close()
	_, err = fmt.Fprintf(f, `{"type":"user","message":{"content":%s}}`+"\n", text)
	p.check(err)
}

func unconfirmed(it *spec.Item) bool { return len(dispatch.Unconfirmed(it)) > 0 }

func TestSignalsAreRecordedOnceAndOnlyConsumptionConfirms(t *testing.T) {
	p := newPuppet(t, "claude")
	p.stepUntil("the paste", unconfirmed)
	p.consume()
	p.expectReports("started signalled:started+changed:idle prepared pasted")

	p.hook(host.SignalPrompt)
	p.stepOnFullDisk()
	p.step()
	p.expectReports("confirmed+signalled:prompt")
	p.hook(host.SignalStopped)
	p.restart()
	p.step()
	p.step()
	p.expectReports("signalled:stopped")
	if s := p.item(item).Session; s.Conversation != "talk" || s.Transcript == "" || !s.Resumable {
		t.Errorf("the session is %+v", s)
	}

	p.comment(item, "only queued")
	p.stepUntil("the paste", unconfirmed)
	p.hook(host.SignalPrompt)
	p.step()
	p.expectReports("prepared pasted signalled:prompt")
}

func TestWhatADeadAgentConsumedIsNotRepeated(t *testing.T) {
	p := newPuppet(t, "claude")
	p.stepUntil("the paste to be decided", due(dispatch.Paste))
	p.stepOnFullDisk()
	p.consume()
	p.ledger.take()
	p.tmux.Do("kill-pane", "-t", p.pane().ID)
	p.restart()
	p.step()
	p.expectReports("pasted+confirmed+died")
}

func TestOwnTextIsNotADraft(t *testing.T) {
	p := newPuppet(t, "claude")
	p.stepUntil("the paste", unconfirmed)
	p.ledger.take()
	p.draw("[Pasted text 1]")
	p.comment(item, "hello")
	p.step()
	p.expectReports("")

	p.now = p.now.Add(time.Minute)
	p.step()
	p.step()
	p.expectReports("changed:typing")
	p.draw("")
	p.stepUntil("the paste", due(dispatch.Paste))
	p.draw("a draft")
	p.step()
	p.step()
	p.expectReports("changed:idle prepared changed:typing refused:typing")
}

func TestCRWaitsForTheGap(t *testing.T) {
	p := newPuppet(t, "gemini")
	p.stepUntil("the paste to be decided", due(dispatch.Paste))
	p.ledger.take()
	p.step()
	p.draw("[Pasted Text: 9 lines]")
	p.step()
	if pane := p.pane(); pane.Pasted != 1 || pane.Sent != 0 {
		t.Fatalf("within the gap the pane is %+v", pane)
	}
	p.now = p.now.Add(time.Second)
	p.step()
	tmuxtest.Wait(t, "the CR", func() bool { return strings.HasSuffix(p.read("input"), "\x1b[201~\r") })
	p.draw("")
	p.step()
	p.expectReports("pasted")
}

func TestAScreenThatIsRedrawnAfterAPasteIsNoDialog(t *testing.T) {
	p := newPuppet(t, "gemini")
	p.stepUntil("the paste to be decided", due(dispatch.Paste))
	p.ledger.take()
	p.step()
	p.draw("\x1b[2J")
	p.step()
	p.expectReports("")
	p.now = p.now.Add(time.Minute)
	p.step()
	p.expectReports("changed:blocked")
}

// expectCRs lets time pass, and checks how many CRs have followed the paste.
func (p *puppet) expectCRs(n int) {
	p.t.Helper()
	for range 6 {
		p.now = p.now.Add(time.Second)
		p.step()
	}
	mark := fmt.Sprint("mark", p.comments.Add(1))
	p.tmux.Do("send-keys", "-t", p.pane().ID, mark)
	tmuxtest.Wait(p.t, "the input", func() bool { return strings.HasSuffix(p.read("input"), mark) })
	if _, after, _ := strings.Cut(p.read("input"), "\x1b[201~"); strings.Count(after, "\r") != n {
		p.t.Fatalf("after the paste came %q, want %d CRs", after, n)
	}
}

func TestCRGoesOnlyWhileTheBoxShowsThePasteAlone(t *testing.T) {
	p := newPuppet(t, "gemini")
	p.stepUntil("the paste to be decided", due(dispatch.Paste))
	p.step()
	p.draw("\x1b[J\r│ ● 1. Allow once\r\n")
	p.expectCRs(0)
	p.draw("[Pasted Text: 9 lines] and my words")
	p.expectCRs(0)
	if phase := p.item(item).Session.Phase; phase != spec.PhaseTyping {
		t.Errorf("the agent is %s, so nobody would be told", phase)
	}
	p.draw("[Pasted Text: 9 lines]")
	p.expectCRs(1)

	p.draw("[Pasted Text: 9 lines]\r\n\x1b[K   ") // it took the CR for a new line
	p.expectCRs(2)
	p.restart()
	p.expectCRs(2)
}

func TestAPasteThatADialogDroppedIsMadeAgain(t *testing.T) {
	p := newPuppet(t, "gemini")
	p.stepUntil("the paste to be decided", due(dispatch.Paste))
	p.step()
	p.draw("\r│ ● 1. Allow once\r\n")
	p.expectCRs(0)
	p.ledger.take()
	p.draw("")
	p.step()
	p.step()
	p.now = p.now.Add(time.Minute)
	p.step()
	p.step()
	p.expectReports("changed:idle refused:idle prepared")
}

func TestNoCRFollowsAPasteThatAPersonCleared(t *testing.T) {
	p := newPuppet(t, "claude")
	p.stepUntil("the paste to be decided", due(dispatch.Paste))
	p.ledger.take()
	p.pasteText()
	p.restart()
	p.step()
	p.step()
	p.expectReports("")
	p.now = p.now.Add(time.Minute)
	p.step()
	p.expectReports("pasted")
	if pane := p.pane(); pane.Sent != 0 {
		t.Errorf("the pane is %+v", pane)
	}
}

func TestParkingSparesADraftAndResumesTheConversation(t *testing.T) {
	const other spec.Ref = "octo/a.js#2"
	parking := func(it *spec.Item) bool { return it.Session.End == spec.Parking }
	p := newPuppet(t, "claude")
	p.stepUntil("the paste", unconfirmed)
	p.consume()
	p.stepUntil("the confirmation", drained)
	p.now = p.now.Add(time.Minute)
	p.ledger.take()

	p.control(spec.ControlStart, other)
	p.await(item, "the decision to park", parking)
	p.draw("a draft")
	p.step()
	p.expectReports("changed:typing")

	p.draw("")
	p.stepUntil("the parking", inPhase(spec.PhaseParked))
	p.control(spec.ControlStop, other)
	p.check(p.workers.Step(t.Context(), other))
	p.comment(item, "wake up")
	p.launch()
	if args := p.read("args"); !strings.Contains(args, "--resume talk") || !p.item(item).Session.Resumed {
		t.Errorf("the arguments are %s", args)
	}
}
