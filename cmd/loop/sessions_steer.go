package main

import (
	"github.com/alecthomas/kong"

	"loop/spec/api"
)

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
	"resume": {api.ResumeRoute, "resumed", "What was held during the pause is delivered, in order.\n\n" +
		"Examples:\n\n\tloop sessions resume octo/app#7"},
	"cleanup": {api.CleanupRoute, "its worktree is being removed", "The item must be stopped. Uncommitted files are lost; unpushed commits stay in the mirror.\n\n" +
		"Examples:\n\n\tloop sessions stop 7 && loop sessions cleanup 7"},
	"retry": {api.RetryRoute, "retrying", "The same as commenting `/loop retry`. It also forwards CI failures again after too many in a row.\n\n" +
		"Examples:\n\n\tloop retry octo/app#7"},
	"restart": {api.RestartRoute, "restarting", "The agent is launched again with the daemon's current environment, and resumes its conversation. " +
		"After a change to the configuration, reload the daemon first.\n\n" +
		"Examples:\n\n\tloop sessions restart octo/app#7\n\tloop sessions restart --stale"},
}

func addSteeringHelp(parser *kong.Kong) error {
	for _, command := range parser.Model.Leaves(true) {
		command.Detail += steerings[command.Name].help
	}
	return nil
}
