package scenarios

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"

	"loop/spec"
)

// $LOOP_TEST_NEWER_TMUX may name a real one, 3.6 or later, for a server before 3.6. Otherwise a script does what that was seen to do.
func TestTmuxIsUpgradedUnderItsServer(t *testing.T) {
	w := newWorld(t)
	w.Env = append(w.Env, "TERM=xterm")
	old := spec.ShellQuote(w.Config.Tmux.Binary)
	w.Config.Tmux.Binary = w.Install("tmux", `exec `+old+` "$@"`)
	w.Start()
	issue := w.Started("Fix it")
	version, pid, _ := strings.Cut(strings.TrimSpace(w.Tmux("display-message", "-p", "#{version} #{pid}")), " ")
	if report := w.Try("doctor").Stdout; strings.Contains(report, "agents' server") {
		t.Errorf("before the upgrade:\n%s", report)
	}

	script := `case "$*" in
*-V) echo tmux 9.9 ;;
*attach-session*) echo open terminal failed: not a terminal >&2; exit 1 ;;
*) exec ` + old + ` "$@" ;;
esac`
	if newer := os.Getenv("LOOP_TEST_NEWER_TMUX"); newer != "" {
		script = `exec ` + spec.ShellQuote(newer) + ` "$@"`
	}
	w.Install("tmux", script)
	advice := []string{"server was started by " + version, "to attach now", "`kill " + pid + "`"}
	expectIn(w, "doctor's report", w.Try("doctor").Stdout, append(advice, "warn  tmux")...)

	screen, terminal, err := pty.Open()
	w.Check(err)
	defer screen.Close()
	defer terminal.Close()
	var said bytes.Buffer
	attach := w.Command("sessions", "attach", "1")
	attach.Stdin, attach.Stdout, attach.Stderr = terminal, terminal, &said
	_ = attach.Run() // the status says it
	expect(w, "its exit status", attach.ProcessState.ExitCode(), 1)
	expectIn(w, "what attach says", said.String(), advice...)

	issue.Comment(user, tagged("after"))
	w.WaitPrompt(issue.Ref(), tagged("after"))
}
