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

// cli is the command tree. Each group's commands live in files of their own.
type cli struct {
	Config string `help:"Configuration file. Default: $THE_LOOP_CLI_CONFIG, else ~/.config/loop/config.yaml." placeholder:"FILE"`

	DaemonCommands daemonCommands `embed:"" group:"Running"`
	SetupCommands  setupCommands  `embed:"" group:"Running"`
	AuditCommands  auditCommands  `embed:"" group:"Auditing"`
	RenderCommands renderCommands `embed:"" group:"Auditing"`
	SteerCommands  steerCommands  `embed:"" group:"Steering"`
	AgentCommands  agentCommands  `embed:"" group:"For agents"`
	HookCommands   hookCommands   `embed:"" group:"For agents"`
}

// app is what every command's Run method is given.
type app struct {
	ctx            context.Context // ends on SIGINT or SIGTERM
	stdin          io.Reader
	stdout, stderr io.Writer
	configFlag     string
}

// usageError is bad usage or bad configuration: exit status 2.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// errReported is exit status 1 from a command that has already said why.
var errReported = errors.New("reported")

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

func newParser(root *cli, stdout, stderr io.Writer) *kong.Kong {
	return kong.Must(root,
		kong.Name("loop"),
		kong.Description("Label a GitHub issue and a coding agent starts on it in tmux; comment and that agent hears of it."),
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

	err = command.Run(&app{ctx: ctx, stdin: stdin, stdout: stdout, stderr: stderr, configFlag: root.Config})
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return 1
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	fmt.Fprintf(stderr, "loop: %s\n", spec.Printable(err.Error()))
	if errors.As(err, new(usageError)) || errors.As(err, new(daemon.SetupError)) {
		return 2
	}
	return 1
}
