package prompt

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"loop/spec"
)

// This file words an item's condition: for its status comment, for `/loop status` and for notify.command.

// ConditionNames are the four conditions as people read them.
var ConditionNames = map[spec.ConditionKind]string{
	spec.Working:             "Working",
	spec.WaitingForSomething: "Waiting for something",
	spec.WaitingForPerson:    "Waiting for a person",
	spec.Done:                "Done",
}

// situations says what each means, and what to reply. UNTIL stands for the time at which it ends.
var situations = map[spec.Situation]string{
	spec.SituationNotStarted: "Work on this has not been started. Comment `/loop start` to start it.",
	spec.SituationWorking:    "The agent is working.",
	spec.SituationUnobserved: "The agent is running, and does not tell loop what it is doing. A comment goes to it at once.",

	spec.SituationBlockers:    "This waits for the issues that block it, and then starts by itself. To start it now, comment `/loop start`.",
	spec.SituationNoSlot:      "This is waiting for a free agent slot, and starts by itself when its turn comes.",
	spec.SituationOffline:     "This is waiting until git and GitHub can be reached, and goes on by itself.",
	spec.SituationRetrying:    "An attempt to reach the agent failed, and another will follow. Comment `/loop retry` to make it now.",
	spec.SituationStarting:    "The agent is starting.",
	spec.SituationUnreachable: "The agent cannot be reached, as tmux or its host does not answer. The operator can check with `loop doctor`.",
	spec.SituationTurnRetry:   "The agent's turn was cut short, and loop takes it up again at UNTIL. Comment `/loop retry` to do that now.",
	spec.SituationUsageLimit: "The agent's account has reached a rate or usage limit. This waits until UNTIL, and then goes on by itself. " +
		"Comments are kept until then. Comment `/loop retry` to try now.",
	spec.SituationDailyBudget: "Today's `budget.dailyTokens` is spent. This waits until UNTIL, and then goes on by itself. " +
		"Comments are kept until then. Comment `/loop resume` to give today another budget.",
	spec.SituationSetup:    "The checkout is being set up with `workspace.setup`, and the agent starts after that.",
	spec.SituationNoHost:   "The agent's host is not available. loop keeps trying, and the operator can see why with `loop status`.",
	spec.SituationChecking: "loop is running the step's check, and the agent hears of any failure.",
	spec.SituationCI:       "The agent is waiting for CI, and hears of any failure.",

	spec.SituationQuestion:    "The agent is waiting for an answer to its question. Reply in a comment.",
	spec.SituationPermission:  "The agent is waiting for a permission. Reply `/loop allow`, or `/loop deny` followed by your reason.",
	spec.SituationPlan:        "The agent is waiting for its plan to be approved. Reply `/loop approve`, or `/loop deny` followed by what is to change.",
	spec.SituationVersion:     "The step is waiting for approval. Reply `/loop approve`, with a note if you like. Any other comment is feedback.",
	spec.SituationUnshown:     "The agent is waiting with a request that loop could not show exactly. Reply `/loop deny` followed by your reason, or answer it at the terminal.",
	spec.SituationUnposted:    "The step is waiting for approval, but GitHub refused the post with its text. Comment `/loop retry` to post it again.",
	spec.SituationCheckFailed: "The step's check keeps failing. Give the agent a hint in a comment, or comment `/loop retry` to let it try again.",
	spec.SituationSetupFailed: "No agent was started, as `workspace.setup` keeps failing. Mend the cause, and comment `/loop retry` to run it again.",
	spec.SituationReview:      "The pull request is waiting for a review. Merge it, or say in a review or a comment what is to change.",
	spec.SituationApproval:    "A workflow on the pull request is waiting for a maintainer. Approve it under the pull request's checks.",
	spec.SituationCIFailed:    "The agent is idle, and its pull request cannot be merged as it is. Say in a comment how to go on.",
	spec.SituationLeftOpen:    "The pull request is merged, and this issue is still open. Close it to finish, or say in a comment what is left to do.",
	spec.SituationPaused:      "This is paused. Comment `/loop resume` to carry on.",
	spec.SituationBudget:      "This is paused, as a budget is spent. Comment `/loop resume` to grant another and have the agent carry on.",
	spec.SituationGaveUp:      "The agent is not working, and something could not be delivered to it. Comment `/loop retry` to try again.",
	spec.SituationTerminal:    "The agent is waiting at its terminal for a person. `/loop restart` launches it again.",
	spec.SituationStalled:     "The agent is in a turn, but has long shown no activity. It may be running a long command. `/loop interrupt` ends the turn.",
	spec.SituationSignIn:      "The model's service refuses the agent's account. The operator has to sign it in, or add credit. Then comment `/loop retry`.",
	spec.SituationTurnFailed:  "The agent's turn ended in an error of the model's service. Comment `/loop retry` to take it up again.",
	spec.SituationIdle:        "The agent has ended its turn, and is idle. Say in a comment what is next, or close this to finish.",
	spec.SituationNoAgent:     "The work is started, but its agent is not running now. The next comment brings it back.",

	spec.SituationClosing: "This is closed, and its agent has a moment left to finish.",
	spec.SituationMerged:  "The pull request is merged, and work on this is over.",
	spec.SituationClosed:  "This is closed, and work on it is over.",
	spec.SituationStopped: "Work on this is stopped. Comment `/loop start` to go on.",
}

// ConditionText says what a condition means, and what to reply.
func ConditionText(c spec.Condition) string { return situationText(c.Situation, c.Until) }

func situationText(s spec.Situation, until time.Time) string {
	return strings.Replace(situations[s], "UNTIL", clock(until), 1)
}

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

var ciTexts = map[spec.CIState]string{
	spec.CINone:          "CI has reported nothing",
	spec.CIRunning:       "CI is running",
	spec.CIGreen:         "CI has passed",
	spec.CIRed:           "CI has failed",
	spec.CINeedsApproval: "CI waits for approval",
	spec.CIConflict:      "it conflicts with its base",
}

// ReportComment returns the comment that holds the report. Its time comes first, where a phone shows it.
func ReportComment(report string, now time.Time, refresh time.Duration) string {
	return fmt.Sprintf("%s\n%s\n\n**loop's report, as of %s**\n\n%s\n<sub>loop edits this comment at least every %.0f minutes. A much older time means that it is down.</sub>\n",
		spec.Marker, spec.ReportMarker, clock(now), report, refresh.Minutes())
}

// StatusComment returns an item's status comment. Like a notice, it holds only loop's own words, numbers and links.
func StatusComment(it *spec.Item, webRoot string, now time.Time, refresh time.Duration) string {
	c := &it.Condition
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n%s\n\n**%s** since %s\n\n%s\n\n", spec.Marker, spec.StatusMarker, ConditionNames[c.Situation.Kind()], clock(c.Since), situationText(c.Situation, c.Until))
	b.WriteString(checklist(&it.Workflow))
	if len(it.Workflow.Steps) > 0 {
		b.WriteString("Details:\n\n")
	}
	for _, q := range it.Requests {
		if q.IsOpen() && q.Posted.Comment.ID != 0 {
			fmt.Fprintf(&b, "- Request: [R%d](%s)\n", q.Number, q.Posted.Comment.URL(webRoot))
		}
	}
	if len(it.Blockers.Open) > 0 {
		var blockers []spec.Object
		for _, ref := range it.Blockers.Open {
			blockers = append(blockers, spec.Object{Kind: spec.ObjectTicket, On: ref})
		}
		fmt.Fprintf(&b, "- Blocked by: %s\n", list(blockers, it.Ref, webRoot))
	}
	if c.Pull != "" {
		fmt.Fprintf(&b, "- Pull request: %s, %s", list([]spec.Object{{Kind: spec.ObjectTicket, On: c.Pull}}, it.Ref, webRoot), c.PullState)
		if c.CI != "" {
			b.WriteString("; " + ciTexts[c.CI])
		}
		b.WriteString("\n")
	}
	fmt.Fprintf(&b, "- Tokens: %s\n\n<sub>As of %s. loop edits this comment when something changes", tokensText(it.Spent.Tokens), clock(now))
	if c.Situation.Kind() == spec.Working {
		fmt.Fprintf(&b, ", and every %.0f minutes while the agent works: if that time is much older, loop may be down", refresh.Minutes())
	}
	return b.String() + ".</sub>"
}

func tokensText(t spec.Tokens) string {
	if t.Total() == 0 {
		return "none counted"
	}
	return fmt.Sprintf("%s (%s input, %s output, %s read from the cache, %s written to it)",
		humanize.Comma(t.Total()), humanize.Comma(t.Input), humanize.Comma(t.Output), humanize.Comma(t.CacheRead), humanize.Comma(t.CacheWrite))
}

func statusText(post spec.Post, webRoot string) string {
	situation := spec.Situation(post.Cause)
	text := situationText(situation, post.Until)
	if post.Attempts > 0 {
		text += " Waiting to be delivered: " + spec.Count(post.Attempts, "update") + "."
	}
	switch {
	case len(post.Others) == 0:
	case situation == spec.SituationBlockers:
		text += " Blocked by: " + list(post.Others, post.Item, webRoot) + "."
	default:
		text += " Pull requests: " + list(post.Others, post.Item, webRoot) + "."
	}
	return text
}

// alerts words the causes of an alert that are not also situations.
var alerts = map[spec.Cause]string{
	spec.Cause(spec.RelayLastWord):     "The agent has ended its turn with a message for you.",
	spec.Cause(spec.NoticeBlocked):     situations[spec.SituationTerminal],
	spec.Cause(spec.NoticeUnconfirmed): "The agent has not confirmed that it took a message.",
	spec.Cause(spec.NoticeUnhandled):   "loop could not handle a comment.",
	spec.Cause(spec.NoticeCIMuted):     "CI keeps failing, and its failures are no longer sent to the agent.",
	spec.Cause(spec.NoticeApproval):    situations[spec.SituationApproval],
	spec.Cause(spec.NoticeAdviceMuted): "Reviewers' advice is held back until a person writes.",
	spec.Cause(spec.NoticeOutage):      "No agent can be started, as git or GitHub has long been out of reach.",
	spec.Cause(spec.NoticePostLimit):   "The agent has reached `ticket.maxPosts`, and may be stuck in a loop.",
}

// AlertInput returns what notify.command is given: one JSON object on one line.
func AlertInput(post spec.Post, it *spec.Item, webRoot string) []byte {
	input, _ := json.Marshal(struct { // plain data always marshals
		Item      spec.Ref           `json:"item"`
		Title     string             `json:"title"`
		URL       string             `json:"url"`
		Condition spec.ConditionKind `json:"condition"`
		Reason    spec.Cause         `json:"reason"`
		Message   string             `json:"message"`
		At        time.Time          `json:"at"`
	}{post.Item, it.Title, post.About.URL(webRoot), spec.WaitingForPerson, post.Cause, alerts[post.Cause] + situations[spec.Situation(post.Cause)], post.Created})
	return append(input, '\n')
}
