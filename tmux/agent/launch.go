package agent

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"loop/spec"
)

// Launch is one start of an agent.
type Launch struct {
	Item spec.Ref
	ID   int64 // Session.Launch
	// Resume is the conversation to go on with, if Session.Resumable.
	Resume string

	Dir  string // where the agent runs; it exists
	Fork bool   // Dir holds a fork's code, which is never trusted

	StateDir   string
	Executable string // this loop, for the hooks to run
	// Getenv looks into the environment that the agent will have, for HOME and
	// the variables that move an agent's settings.
	Getenv func(name string) string
	Log    *slog.Logger
}

// Command is what to start.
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
	if err := Forget(l.StateDir, l.Item); err != nil {
		return Command{}, err
	}
	spool := spoolPath(l.StateDir, l.Item, l.ID)
	if err := writeFile(spool, nil); err != nil {
		return Command{}, fmt.Errorf("create the hook spool: %w", err)
	}
	c.Env = []string{SpoolEnv + "=" + spool}
	c.Conversation, c.Resumed = l.Resume, l.Resume != ""
	if p.ownsID && !c.Resumed {
		c.Conversation = newConversation()
	}
	if err := p.start(l, &c); err != nil {
		return Command{}, fmt.Errorf("prepare %s: %w", p.Name, err)
	}
	if p.trustWorkspace && !l.Fork {
		// The agent can still start, and its dialog is held and reported like any other.
		if err := p.trust(l, &c); err != nil {
			l.Log.Warn("could not trust the folder; the agent will ask", "item", l.Item, "dir", l.Dir, "error", err)
		}
	}
	return c, nil
}

// Forget removes the files that were kept for an item's launches. Call it once
// the agent has ended and its Spool has been read for the last time.
func Forget(stateDir string, item spec.Ref) error {
	return os.RemoveAll(itemDir(stateDir, item))
}

// itemDir is one level below spoolDir, which Record relies on.
func itemDir(stateDir string, item spec.Ref) string {
	return filepath.Join(stateDir, spoolDir, strings.NewReplacer("/", "+", "#", "+").Replace(string(item)))
}

// verbs are the commands that an agent may run without asking. They reach only
// the configured repositories, and none of them steers a session.
var verbs = []string{"loop ask", "loop comment", "loop ticket", "loop pr"}

// hookCommand is the shell command that reports a signal. It is the same for
// every launch, so that an agent that has hooks reviewed asks only once.
func hookCommand(l Launch, signal string) string {
	return "'" + strings.ReplaceAll(l.Executable, "'", `'\''`) + "' hook " + signal
}

// writeFile replaces a private file in one step.
func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// newConversation returns a random UUID.
func newConversation() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
