package remote

import (
	"context"
	"fmt"
	"path/filepath"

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

// placement refuses a name that has come to mean another kind of host: the item's files and its agent are
// still on the old one, and what was trusted to a sandbox must not run outside one.
func (p *place) placement() (placement, error) {
	s, to := p.hosts.settings.Load(), *p.assignment.Load()
	now, exists := s.Config.AllHosts()[p.name]
	if was := p.record.Load().Kind; exists && (was != "" && was != now.Kind || to.Sandboxed && !now.Sandboxed()) {
		return nil, fmt.Errorf("its kind has changed to %s since %s was started on it: put it back, and give the new host another name", now.Kind, p.item)
	}
	return s.placement(p.name, p.item, to)
}

func (o *Options) placement(name string, item spec.Ref, to Assignment) (placement, error) {
	switch settings := o.Config.AllHosts()[name]; settings.Kind {
	case config.HostSandbox:
		return o.sandbox(name, item, to), nil
	case config.HostCommand:
		return command{settings.Command, o.Boundary.Scrubbed(), wire.Order{Instance: o.Config.Instance, Item: item}}, nil
	case config.HostKubernetes:
		return o.cluster(name).Place(item), nil
	}
	return nil, fmt.Errorf("%s was started on it, but the configuration no longer has it: put it back under hosts", item)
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
