package main

type setupCommands struct {
	Init          initCmd          `cmd:"" help:"Write a configuration file, or a service that runs loop."`
	Doctor        doctorCmd        `cmd:"" help:"Check all that loop needs, and say how to fix what is missing."`
	ConfigCmd     configCmd        `cmd:"" name:"config" help:"Check or print the configuration."`
	Completion    completionCmd    `cmd:"" help:"Print a completion script for bash, zsh or fish."`
	CompleteWords completeWordsCmd `cmd:"" hidden:"" help:"List what may come next on a command line."`
	Version       versionCmd       `cmd:"" help:"Print loop's version."`
}
