package agent

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"loop/spec/host"
)

// codex is Codex CLI. It would take a CR at once, but any dialog would too, so
// the CR waits until the paste shows in the box.
var codex = Profile{
	Name:     "codex",
	Gap:      50 * time.Millisecond,
	Confirms: true,

	start:     startCodex,
	allow:     allowCodex,
	neverAsks: codexNeverAsks,
	trust: func(l Launch, c *Command) error {
		c.add("-c", "projects={"+quote(l.Dir)+`={trust_level="trusted"}}`)
		return nil
	},
	read: readCodex,
	log:  codexLog,

	readOnly:        codexReadOnly,
	leaveReadOnly:   codexLeaveReadOnly,
	hookHidesDialog: true,
	stopCommand:     codexStop,
	interruptedLine: mustCompile(`^■ Conversation interrupted`),
	stoppedLine:     mustCompile(`^• Stopping all background terminals`),

	readyTitle:  mustCompile(`codex$`),
	dialogTitle: mustCompile(`^\[ . \] Action Required`),
	busyTitle:   mustCompile(`^[⠀-⣿] `),
	box: &box{
		marker:  mustCompile(`^[›!] `),
		prompt:  mustCompile(`^›`),
		indent:  2,
		folded:  mustCompile(`^\[PastedContent\d+chars\](#\d+)?$`),
		option:  mustCompile(`^› \d+\. `),
		working: mustCompile(`esc to interrupt\)`),
		cursor:  true,
	},
}

var codexHooks = []hook{
	{"SessionStart", host.SignalStarted},
	{"UserPromptSubmit", host.SignalPrompt},
	{"Stop", host.SignalStopped},
	{"PermissionRequest", HookRequest},
	{"PreToolUse", HookRelay},
}

// codexHookTimeout is Codex's own default, in seconds.
const codexHookTimeout = 600

func startCodex(l Launch, c *Command) error {
	c.addOnce("--no-daemon")               // a shared server would run turns with another pane's environment
	c.add("-c", "allow_login_shell=false") // a login shell resets PATH, and loses loop
	c.add("-c", `tui.terminal_title=["activity","app-name"]`)
	var reviewed []string
	for _, h := range codexHooks {
		command, timeout := quote(h.command(l)), strconv.Itoa(cmp.Or(h.timeout(), codexHookTimeout))
		group := `{hooks=[{type="command",command=` + command + `,timeout=` + timeout + `}]}`
		own := regexp.MustCompile(`^(-c=?|--config=)?\s*hooks\.` + h.event + `\s*=\s*\[`)
		if i := slices.IndexFunc(c.Argv, own.MatchString); i >= 0 {
			start := own.FindString(c.Argv[i])
			c.Argv[i] = start + group + "," + c.Argv[i][len(start):] // a second setting would replace the user's
		} else {
			c.add("-c", "hooks."+h.event+"=["+group+"]")
		}
		reviewed = append(reviewed, codexReview(h.event, command, timeout))
	}
	c.add("-c", "hooks.state={"+strings.Join(reviewed, ",")+"}")
	if c.Resumed {
		c.add("resume", c.Conversation)
	}
	return nil
}

var wordStart = regexp.MustCompile(`\B[A-Z]`)

// codexReview marks one of loop's own hooks as reviewed, for this launch. Any
// other hook still needs a person, and so does this one if the hash changes.
func codexReview(event, quotedCommand, timeout string) string {
	name := strings.ToLower(wordStart.ReplaceAllString(event, "_$0"))
	identity := `{"event_name":"` + name + `","hooks":[{"async":false,"command":` + quotedCommand + `,"timeout":` + timeout + `,"type":"command"}]}`
	return fmt.Sprintf(`"/<session-flags>/config.toml:%s:0:0"={trusted_hash="sha256:%x"}`, name, sha256.Sum256([]byte(identity)))
}

// codexBypass is the long form of --yolo.
const codexBypass = "--dangerously-bypass-approvals-and-sandbox"

func codexNeverAsks(c Command, _ func(string) string) bool {
	return c.has(codexBypass, "--yolo") || codexSandbox(c) == "danger-full-access"
}

func codexSandbox(c Command) string { return cmp.Or(c.value("--sandbox"), c.value("-s")) }

func codexReadOnly(c *Command) {
	c.remove("codex", []string{codexBypass, "--yolo", "--full-auto"}, []string{"--sandbox", "-s", "--add-dir"})
	c.add("--sandbox", "read-only")
}

var codexSandboxSetting = regexp.MustCompile(`(?m)^(?:-c=?|--config=)?\s*sandbox_mode\s*=\s*["']?([a-z-]+)`)

// codexLeaveReadOnly names a sandbox, since a conversation otherwise resumes in the one that it had.
func codexLeaveReadOnly(l Launch, c *Command) {
	if c.has(codexBypass, "--yolo", "--full-auto", "--sandbox", "-s") {
		return
	}
	settings, _ := os.ReadFile(codexHome(l) + "/config.toml") // a missing file sets nothing
	topLevel, _, _ := strings.Cut("\n"+string(settings), "\n[")
	if chosen := codexSandboxSetting.FindStringSubmatch(strings.Join(c.Argv, "\n") + topLevel); chosen != nil {
		c.add("--sandbox", chosen[1])
	} else if !l.Fork { // its default in a trusted folder
		c.add("--sandbox", "workspace-write")
	}
}

func codexHome(l Launch) string { return cmp.Or(l.Getenv("CODEX_HOME"), l.Getenv("HOME")+"/.codex") }

// codexGit runs outside the sandbox. A command line leaves it only if all its parts may, and these
// are the ones that go with a push. The git commands that can discard work run inside.
var codexGit = []string{"loop git", "cd", "git add", "git commit", "git diff", "git log", "git rev-parse", "git show", "git status"}

// allowCodex lets commands run outside the sandbox, which blocks the control
// socket and the network, and lets git write its own folders from inside.
func allowCodex(l Launch, r rules, c *Command) error {
	prefixes := r.prefixes
	if r.git && !l.ReadOnly {
		prefixes = slices.Concat(prefixes, codexGit)
		if err := addCodexFolders(l, c, gitFolders(l)); err != nil {
			l.Log.Warn("Codex's sandbox may not let git write its own folder", "item", l.Item, "error", err)
		}
	}
	var text strings.Builder
	for _, prefix := range prefixes {
		fmt.Fprintf(&text, "prefix_rule(pattern=%s, decision=\"allow\")\n", quoteAll(strings.Fields(prefix)))
	}
	return writeCodexRules(l, text.String())
}

// addCodexFolders makes folders writable in the sandbox. Codex exits at --add-dir
// if its sandbox turns out to be read-only, and the setting replaces the user's own list.
func addCodexFolders(l Launch, c *Command, folders []string) error {
	const setting = "writable_roots"
	if codexSandbox(*c) == "workspace-write" {
		for _, folder := range folders {
			c.add("--add-dir", folder)
		}
		return nil
	}
	own := strings.Join(c.Argv, " ")
	for _, dir := range []string{codexHome(l), l.Dir + "/.codex", "/etc/codex"} {
		settings, _ := os.ReadFile(dir + "/config.toml") // a missing file sets nothing
		own += string(settings)
	}
	if strings.Contains(own, setting) {
		return errors.New("your settings have " + setting + ", which loop will not replace: add --sandbox workspace-write to agent.command")
	}
	c.add("-c", "sandbox_workspace_write."+setting+"="+quoteAll(folders))
	return nil
}

// writeCodexRules saves rules, which Codex takes only from files. One in the
// workspace, hidden from git, leaves the user's other sessions alone.
func writeCodexRules(l Launch, rules string) error {
	root, err := os.OpenRoot(l.Dir) // no link in the checkout leads out of it
	if err != nil {
		return err
	}
	defer root.Close()
	const dir = ".codex/rules/"
	if err := root.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// A rename replaces a link of that name, where a write would go through it.
	write := func(name, text string) error {
		return renameio.WriteFile(dir+name, []byte(text), 0o644, renameio.WithRoot(root))
	}
	if _, err := root.Lstat(dir + ".gitignore"); errors.Is(err, fs.ErrNotExist) {
		if err := write(".gitignore", "/.gitignore\n/loop.rules\n"); err != nil {
			return err
		}
	}
	return write("loop.rules", rules)
}
