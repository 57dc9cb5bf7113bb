package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
	"loop/spec/host"
)

// HookRequest records a dialog's request, as the signal "dialog" does, and then waits for its verdict.
const HookRequest = "request"

const (
	// requestTimeout is close to the longest that a JavaScript timer can wait. The agent then shows its own dialog.
	requestTimeout = 20 * 24 * time.Hour
	verdictPoll    = 100 * time.Millisecond
)

// verdict is what a request's verdict file holds.
type verdict struct {
	Verdict spec.Verdict `json:"verdict"`
	Reason  string       `json:"reason,omitempty"`
	Answers []string     `json:"answers,omitempty"`
	EndTurn bool         `json:"end_turn,omitempty"` // with a denial. Codex's hooks fail at it
}

// requestFiles names the two files of a request, beside its spool. Its hook locks one for as long as it
// waits, and writes in it once it has passed a verdict on. The other holds that verdict, and is made only once.
type requestFiles string

func filesOf(spool, request string) requestFiles {
	return requestFiles(filepath.Join(filepath.Dir(spool), "requests", filepath.Base(request)))
}

func (f requestFiles) lock() string    { return string(f) + ".lock" }
func (f requestFiles) verdict() string { return string(f) + ".verdict" }

func (f requestFiles) hookWaits() bool {
	lock, err := os.Open(f.lock())
	if err != nil {
		return false
	}
	defer lock.Close()
	return errors.Is(syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

func (f requestFiles) wasPassedOn() bool {
	info, err := os.Stat(f.lock())
	return err == nil && info.Size() > 0
}

func (f requestFiles) holdLock() (*os.File, error) {
	if err := os.Mkdir(filepath.Dir(f.lock()), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	lock, err := os.OpenFile(f.lock(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// give saves a verdict, whole, unless the request has one.
func (f requestFiles) give(v verdict) error {
	data, _ := json.Marshal(v) // strings always encode
	draft := string(f) + ".draft"
	defer os.Remove(draft)
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	if err := os.Link(draft, f.verdict()); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (f requestFiles) given() (v verdict, ok bool) {
	data, err := os.ReadFile(f.verdict())
	return v, err == nil && json.Unmarshal(data, &v) == nil
}

// awaitVerdict is HookRequest. It calls nudge after each change to the spool. Unless a verdict
// comes it prints nothing, which leaves the request to the agent's own dialog.
func awaitVerdict(ctx context.Context, spool string, stdin io.Reader, stdout io.Writer, nudge func()) error {
	parent, input := os.Getppid(), readInput(stdin)
	r := newRecord(host.SignalDialog, input)
	defer nudge()
	if r.Asking == nil {
		return r.appendTo(spool)
	}
	files := filesOf(spool, r.Asking.ID)
	lock, err := files.holdLock()
	if err != nil {
		return errors.Join(err, r.appendTo(spool))
	}
	defer lock.Close()
	if err := r.appendTo(spool); err != nil {
		return err
	}
	nudge()
	for ticks := time.Tick(verdictPoll); ctx.Err() == nil && os.Getppid() == parent; <-ticks {
		if v, ok := files.given(); ok {
			output := v.output(r.Asking, input.Get("tool_input"))
			if output == nil {
				return nil
			}
			if _, err := stdout.Write(output); err != nil {
				return err
			}
			_, err := lock.WriteString("passed on\n")
			return errors.Join(err, record{Signal: signalClosed, Closes: r.Asking.ID}.appendTo(spool))
		}
		if _, err := os.Stat(files.lock()); err != nil { // it went with its launch
			return nil
		}
	}
	return nil
}

// fits reports whether a request can have the verdict.
func (v verdict) fits(a *spec.Asking) bool {
	switch v.Verdict {
	case spec.VerdictAllow:
		return a.Kind != spec.RequestQuestion
	case spec.VerdictAnswer:
		return a.Kind == spec.RequestQuestion && len(v.Answers) == len(a.Questions)
	}
	return v.Verdict == spec.VerdictDeny || v.Verdict == spec.VerdictLeave
}

// output is the verdict as Claude Code and Codex read it, or nil if it decides nothing.
func (v verdict) output(a *spec.Asking, args gjson.Result) []byte {
	decision := struct {
		Behavior     string          `json:"behavior"`
		Message      string          `json:"message,omitempty"`
		Interrupt    bool            `json:"interrupt,omitempty"`
		UpdatedInput json.RawMessage `json:"updatedInput,omitempty"`
	}{Behavior: "allow"}
	switch {
	case v.Verdict == spec.VerdictLeave || !v.fits(a):
		return nil
	case v.Verdict == spec.VerdictDeny:
		decision.Behavior, decision.Message, decision.Interrupt = "deny", cmp.Or(v.Reason, "A person has denied this."), v.EndTurn
	case a.Kind == spec.RequestPlan: // without the input its dialog stays. It returns by itself to the mode that it had
		decision.UpdatedInput = json.RawMessage(cmp.Or(args.Raw, "{}"))
	case a.Kind == spec.RequestQuestion:
		answers := map[string]string{}
		for i, question := range a.Questions {
			answers[question.Text] = v.Answers[i]
		}
		byQuestion, _ := json.Marshal(answers) // strings always encode
		decision.UpdatedInput = json.RawMessage(`{"questions":` + args.Get("questions").Raw + `,"answers":` + string(byQuestion) + `}`)
	}
	data, err := json.Marshal(decision)
	if err != nil {
		return nil
	}
	return []byte(`{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":` + string(data) + `}}`)
}
