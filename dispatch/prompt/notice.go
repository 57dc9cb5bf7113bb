package prompt

import (
	"cmp"
	"fmt"
	"strings"

	"loop/spec"
)

// Notice returns the comment to post for a notice. Everything in it is
// loop's own wording, a number, or a link rebuilt from ids.
func Notice(post spec.Post, webRoot string) string {
	return spec.Marker + "\n" + NoticeID(post) + "\n\n" + addressed(post.Mention, noticeText(post, webRoot)) + "\n\n" + noticeAttribution
}

// NoticeID is the hidden line by which a notice is found again. The time keeps
// it apart from the notices of an earlier ledger, whose ids also began at 1.
func NoticeID(post spec.Post) string {
	return fmt.Sprintf("<!-- the-loop:notice %s %d -->", post.ID, post.Created.Unix())
}

const noticeAttribution = "<sub>Posted automatically by loop.</sub>"

var subjects = map[spec.ObjectKind]string{
	spec.ObjectTicket:        "an update on this ticket",
	spec.ObjectComment:       "this comment",
	spec.ObjectInlineComment: "this inline comment",
	spec.ObjectReview:        "this review",
}

var failures = map[spec.FailureCause]string{
	spec.SpawnFailed: "the agent could not be started",
	spec.PasteFailed: "the agent's terminal did not take it",
	spec.AgentDied:   "the agent kept exiting",
	spec.QueueFull:   "too many updates were already waiting for the agent",
}

// faults are the failures that no retry can help until a person has changed something.
var faults = map[spec.FailureCause]string{
	spec.BranchClash: "GitHub could never take a push of its branch, because another branch's name is in the way, as `loop` is for `loop/1`. " +
		"Rename or delete that branch, or set `workspace.branch` to another name, such as `agent-{number}`, and reload loop.",
	spec.SetupFailed: "the set-up step, `workspace.setup`, failed each time that it was run. Mend the script or what it needs.",
	spec.NoBase:      "the repository does not have the branch that `workspace.base` names. Push that branch, or correct the setting and reload loop.",
}

var refusals = map[spec.IgnoreReason]string{
	spec.Ambiguous:       "it has more than one command. Send one command in a comment",
	spec.AlreadyRunning:  "an agent is already working on this",
	spec.AlreadyPaused:   "this is already paused. Comment `/loop resume` to carry on",
	spec.NothingToResume: "this is not paused, so there is nothing to resume",
	spec.NothingToRetry:  "nothing was given up on, so there is nothing to retry",
	spec.NothingToClean:  "there is no workspace to clean up",
	spec.Stale:           "a later start, stop, pause or resume had already taken effect. Post it again if you still mean it",
	spec.NoSession:       "no agent is running that could be restarted. One is launched when a comment waits for it and a slot is free",
	spec.StillRunning:    "an agent is still working on this. Comment `/loop stop` first",

	spec.CannotInterrupt: "loop cannot end a turn of this kind of agent. Any text in the comment is delivered, and `/loop stop` ends the agent",
	spec.NothingAsked:    "no request that it could answer had been posted when it was written. If one is open now, read that and reply again",
	spec.NoLongerOpen:    "the request that it answers (R#) is no longer open. If a later one is, read that and reply again",
	spec.NameTheRequest:  "it could mean more than one request. Name the one that you mean, as in `/loop allow R#`",
	spec.NotShownWhole:   "R# could not be shown exactly as it is, so it cannot be allowed from GitHub. Deny it, or answer it at the terminal",
	spec.OnlyAtTerminal:  "R# can be answered only at the agent's terminal. `/loop interrupt` ends the turn instead",
	spec.IsAQuestion:     "R# is a question. Answer it in a comment with no command",
	spec.CannotRemember: "R# cannot be allowed for good, since it is a plan, or is about a fork's code, or this repository has all the grants that it may. " +
		"Reply `/loop allow` to allow it once",
}

var stuckTexts = map[spec.Cause]string{
	spec.StuckLaunching:   "The agent has not started yet: its checkout is slow, or tmux does not answer.",
	spec.StuckUnreachable: "The agent cannot be reached, as tmux or its host does not answer.",
}

var dialogs = map[spec.Cause]string{
	spec.StuckStarting:                 "since it has not come to its input box. It may be asking to sign in",
	spec.StuckTyping:                   "since unsent text is in its input box",
	spec.Cause(spec.RequestPermission): "to give a permission",
	spec.Cause(spec.RequestQuestion):   "to answer a question",
	spec.Cause(spec.RequestPlan):       "to approve a plan",
}

func turnFailedText(post spec.Post, attach string) string {
	switch spec.FaultKind(post.Cause) {
	case spec.FaultSignIn:
		return "The model's service refuses the agent's account: it needs to sign in, or has no credit. To sign in, " + attach + ". Then comment `/loop retry`."
	case spec.FaultRefused:
		return "The model's service has refused the agent's request, which would not pass on a second try. To see the error, " + attach + ". " +
			"Then comment `/loop retry`, or say how to go on."
	}
	return "The agent's turn has failed after " + spec.Count(post.Attempts, "attempt") + ", as the model's service is overloaded or out of reach. " +
		"Comment `/loop retry` to take it up again."
}

// noticeText starts each line with prose or a table's bar, so that it is never read as a command.
func noticeText(post spec.Post, webRoot string) string {
	about := fmt.Sprintf("[%s](%s)", subjects[post.About.Kind], post.About.URL(webRoot))
	attach := attachTo(post.Item)
	switch post.Notice {
	case spec.NoticeGaveUp:
		if len(post.Others) > 0 {
			about = spec.Count(1+len(post.Others), "update") + " (" + numbered(append([]spec.Object{post.About}, post.Others...), webRoot) + ")"
		}
		if text, ok := faults[spec.FailureCause(post.Cause)]; ok {
			return fmt.Sprintf("No agent was started for %s: %s Then comment `/loop retry`. "+
				"The operator can see the details with `loop ledger show %s`.", about, text, post.Item)
		}
		if post.Attempts > 0 {
			about += " after " + spec.Count(post.Attempts, "attempt")
		}
		return fmt.Sprintf("Could not deliver %s%s. Comment `/loop retry` to try again, or post it again. "+
			"The operator can see the details with `loop ledger show %s`.", about, because(failures, post.Cause), post.Item)
	case spec.NoticeRefused:
		if post.Cause == spec.NotStarted.Cause() { // the start may still arrive
			return fmt.Sprintf("No agent was working on this when the command in %s arrived. If one was started before it was written, "+
				"the command takes effect as soon as loop hears of that. Otherwise, comment `/loop start` to start one.", about)
		}
		if post.Cause == spec.Mistyped.Cause() {
			return mistypedText(about, post.Command)
		}
		why := strings.Replace(because(refusals, post.Cause), "R#", fmt.Sprint("R", post.Request), 1)
		return fmt.Sprintf("Did not run the command in %s%s.", about, strings.Replace(why, " (R0)", "", 1))
	case spec.NoticeWaiting:
		return "This is waiting for a free agent slot, and starts by itself when its turn comes. Comments are kept until then."
	case spec.NoticeBlocked:
		if text, ok := stuckTexts[post.Cause]; ok {
			return text + " The operator can check with `loop doctor`. Comments are kept meanwhile."
		}
		return "The agent is waiting at its terminal for a person, " + cmp.Or(dialogs[post.Cause], "at a dialog that loop does not know") + ". " +
			"To answer it, " + attach + ", or comment `/loop restart` to launch it again. Comments are kept until then."
	case spec.NoticeStalled:
		return "The agent is in a turn, but has shown no activity for longer than `agent.stalledAfter`. It may be running a long command, " +
			"so nothing was ended. To end the turn, comment `/loop interrupt` followed by what to do next. To look, " + attach + "."
	case spec.NoticeTurnFailed:
		return turnFailedText(post, attach)
	case spec.NoticeUsageLimit:
		return situationText(spec.Situation(post.Cause), post.Until)
	case spec.NoticeBudget:
		return "This is paused and the agent's turn is ended, as `" + string(post.Cause) + "` is spent. " +
			"Comment `/loop resume` to grant another budget and have the agent carry on. Comments are kept until then."
	case spec.NoticeReview:
		return "This pull request is waiting for a review: the agent is idle, and " + ciTexts[spec.CIState(post.Cause)] + ". " +
			"Merge it, or say in a review or a comment what is to change."
	case spec.NoticeLeftOpen:
		return "The pull request " + list(post.Others, post.Item, webRoot) + " is merged, but this issue is still open, and so is its work. " +
			"Close the issue or comment `/loop stop` to finish, or say in a comment what is left to do."
	case spec.NoticeWorkflow:
		return workflowText(post)
	case spec.NoticeCheckFailed:
		return fmt.Sprintf("The check of the step `%s` has failed %s in a row, so the agent is no longer sent its output. Give it a hint in a comment, "+
			"or comment `/loop retry` to let it try again. The operator can see the output with `loop ledger show %s`.", post.Step, spec.Count(post.Attempts, "time"), post.Item)
	case spec.NoticeSetupSkipped:
		return "The agent starts without `workspace.setup`, as loop does not run a fork's code by itself outside a sandbox. It can ask for permission to run what it needs."
	case spec.NoticeUseCommand:
		return useCommandText(post, about)
	case spec.NoticeUnconfirmed:
		return fmt.Sprintf("The agent has not confirmed that it took %s, which was pasted into its terminal. "+
			"To look, %s. If it did not arrive, post it again.", about, attach)
	case spec.NoticeUnhandled:
		return fmt.Sprintf("Could not handle %s because of a bug in loop, so it was not delivered and no command in it was run. "+
			"Try posting it again in other words. The operator can see the details with `loop ledger show %s`.", about, post.About.On)
	case spec.NoticeCIMuted:
		return fmt.Sprintf("CI has failed on %s in a row, so its failures are no longer sent to the agent. "+
			"Comment `/loop retry` to send them again; a pass has the same effect.", spec.Count(post.Attempts, "commit"))
	case spec.NoticeApproval:
		return "A workflow on this pull request waits for a maintainer's approval, which the agent cannot give. " +
			"Look at the changes, then approve it under the pull request's checks."
	case spec.NoticeAdviceMuted:
		return fmt.Sprintf("Reviewers have sent the agent %s of advice since a person last wrote, so %s and any more are held back. "+
			"Comment `/loop retry` to send them. Any other comment drops them, and lets new advice through.", spec.Count(post.Attempts, "round"), about)
	case spec.NoticeBlockedBy:
		return "This is blocked by " + list(post.Others, post.Item, webRoot) + ", and starts by itself when no blocking issue is open. " +
			"Comments are kept until then. To start it now, comment `/loop start`."
	case spec.NoticeCancelled:
		return "The work was stopped before the agent had taken " + list(post.Others, post.Item, webRoot) + ". What was not delivered " +
			"is not kept for a later start: if it still matters, post it again once the work has been started."
	case spec.NoticeReopened:
		if post.Cause == spec.StartLost {
			return "No agent is working on this. loop's records were restored from a backup, which may lack the start of this work. " +
				"Comment `/loop start` to go on: the agent gets " + about + " and any others that wait."
		}
		return "No agent has been working on this since it was closed, and reopening does not start one. Comment `/loop start` to go on: " +
			"the agent gets " + about + " and any others that were written since the close."
	case spec.NoticeOutage:
		return "No agent can be started in this repository, because git or GitHub has been out of reach for a while. That may be an outage, " +
			"an expired token or a wrong `workspace.cloneURL`: the operator can see which with `loop status`. loop keeps trying, " +
			"and this and the other items that wait go on by themselves. Comments are kept until then."
	case spec.NoticePostLimit:
		return fmt.Sprintf("The agent has written to GitHub %s within an hour, which is all that `ticket.maxPosts` allows, so its further posts "+
			"are refused for now. It may be stuck in a loop: comment to steer it, or comment `/loop stop`.", spec.Count(post.Attempts, "time"))
	case spec.NoticeHelp:
		return helpText
	case spec.NoticeStatus:
		return statusText(post, webRoot)
	}
	// A ledger may hold a notice that another version of the rules decided on.
	return fmt.Sprintf("Something about %s needs attention. The operator can see what with `loop ledger show %s`.", about, post.Item)
}

func because[C ~string](texts map[C]string, cause spec.Cause) string {
	if text, ok := texts[C(cause)]; ok {
		return ": " + text
	}
	return ""
}

// maxLinks keeps a list within the length of a comment.
const maxLinks = 200

// numbered links each object by its place in the list.
func numbered(objects []spec.Object, webRoot string) string {
	links := make([]string, len(objects))
	for i, object := range objects {
		links[i] = fmt.Sprintf("[%d](%s)", i+1, object.URL(webRoot))
	}
	return strings.Join(links, ", ")
}

// list links comments, and tickets by their number: "A, B and C".
func list(objects []spec.Object, item spec.Ref, webRoot string) string {
	var links []string
	for _, object := range objects[:min(len(objects), maxLinks)] {
		name := subjects[object.Kind]
		if object.Kind == spec.ObjectTicket {
			name = strings.Replace(string(object.On), item.Repo()+"#", "#", 1)
		}
		links = append(links, fmt.Sprintf("[%s](%s)", name, object.URL(webRoot)))
	}
	if more := len(objects) - len(links); more > 0 {
		links = append(links, fmt.Sprintf("%d more", more))
	}
	if last := len(links) - 1; last > 0 {
		return strings.Join(links[:last], ", ") + " and " + links[last]
	}
	return strings.Join(links, "")
}
