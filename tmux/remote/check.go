package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"loop/spec"
	"loop/spec/config"
	"loop/spec/host"
	"loop/tmux/remote/sandbox"
)

// trialItem cannot be a real item, since GitHub allows no owner of that name.
var trialItem = spec.NewRef("loop--doctor/trial", 1)

// Check says whether an agent of this configuration could start on its host, and what it would find. It leaves nothing behind.
func (o Options) Check(ctx context.Context) (found string, err error) {
	name := o.Config.Agent.Host
	switch settings := o.Config.AllHosts()[name]; {
	case o.Config.Workspace.Mode == "dir":
		return "", errNoFolder(name)
	case settings.Kind == config.HostKubernetes:
		return "the cluster would take its pod and claim; the image was not tried", o.cluster(name).Check(ctx, trialItem)
	case settings.Kind == config.HostSandbox:
		if _, err := sandbox.Available(); err != nil {
			return "", err
		}
	}
	h := new(Hosts)
	h.Configure(o)
	defer h.Close()
	p := h.placeAt(name, trialItem)
	defer os.RemoveAll(p.dir)
	script := fmt.Sprintf(`for program in git %s; do command -v "$program" || { echo "$program is not on its PATH: install it there"; exit 1; }; done`,
		spec.ShellQuote(o.Config.Agent.Command[0]))
	result, err := p.Run(ctx, host.Script{Item: trialItem, Dir: "/", Text: script, Timeout: time.Minute})
	lines := strings.Split(spec.Printable(strings.TrimSpace(result.Output)), "\n")
	if err == nil && result.Status != 0 {
		err = errors.New(lines[len(lines)-1])
	}
	if left := p.erase(ctx); err == nil {
		err = left
	}
	return "it has tmux, " + strings.Join(lines, " and "), err
}

func errNoFolder(name string) error {
	return fmt.Errorf("host %s cannot share a folder of this machine: set workspace.mode to worktree, or agent.host to local", name)
}

// Strays returns what the named cluster has of this instance's that the state directory does not know.
func (o Options) Strays(ctx context.Context, name string) (strays []string, _ error) {
	objects, err := o.cluster(name).List(ctx)
	for _, object := range objects {
		if readRecord(placeDir(o.Config, name, object.Item)).Item == "" {
			strays = append(strays, fmt.Sprintf("%s, of %s", object.Name, object.Item))
		}
	}
	return strays, err
}
