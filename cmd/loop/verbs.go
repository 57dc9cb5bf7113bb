package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/alecthomas/kong"

	"loop/spec/api"
)

type agentCommands struct {
	Ask     askCmd     `cmd:"" help:"Ask a question. The answer arrives as a new prompt."`
	Comment commentCmd `cmd:"" help:"Post a comment."`
	Ticket  ticketCmd  `cmd:"" help:"Read the ticket."`
	PR      prCmd      `cmd:"" name:"pr" help:"Open and follow pull requests."`
}

// verbFlags is what every one of the agent's verbs takes.
type verbFlags struct {
	Item string `env:"THE_LOOP_WORK_ITEM" placeholder:"ISSUE" help:"The work item: owner/repo#N, a URL, or a number."`
	JSON bool   `help:"Print JSON."`
}

// runVerb has the daemon carry out a verb, and prints the result as JSON or with
// show. With no daemon that knows the verb, a person's command runs in-process;
// an agent's never does, since that takes the token.
func runVerb[Res any](a *app, flags verbFlags, verb func(api.Verbs, api.Target) (Res, error), show func(Res) string) (res Res, err error) {
	if flags.Item == "" {
		return res, usageError{errors.New("no work item: give --item owner/repo#7, or set THE_LOOP_WORK_ITEM")}
	}
	client, err := a.daemonClient()
	if err != nil {
		return res, err
	}
	target := controlTarget(flags.Item)
	res, err = verb(client, target)
	for _, absent := range []error{api.ErrNoDaemon, api.ErrTooOld} {
		if errors.Is(err, absent) && !inSession() {
			fmt.Fprintf(a.stderr, "loop: %v, so this runs in-process\n", absent)
			err = a.inProcess(func(verbs api.Verbs) (err error) {
				res, err = verb(verbs, target)
				return err
			})
		}
	}
	switch {
	case err != nil:
		return res, controlFailure(err)
	case flags.JSON:
		return res, json.NewEncoder(a.stdout).Encode(res)
	}
	_, err = fmt.Fprint(a.stdout, show(res))
	return res, err
}

const whereHelp = "It is posted where the latest message to the agent was written: on the issue, on a pull request or in a review thread. " +
	"With --item, it is posted on that ticket. "

// answer posts where the latest message was written, unless the command line itself names an item.
func (a *app) answer(line *kong.Context, flags verbFlags, input textInput, post func(api.Verbs, context.Context, api.TextRequest) (api.Posted, error)) error {
	named := slices.ContainsFunc(line.Path, func(part *kong.Path) bool { return part.Flag != nil && part.Flag.Name == "item" })
	return a.postText(flags, input, func(verbs api.Verbs, target api.Target, text string) (api.Posted, error) {
		posted, err := post(verbs, a.ctx, api.TextRequest{Target: target, Text: text, Answer: !named})
		if errors.Is(err, api.ErrTooOld) { // loop was upgraded under a running daemon, which can still post on the item
			return post(verbs, a.ctx, api.TextRequest{Target: target, Text: text})
		}
		return posted, err
	})
}

// postText runs a verb that posts text, and prints the post's URL. A post that
// was not recorded is no failure, or the caller would post it again.
func (a *app) postText(flags verbFlags, input textInput, post func(api.Verbs, api.Target, string) (api.Posted, error)) error {
	text, err := input.read(a)
	if err != nil {
		return err
	}
	posted, err := runVerb(a, flags,
		func(verbs api.Verbs, target api.Target) (api.Posted, error) { return post(verbs, target, text) },
		func(posted api.Posted) string { return posted.URL + "\n" })
	if posted.Unrecorded != "" {
		fmt.Fprintf(a.stderr, "loop: posted, but not recorded in the ledger (%s); do not post it again\n", posted.Unrecorded)
	}
	if posted.Unresolved != "" {
		fmt.Fprintf(a.stderr, "loop: replied, but the thread is not resolved (%s); to try again, give --resolve and no text\n", posted.Unresolved)
	}
	return err
}
