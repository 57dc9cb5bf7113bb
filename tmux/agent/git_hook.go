package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"
)

// The hooks that run before each of an agent's tools. They are answered, not spooled.
const (
	// HookGuard refuses a git command that the rules allow by its words, but should not.
	HookGuard = "guard"
	// HookRelay also hands fetches, pulls and the item's own pushes to `loop git`.
	// It is for Codex, whose rules cannot allow a command without any further arguments.
	HookRelay = "relay"
)

// answerToolHook reads the input of HookGuard or HookRelay, and returns its output, which is empty if the tool may go on as it is.
func answerToolHook(hook string, stdin io.Reader, getenv func(name string) string) string {
	data, _ := io.ReadAll(stdin) // half an input names no command
	input := gjson.ParseBytes(data)
	if answer := answerVerb(hook, input, getenv(SpoolEnv)); answer != "" {
		return answer
	}
	if guard, ok := GitGuardOf(getenv); ok {
		return guard.answer(hook, input)
	}
	return ""
}

const preToolUse = `{"hookSpecificOutput":{"hookEventName":"PreToolUse",%s}}`

// answer is answerToolHook for git's commands.
func (g GitGuard) answer(hook string, input gjson.Result) string {
	tool, script := input.Get("tool_name").Str, input.Get("tool_input.command").Str
	if !isShell(tool) {
		return ""
	}
	commands := simpleCommands(script, g.getenv("HOME"))
	err := g.check(commands, resolve(cmp.Or(input.Get("cwd").Str, g.Dir), input.Get("tool_input.dir_path").Str))
	switch {
	case err != nil && input.Get("hook_event_name").Str == "BeforeTool":
		return `{"decision":"deny","reason":` + quote("loop: "+err.Error()) + `}`
	case err != nil:
		return fmt.Sprintf(preToolUse, `"permissionDecision":"deny","permissionDecisionReason":`+quote("loop: "+err.Error()))
	case hook != HookRelay || g.ReadOnly:
		return ""
	}
	remote := remoteGit(g.Checkout, g.pushBranch())
	if !slices.ContainsFunc(commands, func(c simpleCommand) bool { return isListed(c.words, remote) }) {
		return ""
	}
	relayed, listed := script, g.relayed()
	for _, command := range slices.Backward(commands) {
		if isListed(command.words, listed) {
			relayed = relayed[:command.offset] + "loop " + relayed[command.offset:]
		}
	}
	// To Codex, "allow" only accepts the new command, which then meets its rules.
	return fmt.Sprintf(preToolUse, `"permissionDecision":"allow","updatedInput":{"command":`+quote(relayed)+`}`)
}

// check follows a script that starts in dir.
func (g GitGuard) check(commands []simpleCommand, dir string) error {
	headMayMove := false
	for _, command := range commands {
		words := command.words
		if words[0] == "cd" || words[0] == "pushd" {
			dir = resolve(dir, words[len(words)-1])
		}
		if words[0] != "git" {
			continue
		}
		args, runsIn := words[1:], dir
		switch {
		case len(args) > 0 && args[0] == "--no-pager":
			args = args[1:]
		case len(args) > 1 && args[0] == "-C" && args[1] == g.Dir:
			args, runsIn = args[2:], g.Dir
		}
		if len(args) == 0 {
			continue
		}
		if err := g.checkPush(append([]string{"git"}, args...), runsIn, headMayMove); err != nil {
			return err
		}
		if slices.Contains(localGit, args[0]) && slices.ContainsFunc(args, outputOption.MatchString) {
			return errors.New("git's --output can write any file, git's own settings included. Redirect the output with > instead")
		}
		if args[0] == "grep" && slices.ContainsFunc(args, pagerOption.MatchString) {
			return errors.New("git grep's -O can run any program. List the files with -l instead")
		}
		headMayMove = headMayMove || g.mayLeaveBranch(args[0], args[1:])
	}
	return nil
}

// Git lets short options be joined, and most long ones be cut short.
var (
	outputOption = regexp.MustCompile(`^--output(=|$)`)
	pagerOption  = regexp.MustCompile(`^(-\w*O|--op)`)
	renameOption = regexp.MustCompile(`^(-\w*[mM]|--mo)`)
)

// mayLeaveBranch reports whether a git subcommand may check out another branch than the item's own.
func (g GitGuard) mayLeaveBranch(subcommand string, args []string) bool {
	staysOnBranch := slices.Equal(args, []string{g.Checkout.Branch})
	switch subcommand {
	case "checkout":
		dashes := slices.Index(args, "--")
		hasPaths := dashes >= 0 && dashes < len(args)-1
		restoresFiles := hasPaths || slices.Contains(args, ".") || slices.Contains(args, "--ours") || slices.Contains(args, "--theirs")
		return !restoresFiles && !staysOnBranch
	case "switch":
		return !staysOnBranch
	case "branch":
		return slices.ContainsFunc(args, renameOption.MatchString)
	case "stash":
		return slices.Contains(args, "branch")
	}
	return false
}
