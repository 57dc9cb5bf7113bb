package host

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"strings"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux"
	"loop/tmux/agent"
)

// note is what a pane is told about itself, for a daemon that finds it later.
type note struct {
	Started host.Started `json:"started"`
	Seal    string       `json:"seal"`
}

func (n note) startedIn(pane tmux.Pane) *host.Started {
	n.Started.Name, n.Started.Pane = pane.Session, pane.ID
	return &n.Started
}

// Find implements host.Host.
func (h *Local) Find(ctx context.Context, id host.LaunchID) (*host.Started, error) {
	panes, err := h.opts.Terminal.Panes(ctx)
	if errors.Is(err, tmux.ErrNoAnswer) {
		return nil, noAnswer(err)
	}
	for _, pane := range panes {
		if pane.Nonce == id.Nonce {
			notes, err := h.opts.Terminal.Notes(ctx)
			if err != nil {
				return nil, noAnswer(err)
			}
			var n note
			err = json.Unmarshal(notes[pane.Nonce], &n)
			return n.startedIn(pane), err
		}
		if pane.Item == id.Item && pane.Dead { // its death was recorded just before a crash
			h.removeDeadPane(ctx, pane.Target)
		}
	}
	return nil, err
}

// Launch implements host.Host.
func (h *Local) Launch(ctx context.Context, id host.LaunchID, in host.Workspace, resume string) (*host.Started, error) {
	if started, err := h.Find(ctx, id); err != nil {
		return nil, noAnswer(err)
	} else if started != nil {
		return started, nil
	}
	launch, n, err := h.planLaunch(id, in, resume)
	if err != nil {
		return nil, err
	}
	pane, err := h.opts.Terminal.Launch(ctx, launch)
	if errors.Is(err, tmux.ErrNoAnswer) {
		err = noAnswer(err)
	}
	return n.startedIn(pane), err
}

// planLaunch makes all that a new agent needs, and returns what to start.
func (h *Local) planLaunch(id host.LaunchID, in host.Workspace, resume string) (_ tmux.Launch, n note, _ error) {
	pane, err := h.opts.Boundary.Pane(id.Item)
	if err != nil {
		return tmux.Launch{}, n, err
	}
	env := pane.Env
	if env["PATH"], err = h.InstallTools(env["PATH"]); err != nil {
		return tmux.Launch{}, n, err
	}
	if env["LC_ALL"]+env["LC_CTYPE"]+env["LANG"] == "" { // as under a service manager
		env["LANG"] = "C.UTF-8"
		if runtime.GOOS == "darwin" {
			env["LANG"] = "en_US.UTF-8"
		}
	}
	command, err := h.profile.Command(agent.Launch{
		Item: id.Item, ID: id.Seq, Resume: resume, Dir: in.Dir, Checkout: in.Checkout, Fork: in.Fork, StateDir: h.opts.Config.StateDir,
		Executable: h.opts.Executable, Getenv: func(name string) string { return env[name] }, Log: h.opts.Log,
	})
	if err != nil {
		return tmux.Launch{}, n, err
	}
	for _, entry := range command.Env {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}

	n = note{Seal: pane.Seal, Started: host.Started{Resumed: command.Resumed, Head: in.Head, Checkout: in.Checkout, Process: spec.Process{
		Profile: h.profile.Name, Dir: in.Dir, Branch: in.Branch, Conversation: command.Conversation,
		Confirms: h.profile.Confirms, MidTurn: h.profile.MidTurn,
	}}}
	data, err := json.Marshal(n)
	return tmux.Launch{Item: id.Item, Nonce: id.Nonce, Dir: in.Dir, Argv: command.Argv, Env: env, Absent: pane.Absent, Note: data}, n, err
}
