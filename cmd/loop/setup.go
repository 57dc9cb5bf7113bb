package main

type setupCommands struct {
	ConfigCmd configCmd  `cmd:"" name:"config" help:"Check or print the configuration."`
	Version   versionCmd `cmd:"" help:"Print loop's version."`
}
