package prompt

import (
	"fmt"
	"strings"

	"loop/spec"
)

// This file has the notices that answer `/loop help`, `/loop status` and a mistyped command.

var helpText = strings.ReplaceAll(`A comment goes to the agent. To tell loop itself something, write one of these as plain text at the start of a line:

| Command | Effect |
|---|---|
| ´/loop start´ | Starts the work, even if another issue blocks it |
| ´/loop stop´ | Ends the agent. Its checkout stays |
| ´/loop pause´ | Holds new comments back |
| ´/loop resume´ | Delivers what was held |
| ´/loop restart´ | Ends the agent and launches it again, with its conversation |
| ´/loop retry´ | Sends again what was given up, and CI failures and advice that were held back |
| ´/loop cleanup´ | Removes the checkout of stopped work, whatever it holds |
| ´/loop status´ | Says what the work is waiting for |
| ´/loop help´ | Shows this list |`, "´", "`")

func mistypedText(about string, guess spec.Command) string {
	if guess == "" {
		return fmt.Sprintf("Did not run anything for %s, as it has no command that loop knows. Comment `/loop help` for the list.", about)
	}
	return fmt.Sprintf("Did not run anything for %s. Did you mean `/loop %s`? Write that as plain text at the start of a new comment. "+
		"`/loop help` lists the commands.", about, guess)
}

var situations = map[spec.Situation]string{
	spec.SituationNotStarted:  "Work on this has not been started. Comment `/loop start` to start it.",
	spec.SituationStopped:     "Work on this is stopped. Comment `/loop start` to go on.",
	spec.SituationClosing:     "This is closed, and its agent has a moment left to finish.",
	spec.SituationPaused:      "This is paused. Comment `/loop resume` to carry on.",
	spec.SituationBlockers:    "This waits for the issues that block it, and then starts by itself. To start it now, comment `/loop start`.",
	spec.SituationNoSlot:      "This is waiting for a free agent slot, and starts by itself when its turn comes.",
	spec.SituationOffline:     "This is waiting until git and GitHub can be reached, and goes on by itself.",
	spec.SituationRetrying:    "An attempt to reach the agent failed, and another will follow. Comment `/loop retry` to make it now.",
	spec.SituationGaveUp:      "The agent is not working, and something could not be delivered to it. Comment `/loop retry` to try again.",
	spec.SituationStarting:    "The agent is starting.",
	spec.SituationTerminal:    "The agent is waiting at its terminal for a person. `/loop restart` launches it again.",
	spec.SituationUnreachable: "The agent cannot be reached, as tmux does not answer. The operator can check with `loop doctor`.",
	spec.SituationWorking:     "The agent is working.",
	spec.SituationQuestion:    "The agent is waiting for an answer to its question. Reply in a comment.",
	spec.SituationIdle:        "The agent is running, and is idle as far as loop can see. A comment goes to it at once.",
	spec.SituationNoAgent:     "The work is started, but its agent is not running now. The next comment brings it back.",
}

func statusText(post spec.Post, webRoot string) string {
	situation := spec.Situation(post.Cause)
	text := situations[situation]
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
