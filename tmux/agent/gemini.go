package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"loop/spec"
	"loop/spec/host"
)

// gemini is Gemini CLI. It takes a CR that closely follows a paste for a new line.
var gemini = Profile{
	Name:     "gemini",
	Gap:      150 * time.Millisecond,
	Confirms: true,
	Forgets:  true,

	ownsID:    true,
	start:     startGemini,
	allow:     allowGemini,
	neverAsks: geminiNeverAsks,
	trust: func(_ Launch, c *Command) error {
		c.addOnce("--skip-trust")
		return nil
	},
	read: readGemini,
	log:  geminiLog,

	subagentDir: func(conversation string) string { return conversation },
	readOnly:    geminiReadOnly,
	asksInTurn:  true,

	startsByHook: true,
	dialogTitle:  mustCompile(`^✋ +Action Required`),
	busyTitle:    mustCompile(`^(✦|⏲) `),
	box: &box{
		marker:      mustCompile(`^ [>*!] `),
		prompt:      mustCompile(`^ [>*]`),
		indent:      3,
		placeholder: mustCompile(`^ .   (Type your|Press 'Esc' for)`),
		folded:      mustCompile(`^\[PastedText:\d+(lines|chars)(#\d+)?\]$`),
		option:      mustCompile(`│ ● +\d+\. `),
		working:     mustCompile(`\(esc to cancel`),
	},
}

var geminiHooks = []hook{
	{"SessionStart", host.SignalStarted},
	{"BeforeAgent", host.SignalPrompt},
	{"AfterAgent", host.SignalStopped},
	{"Notification", host.SignalDialog},
	{"BeforeTool", HookGuard},
}

// startGemini installs the hooks as an extension: Gemini has no flag for hooks,
// and reads an extra settings file only if root owns it.
func startGemini(l Launch, c *Command) error {
	home, err := l.home("GEMINI_CLI_HOME")
	if err != nil {
		return err
	}
	if c.has("-e", "--extensions") {
		c.add("--extensions", pluginName)
	}
	c.addConversation()
	if err := showNotesToGemini(l); err != nil {
		l.Log.Warn("Gemini's file tools will refuse to read "+spec.NotesDir, "item", l.Item, "error", err)
	}
	dir := filepath.Join(home, ".gemini", "extensions", pluginName)
	if _, err := os.Stat(dir); err != nil {
		l.Log.Info("installing loop's hooks as a Gemini extension", "dir", dir)
	}
	return writePlugin(l, dir, "gemini-extension.json", geminiHooks)
}

func geminiNeverAsks(c Command, _ func(string) string) bool {
	return c.has("--yolo", "-y") || c.value("--approval-mode") == "yolo"
}

func geminiReadOnly(c *Command) {
	c.remove("gemini", []string{"--yolo", "-y"}, []string{"--approval-mode"})
	c.add("--approval-mode", "plan")
}

// allowGemini adds a policy; --allowed-tools would deny every other command.
// --policy replaces the user's policies, so it has to name them too.
func allowGemini(l Launch, r rules, c *Command) error {
	home, err := l.home("GEMINI_CLI_HOME")
	if err != nil {
		return err
	}
	policy := filepath.Join(itemDir(l.StateDir, l.Item), "verbs.toml")
	if err := writeFile(policy, append(geminiPolicy(r.commands(l)), geminiDeniedTools(l)...)); err != nil {
		return err
	}
	if !c.has("--policy") {
		for _, dir := range []string{home + "/.gemini", l.Dir + "/.gemini", "/etc/gemini-cli", "/Library/Application Support/GeminiCli"} {
			for _, name := range []string{"settings.json", "system-defaults.json"} {
				if settings, _ := os.ReadFile(filepath.Join(dir, name)); bytes.Contains(settings, []byte(`"policyPaths"`)) {
					return fmt.Errorf("%s/%s sets policyPaths: give them with --policy in agent.command", dir, name)
				}
			}
		}
		c.add("--policy", filepath.Join(home, ".gemini", "policies"))
	}
	c.add("--policy", policy)
	return nil
}

func geminiPolicy(prefixes, whole []string) []byte {
	const rule = "[[rule]]\ntoolName = \"run_shell_command\"\n%s = %s\ndecision = \"allow\"\npriority = 0\n\n"
	policy := fmt.Appendf(nil, rule, "commandPrefix", quoteAll(prefixes))
	for _, command := range whole {
		// The pattern meets the command inside JSON, where a quote ends it.
		policy = fmt.Appendf(policy, rule, "commandRegex", quote(regexp.QuoteMeta(command)+`"`))
	}
	return policy
}

// geminiDeniedTools takes away the tools that would stop the agent at a dialog which nobody can answer from GitHub, where a verb does their job.
func geminiDeniedTools(l Launch) (policy []byte) {
	const rule = "[[rule]]\ntoolName = %q\ndecision = \"deny\"\npriority = 0\ndenyMessage = %q\n\n"
	if l.ReadOnly {
		policy = fmt.Appendf(policy, rule, "exit_plan_mode", "Only loop ends this step. Give your whole plan to `loop submit`, and end your turn.")
	}
	if l.Relay {
		policy = fmt.Appendf(policy, rule, "ask_user", "Nobody is at this terminal. Ask with `loop ask`, and end your turn.")
		policy = fmt.Appendf(policy, rule, "enter_plan_mode", "Nobody is at this terminal. If a maintainer should see a plan first, give it to `loop ask`.")
	}
	return policy
}

// showNotesToGemini lets Gemini read spec.NotesDir. It refuses what git ignores,
// unless .geminiignore takes that back. A repository's own file is left alone.
func showNotesToGemini(l Launch) error {
	const name = ".geminiignore"
	path, folders := filepath.Join(l.Dir, name), gitFolders(l)
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) || l.Checkout.Branch == "" || len(folders) == 0 {
		return nil
	}
	exclude := filepath.Join(folders[len(folders)-1], "info", "exclude")
	hidden, err := os.ReadFile(exclude)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if line := "\n/" + name + "\n"; !strings.Contains(string(hidden), line) {
		if err := writeFile(exclude, append(hidden, line...)); err != nil {
			return err
		}
	}
	return writeFile(path, []byte("!/"+spec.NotesDir+"/\n!/"+spec.NotesDir+"/**\n"))
}
