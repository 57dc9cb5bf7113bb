package view

import "loop/spec"

// Explain replaces ITEM, REPO and LABEL in these texts.
const (
	nothingToDo    = "Nothing to do."
	deliveredLater = "It goes by itself; `loop ledger show ITEM --follow` shows when."
	attachCommand  = "`loop sessions attach ITEM`"
	postAgain      = "To send it, post it again as a new comment."
	readTheRequest = "If a request is open, read it on the ticket and reply again."
	startFirst     = "Start the item with the label \"LABEL\" or the comment `/loop start`, then post it again."
)

var nextStepIfHeld = map[spec.HoldReason]string{
	spec.HoldPaused:       "Comment `/loop resume`, or run `loop sessions resume ITEM`.",
	spec.HoldNoSlot:       "It goes when a slot is free. To make room, stop an item of `loop sessions list`, or raise agent.maxSessions.",
	spec.HoldBlocked:      "It goes when the blocking issues are closed. To start the item now, comment `/loop start`.",
	spec.HoldStarting:     "It goes when the agent is ready. If that takes long, look at it with " + attachCommand + ".",
	spec.HoldDialog:       "Answer the dialog with " + attachCommand + "; then it goes by itself.",
	spec.HoldTyping:       "Send or clear that text with " + attachCommand + "; then it goes by itself.",
	spec.HoldBusy:         "It goes when the agent's turn ends.",
	spec.HoldUnreachable:  "It goes when tmux or the agent's host answers again. `loop status` has the error, and `loop doctor` checks both.",
	spec.HoldOffline:      "It goes by itself when git and GitHub answer; `loop status` has the last error.",
	spec.HoldNoHost:       "It goes by itself when the host is back. `loop status` says why it is not, and `loop doctor` checks it.",
	spec.HoldInterrupting: "It goes as soon as the agent's turn has been ended.",
	spec.HoldNewMode:      "It goes when the workflow's next step has begun.",
	spec.BackingOff:       "It goes with the next attempt; `loop retry ITEM` makes that now.",
	spec.HoldUsageLimit:   "It goes by itself when the limit ends. To try now, comment `/loop retry`.",
	spec.HoldDailyBudget:  "It goes by itself at midnight, UTC. To give today another budget, comment `/loop resume`.",
}

var nextStepIfIgnored = map[spec.IgnoreReason]string{
	spec.UnknownRepo:     "Add REPO to repos, or to --repo if the daemon has that, and restart the daemon; then post it again.",
	spec.SelfAuthored:    "Nothing to do, if loop or an agent wrote it. If a person did, post it again without the line " + spec.Marker + ".",
	spec.Ambiguous:       "Post one command in a comment.",
	spec.Mistyped:        "Write the command as plain text at the start of a new comment. `/loop help` lists the commands.",
	spec.TicketGone:      "If the issue was transferred, start it in its new repository.",
	spec.AdviceMuted:     "Comment `/loop retry` to send the advice that is held back.",
	spec.NoSession:       "Nothing to do: an agent is launched when a comment waits for it and a slot is free.",
	spec.Stale:           "A later command or label came first. If it is still wanted, post it again.",
	spec.BeforeWatch:     "Old comments are never acted on. " + postAgain,
	spec.EmptyReview:     "Nothing to do: its inline comments are delivered on their own. Ask about one of them by its own URL.",
	spec.Malformed:       "GitHub sent something unexpected. " + postAgain,
	spec.Unhandled:       "Report this, with the output of `loop ledger show ITEM --json`. " + postAgain,
	spec.AlreadyRunning:  nothingToDo,
	spec.AlreadyPaused:   "Nothing to do; `/loop resume` ends the pause.",
	spec.NothingToResume: nothingToDo,
	spec.NothingToRetry:  "Nothing to do; `loop ledger show ITEM` says what became of each event.",
	spec.NothingToClean:  nothingToDo,
	spec.StillRunning:    "Comment `/loop stop` first.",
	spec.CannotInterrupt: "To end the agent, comment `/loop stop`.",
	spec.NothingAsked:    readTheRequest,
	spec.NoLongerOpen:    readTheRequest,
	spec.NameTheRequest:  "Post it again with the request's number, as in `/loop allow R2`.",
	spec.NotShownWhole:   "Comment `/loop deny`, or answer it with " + attachCommand + ".",
	spec.OnlyAtTerminal:  "Answer it with " + attachCommand + ".",
	spec.IsAQuestion:     "Answer it in a comment with no command.",
	spec.UnknownWorkflow: "Post it again with plan, spec or a name from workflows, or as `/loop start` alone.",
	spec.OtherWorkflow:   "To change its workflow, comment `/loop stop`, and then start it with the other one.",
	spec.CannotRemember:  "To allow it once, comment `/loop allow`.",
}
