package dispatch

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"loop/dispatch/markdown"
	"loop/spec"
)

// onCommentEvent decides what an authorized person or a reviewer did to a comment or review.
func (r *reducer) onCommentEvent(repo *spec.Repo, it *spec.Item, c *spec.Comment, about spec.Object) {
	switch kind := r.e.Kind; {
	case kind.IsNew() && r.predatesWatch(repo):
		r.ignore(it.Ref, spec.BeforeWatch)
	case kind.IsNew() && r.policy().Authorized(r.e.Actor):
		r.onNewComment(it, c, about)
	case kind.IsNew():
		r.onAdvice(it, c, about)
	case kind.Action() == "edited":
		r.ignore(it.Ref, spec.Edited)
	case kind.Action() == "deleted":
		r.onCommentDeleted(it, about)
	default:
		r.ignore(it.Ref, spec.Irrelevant)
	}
}

// predatesWatch reports whether the poller found the event from before loop watched its repository.
func (r *reducer) predatesWatch(repo *spec.Repo) bool {
	watchedSince := cmp.Or(repo.Since, repo.Added).Truncate(time.Second)
	return r.e.Source == spec.SourcePoll && r.eventTime().Before(watchedSince)
}

func (r *reducer) onNewComment(it *spec.Item, c *spec.Comment, about spec.Object) {
	reading := markdown.Read(c.Body)
	if about.Kind == spec.ObjectReview && isEmptyReview(c, reading) {
		r.ignore(it.Ref, spec.EmptyReview)
		return
	}
	message := spec.PendingEvent{ID: r.e.Seq, About: about, Time: r.eventTime(), HasText: reading.HasText || hasVerdict(c, about.Kind)}
	if !r.underRules1() {
		message.Aside, message.Assent = r.isAside(it, reading), reading.Assent
	}
	switch {
	case len(reading.Calls) == 1:
		message.Command = reading.Calls[0].Command
		if isVerdict(message.Command) {
			message.By, message.Target = r.e.Actor, reading.Calls[0].Target
		}
		if call := reading.Calls[0]; call.Command == spec.CommandStart {
			message.Workflow = r.workflowIn(call.Word, call.WordIsAll)
			message.HasText = message.HasText && (message.Workflow == "" || reading.HasOtherLines || !call.WordIsAll)
		}
	case len(reading.Calls) > 1:
		r.ignore(it.Ref, spec.Ambiguous)
		r.notice(it, spec.NoticeRefused, spec.Detail{About: about, Cause: spec.Ambiguous.Cause()})
	case reading.Mistyped:
		r.emit(spec.Ignore(it.Ref, spec.Mistyped, spec.Detail{About: about}))
		r.notice(it, spec.NoticeRefused, spec.Detail{About: about, Cause: spec.Mistyped.Cause(), Command: reading.Guess})
	default:
		message.HasText = true // even a blank comment wakes the agent
	}
	r.runAndDeliver(it, message)
	if message.Command != "" {
		r.emitSinceRules2(spec.Track(it.Ref, spec.CommandRead, spec.Detail{About: about, Command: message.Command}))
	}
}

// isAside reports a comment that is no answer to the agent's question.
func (r *reducer) isAside(it *spec.Item, reading markdown.Reading) bool {
	speaksToLoop := len(reading.Calls) == 1 && reading.HasText && !reading.HasOtherLines &&
		slices.Contains([]spec.Command{spec.CommandHelp, spec.CommandStatus, spec.CommandPause}, reading.Calls[0].Command)
	isWordless := !reading.HasText && len(reading.Calls) == 0 && slices.ContainsFunc(openRequests(it), isQuestion) // such as a review that only approves
	return speaksToLoop || isWordless || r.isAnotherPerson(reading.Addressee)
}

// isAnotherPerson reports whether a mention is of somebody other than loop or its agent. loop may post under a maintainer's name.
func (r *reducer) isAnotherPerson(login string) bool {
	self := r.policy().Self
	if strings.EqualFold(login, strings.TrimSuffix(self, "[bot]")) && login != "" {
		return r.policy().Authorized(login) && !strings.EqualFold(login, r.e.Actor)
	}
	return !slices.Contains([]string{"", "loop", "the-loop", "agent", "claude", "codex", "gemini"}, login)
}

func hasVerdict(c *spec.Comment, kind spec.ObjectKind) bool {
	return kind == spec.ObjectReview && (c.State == "approved" || c.State == "changes_requested")
}

func isEmptyReview(c *spec.Comment, reading markdown.Reading) bool {
	saysSomething := reading.HasText || len(reading.Calls) > 0 || reading.Mistyped || hasVerdict(c, spec.ObjectReview)
	return c.State == "pending" || !saysSomething
}

// runAndDeliver runs a comment's command, then delivers its text if the item is active. The comment is new, or was pending.
func (r *reducer) runAndDeliver(it *spec.Item, message spec.PendingEvent) {
	isNew := message.ID == r.e.Seq
	accepted, wasActive := false, it.Active()
	if isVerdict(message.Command) && wasActive {
		r.giveVerdict(it, message)
	} else if message.Command != "" {
		written := spec.SourcedTime{Time: message.Time, Source: r.e.Source}
		refusal := r.runCommand(it, commandRequest{command: message.Command, about: message.About, at: written, comment: &message})
		accepted = refusal == ""
		if refusal == spec.UnknownWorkflow || refusal == spec.OtherWorkflow {
			r.tellOfWorkflows(it, message.About, refusal, spec.Detail{})
		} else if isNew && !accepted {
			r.notice(it, spec.NoticeRefused, spec.Detail{About: message.About, Cause: refusal.Cause()})
		}
		// A start has delivered the comment as the first prompt, and a stop leaves nobody to
		// deliver it to. A not-started refusal has already kept the whole comment as pending.
		startedOrStopped := accepted && wasActive != it.Active()
		if startedOrStopped || refusal == spec.NotStarted {
			message.HasText = false
		}
	}
	switch {
	case message.HasText && it.Active():
		detail := spec.Detail{About: message.About, GatherUntil: r.gatherUntil(message, isNew)}
		if !isNew {
			detail.Pending = &message
		}
		if message.Command == spec.CommandInterrupt && accepted {
			detail.Cause, detail.GatherUntil = spec.Urgent, time.Time{}
		} else if message.Aside || isVerdict(message.Command) {
			detail.Cause = spec.Aside
		}
		r.renewCheck(it)
		r.deliver(it, message.ID, deliveryReason(message, isNew), detail)
		r.noteRemark(it, message)
		r.tellWhichCommand(it, message)
		if !spec.IsBot(r.e.Actor) {
			r.unmuteAdvice(it, false)
		}
		accepted = true
	case message.HasText:
		message.Command = ""
		r.emit(spec.Ignore(it.Ref, spec.NotStarted, spec.Detail{Pending: &message}))
		r.tellHowToRestart(it)
	}
	if accepted {
		r.react(it, spec.Eyes, message.About)
	}
}

func deliveryReason(message spec.PendingEvent, isNew bool) spec.DeliveryCause {
	switch {
	case !isNew:
		return spec.CameEarly
	case message.About.Kind == spec.ObjectReview:
		return spec.NewReview
	}
	return spec.NewComment
}

// gatherUntil returns how long to wait for the other parts of a review, since each is a
// webhook of its own. It is zero for the poller, which commits the parts together.
func (r *reducer) gatherUntil(message spec.PendingEvent, isNew bool) time.Time {
	if !isNew || r.e.Source != spec.SourceWebhook || message.About.Kind == spec.ObjectComment || r.policy().Gather <= 0 {
		return time.Time{}
	}
	return r.e.At.Add(r.policy().Gather)
}

// catchUp takes up an item's pending comments, now that their start or link has come.
// Those written before the start are dropped.
func (r *reducer) catchUp(it *spec.Item) {
	if len(it.Pending) == 0 || !it.Active() {
		return
	}
	pending := inOrder(it.Pending)
	r.emit(spec.Track(it.Ref, spec.CaughtUp, spec.Detail{}))
	for _, message := range pending {
		// The order within the start's own second is unknown, so deliver the text but run no command.
		if !message.Time.After(it.Since) {
			message.Command = ""
		}
		if !message.Time.Before(it.Since) {
			r.runAndDeliver(it, message)
		}
	}
}

func inOrder(pending []spec.PendingEvent) []spec.PendingEvent {
	return slices.SortedFunc(slices.Values(pending), func(a, b spec.PendingEvent) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID))
	})
}
