package deliver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"loop/dispatch/workspace"
	"loop/spec"
	"loop/tmux"
	"loop/tmux/agent"
)

// listTries is how often in a row tmux must fail to list its panes before a launch
// fails. A passing error may hide an agent that has started; the ticket must hear of a lasting one.
const listTries = 5

// note is what a pane is told about itself, for a daemon that finds it later.
type note struct {
	Started spec.SessionReport `json:"started"`
	Seal    string             `json:"seal"`
}

func (w *worker) launch(ctx context.Context, it *spec.Item) error {
	pane, started, err := w.adoptOrStart(ctx, it)
	switch {
	case errors.Is(err, tmux.ErrNoAnswer):
		return err // it may be running: a failure would launch a second agent
	case diskFull(err):
		return err
	case err != nil:
		report := spec.SessionReport{Error: err.Error(), Offline: errors.Is(err, workspace.ErrOffline), Fault: launchFault(err)}
		return w.fail(ctx, w.event(spec.SessionFailed, report))
	}
	started.Name, started.Pane = pane.Session, pane.ID
	return w.report(ctx, w.event(spec.SessionStarted, started))
}

func (w *worker) adoptOrStart(ctx context.Context, it *spec.Item) (tmux.Pane, spec.SessionReport, error) {
	var n note
	panes, err := w.Terminal.Panes(ctx)
	if err != nil {
		if w.unlisted++; w.unlisted < listTries {
			err = fmt.Errorf("%w: %w", tmux.ErrNoAnswer, err)
		}
		return tmux.Pane{}, n.Started, err
	}
	w.unlisted = 0
	for _, pane := range panes {
		if pane.Nonce == w.target.Nonce {
			notes, err := w.Terminal.Notes(ctx)
			if err != nil {
				return pane, n.Started, errors.Join(tmux.ErrNoAnswer, err)
			}
			err = json.Unmarshal(notes[pane.Nonce], &n)
			return pane, n.Started, err
		}
		if pane.Item == w.ref && pane.Dead { // its death was recorded just before a crash
			w.remove(ctx, pane.Target)
		}
	}
	launch, started, err := w.plan(ctx, it)
	if err != nil {
		return tmux.Pane{}, started, err
	}
	pane, err := w.Terminal.Launch(ctx, launch)
	return pane, started, err
}

// plan makes all that a new agent needs, and returns what to start and what to report then.
func (w *worker) plan(ctx context.Context, it *spec.Item) (_ tmux.Launch, started spec.SessionReport, _ error) {
	checkout, err := w.checkOut(ctx, it)
	if err != nil {
		return tmux.Launch{}, started, err
	}
	pane, err := w.Boundary.Pane(w.ref)
	if err != nil {
		return tmux.Launch{}, started, err
	}
	env := pane.Env
	if env["PATH"], err = w.all.installTools(env["PATH"]); err != nil {
		return tmux.Launch{}, started, err
	}
	if env["LC_ALL"]+env["LC_CTYPE"]+env["LANG"] == "" { // as under a service manager
		env["LANG"] = "C.UTF-8"
		if runtime.GOOS == "darwin" {
			env["LANG"] = "en_US.UTF-8"
		}
	}

	profile := w.all.profile
	launch := agent.Launch{
		Item: w.ref, ID: w.id, Dir: checkout.Dir, Checkout: checkout.Checkout, Fork: checkout.Fork, StateDir: w.Config.StateDir,
		Executable: w.Executable, Getenv: func(name string) string { return env[name] }, Log: w.Log,
	}
	if it.Session.Resumable && w.profile.Name == profile.Name { // no agent can resume another's conversation
		launch.Resume = it.Session.Conversation
	}
	command, err := profile.Command(launch)
	if err != nil {
		return tmux.Launch{}, started, err
	}
	for _, entry := range command.Env {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}

	started.Resumed, started.Checkout = command.Resumed, checkout.Checkout
	started.Process = spec.Process{
		Profile: profile.Name, Dir: checkout.Dir, Branch: checkout.Branch, Conversation: command.Conversation,
		Confirms: profile.Confirms, MidTurn: profile.MidTurn,
	}
	if it.Via != "" {
		started.Head = checkout.Head
	}
	data, err := json.Marshal(note{Started: started, Seal: pane.Seal})
	return tmux.Launch{
		Item: w.ref, Nonce: w.target.Nonce, Dir: checkout.Dir, Argv: command.Argv, Env: env, Absent: pane.Absent, Note: data,
	}, started, err
}
