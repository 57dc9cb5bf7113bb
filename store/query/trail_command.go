package query

import (
	"slices"

	"loop/spec"
)

// This file tells from the recorded decisions which command a comment gave, and what became of it.

// Command returns the comment's command, unless the comment was ignored as a
// whole, and the event in which the command was run, if it was.
func (t *Trail) Command() (name spec.Command, ran *spec.Event) {
	if e, _ := t.FindLast(t.runsEarlyCommand); e != nil {
		return t.Pending.Command, e
	}
	// Text beside a command that ran can still be ignored as not-started.
	if d := t.Refusal(); d != nil && (!spec.Is(d.Reason, spec.NotStarted) || d.Detail.Command != "") {
		return d.Detail.Command, nil
	}
	if name := t.writtenCommand(); name != "" {
		return name, &t.First.Event
	}
	return "", nil
}

// Refusal returns the decision that ignored the comment or its command, or nil.
func (t *Trail) Refusal() *spec.Decision {
	if slices.ContainsFunc(t.First.Decisions, keepsVerdict) { // a later event has decided it
		_, d := t.FindLast(func(d *spec.Decision) bool { return d.Kind == spec.DecideIgnore && d.Detail.Command != "" })
		return d
	}
	for _, d := range t.First.Decisions {
		// A comment that starts an item also has decisions on the comments that came early.
		otherComment := d.Detail.Pending != nil && d.Detail.Pending.ID != t.First.Event.Seq
		otherCommand := d.Detail.Command != "" && d.Detail.Command != t.writtenCommand()
		if d.Kind == spec.DecideIgnore && !otherComment && !otherCommand {
			return &d
		}
	}
	return nil
}

// writtenCommand returns the command that the reducer read in the comment, or "".
// It never parses the text, since today's rules may read that differently.
func (t *Trail) writtenCommand() spec.Command {
	decisions := t.First.Decisions
	for i, d := range slices.Backward(decisions) {
		switch {
		case d.Detail.About != t.Object:
		case d.Kind == spec.DecideTrack && spec.Is(d.Reason, spec.CommandRead):
			return d.Detail.Command
		case d.Kind == spec.DecideNotice && spec.Is(d.Reason, spec.NoticeRefused):
			return decisions[i-1].Detail.Command // the refusal that the notice tells of
		}
	}
	return commandByEffect(t.First)
}

// commandByEffect tells a comment's command from what it did, for version 1 of the rules, which named
// only a command that it refused. A start that resumed a paused item comes out as the resume that it was.
func commandByEffect(entry *spec.Entry) spec.Command {
	ranPending := false // then a command may be another comment's
	for i, d := range entry.Decisions {
		isFact := func(fact spec.Fact) bool { return d.Kind == spec.DecideTrack && spec.Is(d.Reason, fact) }
		ranPending = ranPending || isFact(spec.CaughtUp)
		ownTime := !d.Detail.ChangedAt.IsZero() && (!ranPending || d.Detail.ChangedAt.Time.Equal(entry.Event.Data.Time))
		if d.Reason == spec.Requested && (ownTime || d.Kind == spec.DecideCleanup) {
			return spec.Command(d.Kind) // start, stop, pause, resume and cleanup are named as their commands
		}
		// A new head also unmutes CI, just before it is noted.
		byNewHead := i+1 < len(entry.Decisions) && spec.Is(entry.Decisions[i+1].Reason, spec.PullSeen)
		sentAgain := d.Kind == spec.DecideDeliver && spec.Is(d.Reason, spec.RetryRequested)
		retried := sentAgain || isFact(spec.WaitOver) || isFact(spec.CIUnmuted) && !byNewHead
		if retried && !ranPending {
			return spec.CommandRetry
		}
	}
	return ""
}
