package host

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux"
	"loop/tmux/agent"
	"loop/tmux/environ"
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
	if slices.ContainsFunc(panes, func(p tmux.Pane) bool { return p.Item == id.Item && !p.Dead }) {
		return nil, host.ErrOtherAgent
	}
	return nil, err
}

func (h *Local) Running(ctx context.Context) ([]host.Found, error) {
	panes, err := h.opts.Terminal.Panes(ctx)
	panes = slices.DeleteFunc(panes, func(p tmux.Pane) bool { return p.Item == "" || p.Dead })
	var notes map[string][]byte
	if err == nil && len(panes) > 0 {
		notes, err = h.opts.Terminal.Notes(ctx)
	}
	if err != nil {
		return nil, noAnswer(err)
	}
	var running []host.Found
	for _, pane := range panes {
		var n note
		_ = json.Unmarshal(notes[pane.Nonce], &n) // without it, the agent can still be watched and ended
		id := host.LaunchID{Item: pane.Item, Seq: agent.LastLaunch(h.opts.Config.StateDir, pane.Item), Nonce: pane.Nonce}
		running = append(running, host.Found{ID: id, Started: *n.startedIn(pane), Prompted: pane.Sent > 0})
	}
	return running, nil
}

func (h *Local) Launch(ctx context.Context, id host.LaunchID, in host.Workspace, how host.LaunchSpec) (*host.Started, error) {
	if started, err := h.Find(ctx, id); errors.Is(err, host.ErrOtherAgent) {
		return nil, err
	} else if err != nil {
		return nil, noAnswer(err)
	} else if started != nil {
		return started, nil
	}
	launch, n, err := h.planLaunch(id, in, how)
	if err != nil {
		return nil, err
	}
	if err := h.opts.noteLaunch(ctx, id); err != nil {
		return nil, noAnswer(err)
	}
	pane, err := h.opts.Terminal.Launch(ctx, launch)
	if errors.Is(err, tmux.ErrNoAnswer) {
		err = noAnswer(err)
	}
	return n.startedIn(pane), err
}

// sessionEnvironment returns the environment of an item's agent and of its scripts.
func (h *Local) sessionEnvironment(item spec.Ref, port int) (environ.Pane, error) {
	pane, err := h.opts.Boundary.Pane(item)
	if err != nil {
		return pane, err
	}
	env := pane.Env
	if env["LC_ALL"]+env["LC_CTYPE"]+env["LANG"] == "" { // as under a service manager
		env["LANG"] = "C.UTF-8"
		if runtime.GOOS == "darwin" {
			env["LANG"] = "en_US.UTF-8"
		}
	}
	if port != 0 {
		env[environ.Port] = strconv.Itoa(port)
	}
	env["PATH"], err = h.toolsFor(item, env["PATH"])
	return pane, err
}

// profileOf returns an item's agent: the named one, or else the one that is configured for its repository.
func (h *Local) profileOf(item spec.Ref, name string, command []string, patterns *spec.Patterns) (*agent.Profile, error) {
	settings := h.opts.Config.For(item.Repo()).Agent
	if name != "" {
		settings = settings.As(name)
	}
	if name != "" && len(command) > 0 {
		settings.Command = command
	}
	if patterns != nil {
		settings.ReadyPattern, settings.BlockedPattern = patterns.Ready, patterns.Blocked
	}
	return agent.New(settings)
}

// planLaunch makes all that a new agent needs, and returns what to start.
func (h *Local) planLaunch(id host.LaunchID, in host.Workspace, how host.LaunchSpec) (_ tmux.Launch, n note, _ error) {
	profile, err := h.profileOf(id.Item, how.Profile, how.Command, nil)
	if err != nil {
		return tmux.Launch{}, n, err
	}
	pane, err := h.sessionEnvironment(id.Item, how.Port)
	if err != nil {
		return tmux.Launch{}, n, err
	}
	env := pane.Env
	command, err := profile.Command(agent.Launch{
		Item: id.Item, ID: id.Seq, Resume: how.Resume, Dir: in.Dir, Checkout: in.Checkout, Fork: in.Fork, StateDir: h.opts.Config.StateDir,
		Executable: h.opts.Executable, Getenv: func(name string) string { return env[name] }, Log: h.opts.Log,
		ReadOnly: how.ReadOnly, NoPush: how.NoPush, Relay: h.opts.Config.For(id.Item.Repo()).Ticket.Relay,
	})
	if err != nil {
		return tmux.Launch{}, n, err
	}
	for _, entry := range command.Env {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}

	n = note{Seal: pane.Seal, Started: host.Started{Resumed: command.Resumed, Head: in.Head, Checkout: in.Checkout, Process: spec.Process{
		Profile: profile.Name, Dir: in.Dir, Branch: in.Branch, Conversation: command.Conversation,
		Confirms: profile.Confirms, MidTurn: profile.MidTurn,
	}}}
	data, err := json.Marshal(n)
	return tmux.Launch{Item: id.Item, Nonce: id.Nonce, Dir: in.Dir, Argv: command.Argv, Env: env, Absent: pane.Absent, Note: data}, n, err
}
