package agent

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/tidwall/gjson"
)

// gemini is Gemini CLI. It takes a CR that closely follows a paste for a new line.
var gemini = Profile{
	Name:     "gemini",
	Gap:      150 * time.Millisecond,
	Confirms: true,

	ownsID: true,
	start:  startGemini,
	allow:  allowGemini,
	trust: func(_ Launch, c *Command) error {
		c.addOnce("--skip-trust")
		return nil
	},
	read: readGemini,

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
	{"SessionStart", SignalStarted},
	{"BeforeAgent", SignalPrompt},
	{"AfterAgent", SignalStopped},
	{"Notification", SignalDialog},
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
	dir := filepath.Join(home, ".gemini", "extensions", pluginName)
	if _, err := os.Stat(dir); err != nil {
		l.Log.Info("installing loop's hooks as a Gemini extension", "dir", dir)
	}
	return writePlugin(l, dir, "gemini-extension.json", geminiHooks)
}

// allowGemini adds a policy; --allowed-tools would deny every other command.
// --policy replaces the user's policies, so it has to name them too.
func allowGemini(l Launch, c *Command) error {
	home, err := l.home("GEMINI_CLI_HOME")
	if err != nil {
		return err
	}
	policy := filepath.Join(itemDir(l.StateDir, l.Item), "verbs.toml")
	rule := "[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = " + quotedVerbs("loop ") + "\ndecision = \"allow\"\npriority = 0\n"
	if err := writeFile(policy, []byte(rule)); err != nil {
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

var geminiRefusal = regexp.MustCompile(`UNAUTHENTICATED|API key not valid|RESOURCE_EXHAUSTED`)

func readGemini(line gjson.Result) entry {
	switch line.Get("type").Str {
	case "user":
		return entry{prompts: texts(line.Get("content"))}
	case "error":
		return entry{refused: geminiRefusal.MatchString(line.Get("content").Str)}
	}
	return entry{}
}
