package agent

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/google/uuid"

	"loop/spec"
)

// Launch is one start of an agent.
type Launch struct {
	Item spec.Ref
	ID   int64 // Session.Launch
	// Resume is the conversation to go on with, if Session.Resumable.
	Resume string

	Dir      string        // where the agent runs; it exists
	Checkout spec.Checkout // zero if Dir is no checkout of loop's
	Fork     bool          // Dir holds a fork's code, which is never trusted

	ReadOnly bool // the agent runs in its read-only mode, whichever agent.command names
	NoPush   bool // no push is pre-allowed
	Relay    bool // a request's hook waits for a verdict

	StateDir   string
	Executable string // this loop, for the hooks to run
	// Getenv looks into the environment that the agent will have, for HOME and
	// the variables that move an agent's settings.
	Getenv func(name string) string
	Log    *slog.Logger
}

type Command struct {
	Argv []string
	// Env holds NAME=value pairs to add to the pane's environment. None is secret.
	Env []string
	// Conversation is its id, where that is known before the agent says so.
	Conversation string
	// Resumed says that Launch.Resume was asked for. The generic profile cannot.
	Resumed bool
}

// Command prepares a launch: it empties the launch's spool, removes the item's
// older ones, trusts the folder if it may, and returns what to start. Call it
// only when a process is about to be started, not to adopt one. If a crash
// repeats it, a new conversation gets a new id, since agents refuse a used one;
// after adopting, the id comes from the Spool.
func (p *Profile) Command(l Launch) (Command, error) {
	c := Command{Argv: slices.Clone(p.command)}
	if p.start == nil {
		return c, nil
	}
	if err := os.RemoveAll(itemDir(l.StateDir, l.Item)); err != nil {
		return Command{}, err
	}
	spool := spoolPath(l.StateDir, l.Item, l.ID)
	if err := writeFile(spool, nil); err != nil {
		return Command{}, fmt.Errorf("create the hook spool: %w", err)
	}
	c.Env = []string{SpoolEnv + "=" + spool}
	c.Conversation, c.Resumed = l.Resume, l.Resume != ""
	if p.ownsID && !c.Resumed {
		c.Conversation = uuid.NewString()
	}
	dir, err := filepath.EvalSymlinks(l.Dir) // agents know a folder by its real path
	if err != nil {
		return Command{}, fmt.Errorf("find the agent's directory: %w", err)
	}
	l.Dir = dir
	if err := p.chooseMode(l, &c); err != nil {
		return Command{}, fmt.Errorf("note the agent's mode: %w", err)
	}
	allowed := p.rules(l)
	if allowed.git {
		c.Env = append(c.Env, l.gitGuard().variable())
	}

	// Without these two the agent still runs, and its dialog is reported like any other.
	if err := p.allow(l, allowed, &c); err != nil {
		l.Log.Warn("the agent will ask before it runs loop's commands, git or those in agent.allow", "item", l.Item, "error", err)
	}
	if p.trustWorkspace && !l.Fork {
		if err := p.trust(l, &c); err != nil {
			l.Log.Warn("the agent will ask whether to trust its folder", "item", l.Item, "dir", l.Dir, "error", err)
		}
	}
	if l.Fork && p.distrust != nil { // the item's folder may have held other code before
		if err := p.distrust(l, &c); err != nil {
			return Command{}, fmt.Errorf("make sure that %s does not trust a fork: %w", p.Name, err)
		}
	}
	if err := p.start(l, &c); err != nil {
		return Command{}, fmt.Errorf("prepare %s: %w", p.Name, err)
	}
	return c, nil
}

// chooseMode puts the agent in its read-only mode, or takes a resumed conversation out of it.
// A file, which outlasts the launch, says that the item's conversation has been read-only.
func (p *Profile) chooseMode(l Launch, c *Command) error {
	mark := filepath.Join(l.StateDir, spoolDir, "read-only", l.Item.FileName())
	_, err := os.Stat(mark)
	switch {
	case l.ReadOnly:
		p.readOnly(c)
		return writeFile(mark, nil)
	case err != nil:
	case !c.Resumed:
		return os.Remove(mark)
	case p.leaveReadOnly != nil:
		p.leaveReadOnly(l, c)
	}
	return nil
}

// home returns a folder of the agent's: the one in a variable, or else HOME.
func (l Launch) home(variable string) (string, error) {
	if dir := cmp.Or(l.Getenv(variable), l.Getenv("HOME")); filepath.IsAbs(dir) {
		return dir, nil
	}
	return "", fmt.Errorf("neither %s nor HOME is an absolute path", variable)
}

// Forget removes the files that were kept for a launch, unless a later one has replaced
// them. Call it once the agent has ended and its Spool has been read for the last time.
func Forget(stateDir string, item spec.Ref, launch int64) error {
	if _, err := os.Stat(spoolPath(stateDir, item, launch)); err != nil {
		return nil
	}
	return os.RemoveAll(itemDir(stateDir, item))
}

// itemDir is one level below spoolDir, which StateDirOf relies on.
func itemDir(stateDir string, item spec.Ref) string {
	return filepath.Join(stateDir, spoolDir, item.FileName())
}

// writeFile replaces a private file in one step.
func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
