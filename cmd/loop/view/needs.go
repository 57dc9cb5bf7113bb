package view

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"loop/spec"
	"loop/store"
)

// Need is something that will not move without a person.
type Need struct {
	Item spec.Ref `json:"item,omitempty"`
	Kind string   `json:"kind"`
	What string   `json:"what"`
	Next string   `json:"next"`
}

func (s *Status) need(item spec.Ref, kind, what, next string) {
	s.Attention = append(s.Attention, Need{item, kind, what, strings.ReplaceAll(next, "ITEM", string(item))})
}

func (s *Status) findNeeds(ctx context.Context, ledger *store.Reader, work *store.OpenWork) error {
	refs := slices.SortedFunc(maps.Keys(work.Items), refOrder)
	for _, ref := range refs {
		if it := work.Items[ref]; it.Active() {
			s.agentNeeds(it)
			if err := s.deliveryNeeds(ctx, ledger, it); err != nil {
				return err
			}
		}
	}
	if err := s.noticeNeeds(ctx, ledger, work, refs); err != nil {
		return err
	}
	kept, err := ledger.KeptWorkspaces(ctx)
	for _, it := range kept {
		s.need(it.Ref, "workspace-kept", spec.PrintableLine(it.Leftover), "Save what matters in "+cmp.Or(it.Session.Dir, "it")+", then run `loop sessions cleanup ITEM`.")
	}
	return err
}

func (s *Status) agentNeeds(it *spec.Item) {
	session := &it.Session
	lasted := " for " + age(time.Since(session.Changed))
	switch {
	case session.Phase == spec.PhaseBlocked:
		s.need(it.Ref, "blocked", "the agent has waited at a dialog"+lasted, "Answer it with "+attach+".")
	case session.Phase == spec.PhaseUnreachable:
		s.need(it.Ref, "blocked", "tmux has not answered"+lasted, "Check it with `loop doctor`.")
	case session.NoticePosted && session.Phase == spec.PhaseTyping:
		s.need(it.Ref, "blocked", "unsent text has been in the agent's input box"+lasted, "Send or clear it with "+attach+".")
	case session.NoticePosted && session.Phase == spec.PhaseLaunching:
		s.need(it.Ref, "blocked", "the agent's launch has been under way"+lasted, "If no large clone explains it, check with `loop doctor`.")
	case session.NoticePosted && session.Phase == spec.PhaseStarting:
		s.need(it.Ref, "blocked", "the agent has been starting"+lasted+", perhaps at a sign-in screen", "Look with "+attach+".")
	}
	if it.Question != "" {
		s.need(it.Ref, "question", "the agent is waiting for an answer", "Reply to "+it.Question)
	}
	if slices.ContainsFunc(it.Queue, func(d spec.Delivery) bool { return d.NoticePosted }) {
		s.need(it.Ref, "unconfirmed", "the agent has not taken what was pasted", "Look with "+attach+".")
	}
}

func (s *Status) deliveryNeeds(ctx context.Context, ledger *store.Reader, it *spec.Item) error {
	if n := len(it.GaveUp); n > 0 {
		row, err := ledger.Delivery(ctx, it.GaveUp[n-1].ID)
		if err != nil {
			return err
		} else if row == nil {
			return store.ErrBadCache
		}
		cause := cmp.Or(snippet(row.Error), wordingOf(spec.DecideGaveUp, row.Reason).words)
		s.need(it.Ref, "gave-up", spec.Count(n, "event")+" not delivered: "+cause, "Fix the cause, then run `loop retry ITEM`.")
	}
	for _, ref := range append([]spec.Ref{it.Ref}, it.Pulls...) {
		pull, err := ledger.Item(ctx, ref)
		if err != nil {
			return err
		}
		if pull.Pull.Muted && pull.Closed.IsZero() {
			what := fmt.Sprintf("CI failed on %s in a row of %s, so the agent is no longer told", spec.Count(pull.Pull.Streak, "commit"), short(it.Ref, ref))
			s.need(it.Ref, "ci-muted", what, "Give it a hint in a comment, then run `loop retry ITEM`.")
		}
	}
	return nil
}

func (s *Status) noticeNeeds(ctx context.Context, ledger *store.Reader, work *store.OpenWork, refs []spec.Ref) error {
	const next = "See `loop ledger show ITEM`, and check the token with `loop doctor`."
	failing := map[spec.Ref]string{}
	abandoned, err := ledger.AbandonedNotices(ctx, refs)
	for _, entry := range abandoned {
		if it := work.Items[entry.Event.Item]; it != nil && entry.Event.Seq > it.Start {
			failing[it.Ref] = "GitHub refused a notice: " + snippet(failure(&entry.Event))
		}
	}
	for _, post := range work.Posts {
		if post.Notice != "" && post.Failures > 0 {
			failing[post.Item] = "a notice could not be posted yet, and is being retried"
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(failing), refOrder) {
		s.need(ref, "notice-failed", failing[ref], next)
	}
	return err
}

// AddStale adds the sessions whose environment has drifted, or why that is not known.
func (s *Status) AddStale(stale []spec.Drift, err error) {
	if err != nil {
		s.need("", "unchecked", "whether any session is stale is unknown: "+spec.PrintableLine(err.Error()), "Check with `loop doctor`.")
	}
	for _, drift := range stale {
		s.need(drift.Item, "stale", "its environment is out of date: "+joined(drift.Names), "Run `loop sessions restart --stale`.")
	}
}
