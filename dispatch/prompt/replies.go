package prompt

import (
	"fmt"
	"strings"

	"loop/spec"
)

// This file has the notices that answer `/loop help` and a command that was mistyped or left out.

var helpText = strings.ReplaceAll(`A comment goes to the agent. To tell loop itself something, write one of these as plain text at the start of a line:

| Command | Effect |
|---|---|
| ´/loop start´ | Starts the work, even if another issue blocks it. A name after it, such as ´plan´, chooses a workflow |
| ´/loop stop´ | Ends the agent. Its checkout stays |
| ´/loop pause´ | Holds new comments back |
| ´/loop resume´ | Delivers what was held, and grants another budget if one is spent |
| ´/loop interrupt TEXT´ | Ends the agent's turn now, and then gives it the text |
| ´/loop allow´ | Allows the agent's open request. With ´always´, the same is allowed from now on |
| ´/loop approve NOTE´ | Approves the agent's plan, or a version of a workflow's step |
| ´/loop deny REASON´ | Refuses the request or the plan, and tells the agent why |
| ´/loop restart´ | Ends the agent and launches it again, with its conversation |
| ´/loop retry´ | Takes up a failed turn, and sends again what was given up, and CI failures and advice that were held back |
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

func useCommandText(post spec.Post, about string) string {
	const byCommand = "The agent still waits for %s (R%d), which only a command can give. Reply `/loop %s`, or `/loop deny` followed by your reason."
	const notFromHere = "The agent still waits with a request (R%d) that cannot be allowed from GitHub. To answer it, %s. To refuse it, reply `/loop %s` followed by what to do instead."
	var text string
	switch spec.Situation(post.Cause) {
	case spec.SituationVersion:
		return fmt.Sprintf("The agent gets %s as feedback, and it approves nothing. To approve R%d, reply `/loop approve`.", about, post.Request)
	case spec.SituationTerminal:
		text = fmt.Sprintf(notFromHere, post.Request, attachTo(post.Item), "interrupt")
	case spec.SituationUnshown:
		text = fmt.Sprintf(notFromHere, post.Request, attachTo(post.Item), "deny")
	case spec.SituationPlan:
		text = fmt.Sprintf(byCommand, "approval", post.Request, "approve")
	default:
		text = fmt.Sprintf(byCommand, "permission", post.Request, "allow")
	}
	return text + " After that, the agent gets " + about + "."
}
