// Command loop connects GitHub issues and pull requests to coding agents in tmux.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"loop/cmd/loop/daemon"
	"loop/spec"
)

type cli struct {
	Config string `help:"Configuration file. Default: $THE_LOOP_CLI_CONFIG, else ~/.config/loop/config.yaml." placeholder:"FILE"`

	Run           runCmd           `cmd:"" group:"Running" help:"Watch GitHub and keep the agents informed."`
	Init          initCmd          `cmd:"" group:"Running" help:"Write a configuration file, or a service that runs loop."`
	Doctor        doctorCmd        `cmd:"" group:"Running" help:"Check all that loop needs, and say how to fix what is missing."`
	ConfigCmd     configCmd        `cmd:"" group:"Running" name:"config" help:"Check or print the configuration."`
	Completion    completionCmd    `cmd:"" group:"Running" help:"Print a completion script for bash, zsh or fish."`
	CompleteWords completeWordsCmd `cmd:"" group:"Running" hidden:"" help:"List what may come next on a command line."`
	Version       versionCmd       `cmd:"" group:"Running" help:"Print loop's version."`
	Host          hostCmd          `cmd:"" group:"Running" hidden:"" help:"Serve an item's agent to a daemon. loop runs this itself."`
	Status        statusCmd        `cmd:"" group:"Running" help:"Say what needs a person, and how the daemon and its sessions are."`
	Report        reportCmd        `cmd:"" group:"Running" help:"Say what needs you, and what became of the last hours' work."`
	Web           webCmd           `cmd:"" group:"Running" help:"Serve a read-only page with the board, timelines and charts."`

	Ledger ledgerCmd `cmd:"" group:"Auditing" help:"Read, back up and prune the ledger."`
	Replay replayCmd `cmd:"" group:"Auditing" help:"Decide the ledger's events again, and compare."`
	Render renderCmd `cmd:"" group:"Auditing" help:"Print the prompt that a webhook payload would become."`

	Sessions sessionsCmd `cmd:"" group:"Steering" help:"List, attach to and steer the agents' sessions."`
	Retry    retryCmd    `cmd:"" group:"Steering" help:"Send again what was given up."`
	Grants   grantsCmd   `cmd:"" group:"Steering" help:"List and withdraw the permissions that were given for good."`

	Ask     askCmd     `cmd:"" group:"For agents" help:"Ask a question. The answer arrives as a new prompt."`
	Comment commentCmd `cmd:"" group:"For agents" help:"Post a comment."`
	Submit  submitCmd  `cmd:"" group:"For agents" help:"End the present step of the item's workflow with a text."`
	Ticket  ticketCmd  `cmd:"" group:"For agents" help:"Read the ticket."`
	PR      prCmd      `cmd:"" group:"For agents" name:"pr" help:"Open and follow pull requests."`
	Hook    hookCmd    `cmd:"" group:"For agents" help:"Report one of an agent's own signals. loop wires this into each agent."`
	Git     gitCmd     `cmd:"" group:"For agents" hidden:"" help:"Run a git command that agent.allowGit covers. loop wires this into Codex."`
}

// usageError is bad usage or bad configuration: exit status 2.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func asUsageError(err error) error {
	if err != nil {
		return usageError{err}
	}
	return nil
}

// errReported is exit status 1 from a command that has already said why.
var errReported = errors.New("reported")

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

func newParser(root *cli, stdout, stderr io.Writer) *kong.Kong {
	return kong.Must(root,
		kong.Name("loop"),
		kong.Description("Label a GitHub issue and a coding agent starts on it in tmux; comment and that agent hears of it."),
		kong.PostBuild(addSteeringHelp),
		kong.Writers(stdout, stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)
}

// hyphenText matches an argument such as "- a list item", which no flag looks like.
var hyphenText = regexp.MustCompile(`^-[^=]*\s`)

func parse(args []string, stdout, stderr io.Writer) (*cli, *kong.Context, error) {
	root := new(cli)
	command, err := newParser(root, stdout, stderr).Parse(args)
	if i := slices.IndexFunc(args, hyphenText.MatchString); err != nil && i >= 0 && !slices.Contains(args, "--") {
		return parse(slices.Concat(args[:i], args[i+1:], []string{"--", args[i]}), stdout, stderr)
	}
	return root, command, err
}

// intended is the command that a bad command line got as far as, or that its first word names without the group.
func intended(err error, first string) string {
	if bad, ok := errors.AsType[*kong.ParseError](err); ok && bad.Context != nil {
		if node := bad.Context.Selected(); node != nil {
			return node.FullPath()
		}
		named := slices.DeleteFunc(bad.Context.Model.Leaves(true), func(node *kong.Node) bool { return node.Name != first })
		if len(named) == 1 {
			return named[0].FullPath()
		}
	}
	return "loop"
}

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help":
		args = slices.Concat(args[1:], []string{"--help"})
	case args[0] == "--version":
		args = slices.Concat([]string{"version"}, args[1:])
	}
	root, command, err := parse(args, stdout, stderr)
	if err != nil {
		fmt.Fprintf(stderr, "loop: %s\nSee `%s --help`.\n", spec.Printable(err.Error()), intended(err, args[0]))
		return 2
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	a := &app{ctx: ctx, stdin: stdin, stdout: stdout, stderr: stderr, configFlag: root.Config}
	if command.Command() == "run" { // a slow reader of the log must not hold up the daemon, even as it exits
		log := daemon.NewLogQueue(stderr)
		defer log.Close()
		a.stderr = log
	}
	err = a.run(command)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return 1
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	fmt.Fprintf(a.stderr, "loop: %s\n", spec.Printable(err.Error()))
	if errors.As(err, new(usageError)) || errors.As(err, new(daemon.SetupError)) {
		return 2
	}
	return 1
}
