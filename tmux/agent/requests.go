package agent

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"loop/spec"
	"loop/spec/host"
)

// request is a permission, a question or a plan that waits for a verdict.
type request struct {
	spec.Asking
	files    requestFiles
	at       time.Time
	call     call
	subagent string

	dialogSeen bool
	boxSince   time.Time // since when the input box has stood where its dialog should
}

// pendingCall is a call that a transcript has, and that has neither begun nor been refused.
type pendingCall struct {
	call
	subagent string
}

func (s *Spool) open(r *record) {
	if s.profile.asksInTurn {
		s.closeIf(func(*request) bool { return true })
	}
	s.requests = append(s.requests, &request{Asking: *r.Asking, files: filesOf(s.hooks.path, r.Asking.ID), at: r.At, call: r.Call, subagent: r.Subagent})
}

// closeIf forgets requests, and sends their hooks away: an agent does not end the hook of a dialog that a person has answered.
func (s *Spool) closeIf(over func(*request) bool) {
	s.requests = slices.DeleteFunc(s.requests, func(r *request) bool {
		if !over(r) {
			return false
		}
		if r.files.hookWaits() {
			_ = r.files.give(verdict{Verdict: spec.VerdictLeave}) // at worst it ends with its launch
		}
		return true
	})
}

func (s *Spool) close(r *request) { s.closeIf(func(other *request) bool { return other == r }) }

// settle closes the request of a call that has begun or been refused. Another hook may
// have changed the call's input, so the last call of a tool also closes all of that tool's.
func (s *Spool) settle(id string) {
	settled, ok := s.calls[id]
	if !ok {
		return
	}
	delete(s.calls, id)
	s.closeIf(func(r *request) bool {
		if r.subagent != settled.subagent || r.call.Tool != settled.Tool {
			return false
		}
		for _, other := range s.calls {
			if other.subagent == r.subagent && other.Tool == r.call.Tool && (other.call == r.call || settled.call != r.call) {
				return false
			}
		}
		return true
	})
}

// Requests returns the open requests, oldest first, as of the last Read and Review.
func (s *Spool) Requests() (open []spec.Asking) {
	for _, r := range s.requests {
		open = append(open, r.Asking)
	}
	return open
}

// dialogPatience is how long a busy agent may take to draw a dialog.
const dialogPatience = 3 * time.Second

// Review brings the open requests up to date with a screen.
// keyAt is when a person last pressed a key in the pane. unsure says that another look will soon tell more.
func (s *Spool) Review(screen Screen, keyAt, now time.Time) (unsure bool, err error) {
	if len(s.requests) == 0 {
		return false, nil
	}
	dialog, box := s.profile.showsDialog(screen), s.profile.showsBox(screen)
	for _, r := range slices.Clone(s.requests) {
		r.TerminalOnly = r.TerminalOnly || !r.files.hookWaits()
		if r.TerminalOnly && r.files.wasPassedOn() { // since the last Read
			s.close(r)
			continue
		}
		if !r.TerminalOnly && (s.profile.hookHidesDialog || r.subagent != "") {
			if !keyAt.Before(r.at.Truncate(time.Second)) {
				err = errors.Join(err, r.files.give(verdict{Verdict: spec.VerdictLeave}))
			}
			continue
		}
		r.dialogSeen = r.dialogSeen || dialog
		if dialog || !box || !r.TerminalOnly && !r.dialogSeen {
			r.boxSince = time.Time{}
			continue
		}
		if r.boxSince.IsZero() {
			r.boxSince = now
		}
		if answered := r.TerminalOnly && r.dialogSeen; !answered && now.Sub(r.boxSince).Abs() < dialogPatience {
			unsure = true
			continue
		}
		s.close(r)
		err = errors.Join(err, record{Signal: signalClosed, Closes: r.ID}.appendTo(s.hooks.path))
	}
	return unsure, err
}

// Answer gives a verdict to a request's hook, and returns when the hook has passed it on.
func (s *Spool) Answer(ctx context.Context, answer host.Answer) error {
	return s.answer(ctx, answer.Request, verdict{Verdict: answer.Verdict, Reason: answer.Reason, Answers: append([]string(nil), answer.Answers...)})
}

// DenyAll denies each request whose hook waits, for an agent that is being interrupted.
func (s *Spool) DenyAll(ctx context.Context) error {
	denial := verdict{Verdict: spec.VerdictDeny, Reason: "A person has interrupted this turn. Stop, and wait for the next message.", EndTurn: !s.profile.hookHidesDialog}
	for _, r := range s.Requests() {
		if err := s.answer(ctx, r.ID, denial); err != nil && !errors.Is(err, host.ErrRequestClosed) {
			return err
		}
	}
	return nil
}

// hookPatience is how long a hook may take to notice its verdict on a busy machine.
const hookPatience = 5 * time.Second

func (s *Spool) answer(ctx context.Context, id string, v verdict) error {
	files := filesOf(s.hooks.path, id)
	if i := slices.IndexFunc(s.requests, func(r *request) bool { return r.ID == id }); i >= 0 {
		switch r := s.requests[i]; {
		case !v.fits(&r.Asking):
			return fmt.Errorf("a %s with %d questions cannot have the verdict %q with %d answers", r.Kind, len(r.Questions), v.Verdict, len(v.Answers))
		case files.hookWaits():
			if err := files.give(v); err != nil {
				return err
			}
		case v.Verdict == spec.VerdictLeave:
			return nil
		}
	}
	if given, _ := files.given(); !reflect.DeepEqual(given, v) {
		return host.ErrRequestClosed
	}
	for deadline := time.Now().Add(hookPatience); files.hookWaits(); time.Sleep(verdictPoll / 10) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return fmt.Errorf("%w: the request's hook has not yet taken its verdict", host.ErrNoAnswer)
		}
	}
	if v.Verdict != spec.VerdictLeave && !files.wasPassedOn() {
		return host.ErrRequestClosed
	}
	return nil
}
