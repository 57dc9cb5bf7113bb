package tmux_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"loop/tmux"
)

func TestDeliveryIsOneCallOfTheseCommands(t *testing.T) {
	r := newRig(t)
	l := r.launchOf("octo/app#1")
	l.Nonce = "NONCE"
	pane := r.startAs(l)
	calls := r.spy()
	p := pasteOf(pane, 7, "a stranger's words")
	p.Guard = "#{==:GUARD,GUARD}"
	r.expect(7, 7)(r.Paste(t.Context(), p))

	const unclaimed = `#{&&:#{==:#{@loop-launch},NONCE},#{e|<:#{@loop-claimed},7}}`
	const takesInput = `#{&&:#{==:#{pane_dead},0},#{==:#{pane_input_off},0}}`
	want := []string{
		"CALL", "-u", "-f", "/dev/null", "-S", "SOCKET",
		"load-buffer", "-b", "loop-NONCE-7-text", "FILE", ";",
		"if-shell", "-F", "-t", "%0", `#{&&:#{&&:` + unclaimed + `,` + takesInput + `},#{==:GUARD,GUARD}}`,
		`set-option -p -t %0 @loop-claimed 7 ; ` +
			`copy-mode -q -t %0 ; ` +
			`paste-buffer -p -d -b loop-NONCE-7-text -t %0 ; ` +
			`set-option -p -t %0 @loop-pasted 7 ; ` +
			`set-option -p -t %0 @loop-text 7-4e1e671bc47ca9c0 ; ` +
			`set-buffer -b loop-NONCE-7-cr "\015" ; paste-buffer -d -b loop-NONCE-7-cr -t %0 ; set-option -p -t %0 @loop-sent 7 ; display-message -p sent`,
		`if-shell -F -t %0 "` + unclaimed + `" "set-option -p -t %0 @loop-claimed 7"`, ";",
		"display-message", "-p", "-t", "%0", "STATE",
	}
	got := calls()
	for name, pattern := range map[string]string{"SOCKET": `.*tmux\.sock`, "FILE": `tmux-tmp/\d+`, "STATE": `#\{@loop-folder\}#\{pane_id\}\|.*`} {
		got = regexp.MustCompile(pattern).ReplaceAllString(got, name)
	}
	if diff := cmp.Diff(want, strings.Split(strings.TrimSpace(got), "\n")); diff != "" {
		t.Error(diff)
	}
}

func TestDeliveryIsOnePasteAndOneSubmit(t *testing.T) {
	text := "line one;\n#{pane_id} #(false) $HOME ~ \"'\\\n" + strings.Repeat("漢字 ", 20000) + ";"
	for name, disturb := range map[string]func(*rig, tmux.Pane){
		"alone": func(*rig, tmux.Pane) {},
		"read-only client": func(r *rig, pane tmux.Pane) {
			client, err := r.Attach(r.t.Context(), pane.Target, true)
			check(r.t, err)
			_, err = r.Sit(client).Write([]byte("keys that must not arrive"))
			check(r.t, err)
			r.await(pane, "the pane to be attached", func(v tmux.View) bool { return v.Attached })
		},
		"copy mode":  func(r *rig, pane tmux.Pane) { r.Do("copy-mode", "-t", pane.ID) },
		"tree mode":  func(r *rig, pane tmux.Pane) { r.Do("choose-tree", "-t", pane.ID) },
		"split":      func(r *rig, pane tmux.Pane) { r.Do("split-window", "-t", pane.ID, "cat", "-") },
		"new window": func(r *rig, pane tmux.Pane) { r.Do("new-window", "cat", "-") },
		"renamed":    func(r *rig, pane tmux.Pane) { r.Do("rename-session", "-t", pane.ID, "a|b c") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			pane := r.start("octo/a.js#1")
			disturb(r, pane)
			r.expect(1, 1)(r.Paste(t.Context(), pasteOf(pane, 1, text)))
			r.expectInput(pane, bracketed(text)+"\r")
		})
	}
}

// A killed daemon's client may still be running when its successor repeats the call.
func TestRepeatedCallsPasteOnce(t *testing.T) {
	r := newRig(t)
	pane := r.start("octo/app#1")
	var want string
	for receipt := int64(1); receipt <= 12; receipt++ {
		p := pasteOf(pane, receipt, fmt.Sprint("prompt ", receipt))
		var calls sync.WaitGroup
		for range 3 {
			calls.Go(func() { _, _ = r.Paste(t.Context(), p) }) // one may clear away another's buffer
		}
		calls.Wait()
		r.expect(receipt, receipt)(r.Submit(t.Context(), p))
		want += bracketed(p.Text) + "\r"
	}
	r.expect(20, 20)(r.Paste(t.Context(), pasteOf(pane, 20, "last")))
	r.expect(20, 20)(r.Paste(t.Context(), pasteOf(pane, 20, "last")))
	r.expect(20, 20)(r.Paste(t.Context(), pasteOf(pane, 19, "late")))
	r.expectInput(pane, want+bracketed("last")+"\r")
}

func TestRefusedReceiptIsSpent(t *testing.T) {
	r := newRig(t)
	pane := r.start("octo/app#1")
	p := pasteOf(pane, 1, "refused")
	p.Guard = "0"
	r.expect(0, 0)(r.Paste(t.Context(), p))
	r.expect(0, 0)(r.Paste(t.Context(), pasteOf(pane, 1, "a slow client's copy")))
	r.expect(2, 2)(r.Paste(t.Context(), pasteOf(pane, 2, "again")))
	r.expectInput(pane, bracketed("again")+"\r")
}

func TestHalfMadePasteGetsOneGuardedCR(t *testing.T) {
	r := newRig(t)
	pane := r.start("octo/app#1")
	p := pasteOf(pane, 1, "half")
	r.expect(0, 0)(r.Submit(t.Context(), p)) // never before its text

	half, unsafe := p, p
	half.TextOnly, unsafe.Guard = true, "0"
	r.expect(1, 0)(r.Paste(t.Context(), half))
	r.expect(1, 0)(r.Paste(t.Context(), p))
	r.expect(1, 0)(r.Submit(t.Context(), unsafe))
	r.expect(1, 1)(r.Submit(t.Context(), p))
	r.expect(1, 1)(r.Submit(t.Context(), p))
	r.expectInput(pane, bracketed("half")+"\r")
}

func TestPaneThatTakesNoInputGetsNoReceipt(t *testing.T) {
	r := newRig(t)
	pane := r.start("octo/app#1")
	r.Do("select-pane", "-d", "-t", pane.ID)
	r.expect(0, 0)(r.Paste(t.Context(), pasteOf(pane, 1, "dropped")))
	r.Do("select-pane", "-e", "-t", pane.ID)
	r.expectInput(pane, "")

	half := pasteOf(pane, 2, "half")
	half.TextOnly = true
	r.expect(2, 0)(r.Paste(t.Context(), half))
	r.kill(pane)
	// Either would crash an older server.
	r.expect(2, 0)(r.Submit(t.Context(), half))
	r.expect(2, 0)(r.Paste(t.Context(), pasteOf(pane, 3, "too late")))
}

func TestPasteReachesOnlyItsOwnLaunch(t *testing.T) {
	r := newRig(t)
	missing := func(target tmux.Target) {
		t.Helper()
		_, lookErr := r.Look(t.Context(), target)
		_, pasteErr := r.Paste(t.Context(), pasteOf(tmux.Pane{Target: target}, 5, "astray"))
		if !errors.Is(lookErr, tmux.ErrMissing) || !errors.Is(pasteErr, tmux.ErrMissing) {
			t.Errorf("%v: Look says %v and Paste says %v, want that it is missing", target, lookErr, pasteErr)
		}
		check(t, r.End(t.Context(), target))
		r.expectClean()
	}
	missing(tmux.Target{ID: "%0", Nonce: "NoServer"})

	one, twelve := r.start("octo/app#1"), r.start("octo/app#12")
	r.Do("kill-pane", "-t", one.ID)
	missing(one.Target)
	missing(tmux.Target{ID: twelve.ID, Nonce: one.Nonce}) // as when a new server uses the id again
	r.expect(1, 1)(r.Paste(t.Context(), pasteOf(twelve, 1, "its own")))
	r.expectInput(twelve, bracketed("its own")+"\r")
}

func TestControlCharactersAreNotPasted(t *testing.T) {
	r := newRig(t)
	pane := r.start("octo/app#1")
	for _, text := range []string{"a\x1b[201~b", "a\x03", "a\rb", "a\u009b201~"} {
		if _, err := r.Paste(t.Context(), pasteOf(pane, 1, text)); err == nil || !strings.Contains(err.Error(), "control character") {
			t.Errorf("%q: got %v", text, err)
		}
	}
	r.expectInput(pane, "")
}

func TestHungServerIsUnknownNotMissing(t *testing.T) {
	r := newRig(t)
	pane := r.start("octo/app#1")
	thaw := r.Hang()
	r.Timeout = 50 * time.Millisecond
	_, listErr := r.Panes(t.Context())
	_, pasteErr := r.Paste(t.Context(), pasteOf(pane, 1, "once"))
	if !errors.Is(listErr, tmux.ErrNoAnswer) || !errors.Is(pasteErr, tmux.ErrNoAnswer) {
		t.Fatalf("Panes says %v and Paste says %v, want no answer", listErr, pasteErr)
	}
	thaw()
	r.Timeout = 0
	r.expect(1, 1)(r.Paste(t.Context(), pasteOf(pane, 1, "once")))
	r.expectInput(pane, bracketed("once")+"\r")
}

func TestSweepRemovesOnlyWhatLoopLeft(t *testing.T) {
	r := newRig(t)
	check(t, r.Sweep(t.Context())) // with no server
	r.start("octo/app#1")
	r.Do("set-buffer", "-b", "loop-NONCE-1-text", "prompt", ";", "set-buffer", "-b", "copied", "a person's")
	check(t, os.WriteFile(filepath.Join(r.StateDir, tmux.ScratchDir, "123"), []byte("prompt"), 0o600))
	check(t, r.Sweep(t.Context()))
	if diff := cmp.Diff([]string{"copied"}, r.Leftovers()); diff != "" {
		t.Error(diff)
	}
}
