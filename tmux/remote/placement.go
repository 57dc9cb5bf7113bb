package remote

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"loop/spec"
	"loop/spec/config"
	"loop/tmux/remote/kube"
	"loop/tmux/remote/resident"
	"loop/tmux/remote/sandbox"
	"loop/tmux/remote/wire"
)

// placement is how one kind of host keeps an item's place.
type placement interface {
	// Dial reaches the place's `loop host`, to join or to visit it.
	Dial(context.Context, wire.Op) (wire.Conn, error)
	// Shut stops or erases the place.
	Shut(context.Context, wire.Op) error
}

// refuseMove fails if a host's name has come to mean somewhere else: the item's files and its agent are
// still on the old host, and what was trusted to a sandbox must not run outside one.
func (o *Options) refuseMove(name string, item spec.Ref, to Assignment, was address) error {
	now, exists := o.Config.AllHosts()[name]
	var change string
	switch {
	case !exists:
		return fmt.Errorf("%s was started on it, but the configuration no longer has it: put it back under hosts", item)
	case was.Kind != "" && was.Kind != now.Kind, to.Sandboxed && !now.Sandboxed():
		change = "its kind has changed to " + now.Kind
	case was.Instance == "", now.Kind == config.HostSandbox:
		return nil
	case was.Instance != o.Config.Instance:
		return fmt.Errorf("instance has changed since %s was started on it: put it back to %s", item, was.Instance)
	case !slices.Equal(was.Command, now.Command):
		change = "its command has changed"
	default:
		return nil
	}
	return fmt.Errorf("%s since %s was started on it: put it back, and give the new host another name", change, item)
}

// placement returns an item's place where it was, or else where the configuration and kubectl now put it.
func (o *Options) placement(ctx context.Context, name string, item spec.Ref, to Assignment, was address) (_ placement, at address, err error) {
	if err := o.refuseMove(name, item, to, was); err != nil {
		return nil, at, err
	}
	settings := o.Config.AllHosts()[name]
	at = address{Kind: settings.Kind, Instance: o.Config.Instance, Command: settings.Command}
	switch settings.Kind {
	case config.HostSandbox:
		return o.sandbox(name, item, to), at, nil
	case config.HostCommand:
		return command{settings.Command, o.Boundary.Scrubbed(), wire.Order{Instance: o.Config.Instance, Item: item}}, at, nil
	case config.HostKubernetes:
		cluster := o.cluster(name)
		if at.Context, at.Namespace = was.Context, was.Namespace; was.Instance == "" {
			at.Context, at.Namespace, err = cluster.Resolve(ctx)
		}
		cluster.Context, cluster.Namespace = at.Context, at.Namespace
		return cluster.Place(item), at, err
	}
	return nil, at, fmt.Errorf("%s has no place on a host of kind %s", item, settings.Kind)
}

func (p *place) placement(ctx context.Context) (placement, address, error) {
	kind, at, err := p.hosts.settings.Load().placement(ctx, p.name, p.item, *p.assignment.Load(), p.record.Load().address)
	if pod, ok := kind.(kube.Place); ok {
		pod.Claimed = func() error { return p.update(func(r *record) { r.address, r.Empty = at, true }) }
		kind = pod
	}
	return kind, at, err
}

func (o *Options) cluster(name string) kube.Cluster {
	return kube.Cluster{Host: o.Config.AllHosts()[name], Name: name, Instance: o.Config.Instance, Env: o.Boundary.Scrubbed()}
}

func (o *Options) sandbox(name string, item spec.Ref, to Assignment) sandbox.Sandbox {
	agent := o.Config.For(item.Repo()).Agent
	if to.Profile != "" && len(to.Command) > 0 {
		agent.Profile, agent.Command = to.Profile, to.Command
	}
	private := []string{o.Config.Path, o.Config.Env.File, o.Boundary.Getenv("HOME")}
	if app := o.Config.GitHub.App; app != nil {
		private = append(private, app.PrivateKeyFile)
	}
	return sandbox.Sandbox{
		Host: o.Config.AllHosts()[name], Folder: resident.Folder(filepath.Join(placeDir(o.Config, name, item), "sandbox")),
		Profile: agent.Profile, Programs: []string{agent.Command[0], o.Config.Tmux.Binary, "git"}, Executable: o.Executable,
		StateDir: o.Config.StateDir, Private: private, Env: o.Boundary.ForGit(), Getenv: o.Boundary.Getenv,
	}
}

// command is an argv that runs a program on another machine.
type command struct {
	argv, env []string
	order     wire.Order
}

func (c command) Dial(_ context.Context, op wire.Op) (wire.Conn, error) {
	c.order.Op = op
	return wire.Start(c.argv, c.env, c.order)
}

func (c command) Shut(ctx context.Context, op wire.Op) error {
	conn, err := c.Dial(ctx, op)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err = greet(ctx, conn); err != nil {
		return err
	}
	_ = wire.WriteLine(conn, wire.Hello{}) // if it fails, the second greeting is missing
	_, err = greet(ctx, conn)
	return err
}
