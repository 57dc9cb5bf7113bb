package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"loop/spec"
	"loop/spec/api"
	"loop/spec/config"
)

type sessionsCmd struct {
	List    sessionsListCmd    `cmd:"" help:"List the sessions and what each is doing."`
	Attach  sessionsAttachCmd  `cmd:"" help:"Show an agent's terminal."`
	Logs    sessionsLogsCmd    `cmd:"" help:"Print what an agent has said and run."`
	Start   steerCmd           `cmd:"" help:"Start an agent on an issue or pull request."`
	Stop    steerCmd           `cmd:"" help:"End an item's agent."`
	Pause   steerCmd           `cmd:"" help:"Hold an item's events."`
	Resume  steerCmd           `cmd:"" help:"Deliver what was held."`
	Restart sessionsRestartCmd `cmd:"" help:"Launch an agent again, with the current environment."`
	Cleanup steerCmd           `cmd:"" help:"Remove a stopped item's worktree."`
}

// steerCmd is a steering command, such as stop.
type steerCmd struct {
	Issue string `arg:"" help:"owner/repo#N, a URL, or a number."`
	JSON  bool   `help:"Print the decisions as JSON."`
}

// refusals says why the reducer ignored a command, and what to do next. ITEM is
// the item. Where the wanted state holds already, nothing has failed.
var refusals = map[spec.IgnoreReason]struct {
	why       string
	alreadySo bool
}{
	spec.AlreadyRunning:  {"ITEM is running already", true},
	spec.AlreadyPaused:   {"ITEM is paused already", true},
	spec.NothingToClean:  {"ITEM has no worktree to remove", true},
	spec.NotStarted:      {"ITEM is not running: see `loop sessions list`, or start it with `loop sessions start ITEM`", false},
	spec.NothingToResume: {"ITEM is not paused", true},
	spec.NothingToRetry:  {"nothing was given up on ITEM: `loop ledger show ITEM` says what became of each event", false},
	spec.NoSession:       {"ITEM has no live session: its next one starts with the current environment", true},
	spec.UnknownRepo:     {"ITEM was never started, and its repository is no longer configured", false},
	spec.StillRunning:    {"ITEM is still running: stop it first with `loop sessions stop ITEM`", false},
}

// Run sends a steering command for one item, and says what the reducer made of it.
func (args steerCmd) Run(a *app, line *kong.Context) error {
	command := steerings[line.Selected().Name]
	client, err := a.daemonClient()
	if err != nil {
		return err
	}
	outcome, err := command.route.Call(a.ctx, client, controlTarget(args.Issue))
	if err != nil {
		return controlFailure(err)
	}
	if args.JSON {
		if err := json.NewEncoder(a.stdout).Encode(outcome); err != nil {
			return err
		}
	}
	return a.reportOutcome(outcome, command, args.JSON)
}

// steerEach sends a command for each item that choose returns. With asJSON it prints a list of the outcomes.
func (a *app) steerEach(command steering, asJSON bool, ifNone string, choose func(*app, *config.Config) ([]spec.Ref, error)) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	client := clientOf(cfg.StateDir)
	if _, err := client.Health(a.ctx); err != nil {
		return controlFailure(err)
	}
	items, err := choose(a, cfg)
	if err != nil {
		return err
	}
	if len(items) == 0 {
		fmt.Fprintln(a.stderr, "loop: "+ifNone)
	}
	var failed error
	outcomes := []api.Outcome{}
	for _, item := range items {
		outcome, err := command.route.Call(a.ctx, client, controlTarget(string(item)))
		if err == nil {
			outcomes = append(outcomes, outcome)
			err = a.reportOutcome(outcome, command, asJSON)
		}
		if err != nil { // one refusal must not keep the command from the others
			fmt.Fprintf(a.stderr, "loop: %v\n", controlFailure(err))
			failed = errReported
		}
	}
	if asJSON {
		return errors.Join(json.NewEncoder(a.stdout).Encode(outcomes), failed)
	}
	return failed
}

// reportOutcome says in words what was done, unless quiet, and returns a refusal as an error.
func (a *app) reportOutcome(outcome api.Outcome, command steering, quiet bool) error {
	item := outcome.Item
	if len(outcome.Decisions) > 0 {
		item = cmp.Or(outcome.Decisions[0].Item, item) // a pull request's commands act on its item
	}
	reason := outcome.Refused()
	if reason == "" {
		if quiet {
			return nil
		}
		if slices.ContainsFunc(outcome.Decisions, func(d api.Decision) bool { return d.Kind == spec.DecideWait }) {
			command.done += "; it waits for a free slot (agent.maxSessions)"
		}
		_, err := fmt.Fprintf(a.stdout, "%s: %s\n", item, command.done)
		return err
	}
	refusal := refusals[reason]
	why := cmp.Or(refusal.why, "ITEM: refused as "+string(reason)+": see `loop ledger show ITEM`")
	why = strings.ReplaceAll(why, "ITEM", string(item))
	if refusal.alreadySo {
		fmt.Fprintf(a.stderr, "loop: %s\n", why)
		return nil
	}
	return errors.New(why)
}

type steering struct {
	route api.SteerRoute
	done  string // what to say of the item when it was accepted
	help  string
}

// steerings has each steering command by its name.
var steerings = map[string]steering{
	"start": {api.StartRoute, "started", "The same as applying the label. An outsider's title and body are recorded as they stand now.\n\n" +
		"Examples:\n\n\tloop sessions start 7\n\tloop sessions start https://github.com/octo/app/issues/7"},
	"stop": {api.StopRoute, "stopped", "What still waits for the agent is cancelled. The worktree stays until `loop sessions cleanup`.\n\n" +
		"Examples:\n\n\tloop sessions stop octo/app#7"},
	"pause": {api.PauseRoute, "paused; new events are held", "The agent keeps running, but hears of nothing new until `loop sessions resume`.\n\n" +
		"Examples:\n\n\tloop sessions pause octo/app#7"},
	"resume": {api.ResumeRoute, "resumed", "Events keep their order. After a spent budget, the item gets another and its agent carries on.\n\n" +
		"Examples:\n\n\tloop sessions resume octo/app#7"},
	"cleanup": {api.CleanupRoute, "its worktree is being removed", "The item must be stopped. Uncommitted files are lost; unpushed commits stay in the mirror.\n\n" +
		"Examples:\n\n\tloop sessions stop 7 && loop sessions cleanup 7"},
	"retry": {api.RetryRoute, "retrying", "The same as commenting `/loop retry`. It also takes up a failed turn, ends the wait for the next attempt or a usage limit, and sends the CI failures and advice that were held back.\n\n" +
		"Examples:\n\n\tloop retry octo/app#7\n\tloop retry --all"},
	"restart": {api.RestartRoute, "restarting", "The agent resumes its conversation. " +
		"After a change to the configuration, reload the daemon first.\n\n" +
		"Examples:\n\n\tloop sessions restart octo/app#7\n\tloop sessions restart --stale"},
}

func addSteeringHelp(parser *kong.Kong) error {
	for _, command := range parser.Model.Leaves(true) {
		command.Detail += steerings[command.Name].help
	}
	return nil
}
