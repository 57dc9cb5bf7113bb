package main

import "loop/spec/api"

// steerings has each steering command by its name.
var steerings = map[string]steering{
	"start":   {api.StartRoute, "started"},
	"stop":    {api.StopRoute, "stopped"},
	"pause":   {api.PauseRoute, "paused; new events are held"},
	"resume":  {api.ResumeRoute, "resumed"},
	"cleanup": {api.CleanupRoute, "its worktree is being removed"},
	"retry":   {api.RetryRoute, "retrying"},
	"restart": {api.RestartRoute, "restarting"},
}

type sessionsStartCmd struct{ steerArgs }

func (sessionsStartCmd) Help() string {
	return "The same as applying the label. An outsider's title and body are recorded as they stand now.\n\n" +
		"Examples:\n\n\tloop sessions start 7\n\tloop sessions start https://github.com/octo/app/issues/7"
}

type sessionsStopCmd struct{ steerArgs }

func (sessionsStopCmd) Help() string {
	return "What still waits for the agent is cancelled. The worktree stays until `loop sessions cleanup`.\n\n" +
		"Examples:\n\n\tloop sessions stop octo/app#7"
}

type sessionsPauseCmd struct{ steerArgs }

func (sessionsPauseCmd) Help() string {
	return "The agent keeps running, but hears of nothing new until `loop sessions resume`.\n\n" +
		"Examples:\n\n\tloop sessions pause octo/app#7"
}

type sessionsResumeCmd struct{ steerArgs }

func (sessionsResumeCmd) Help() string {
	return "What was held during the pause is delivered, in order.\n\n" +
		"Examples:\n\n\tloop sessions resume octo/app#7"
}

type sessionsCleanupCmd struct{ steerArgs }

func (sessionsCleanupCmd) Help() string {
	return "The item must be stopped. Uncommitted files are lost; unpushed commits stay in the clone.\n\n" +
		"Examples:\n\n\tloop sessions stop 7 && loop sessions cleanup 7"
}

type retryCmd struct{ steerArgs }

func (retryCmd) Help() string {
	return "The same as commenting `/loop retry`. It also forwards CI failures again after too many in a row.\n\n" +
		"Examples:\n\n\tloop retry octo/app#7"
}
