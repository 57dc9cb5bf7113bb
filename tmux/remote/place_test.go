package remote

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loop/spec"
	"loop/spec/config"
	"loop/spec/host"
	"loop/tmux/environ"
)

const testItem spec.Ref = "octo/app#1"

// fullCluster is a kubectl that makes claims, and has no room for a pod.
const fullCluster = `#!/bin/sh
cd "${0%/*}"; echo "$1 $2 $3" >>calls
case "$*" in
*"config view"*) c=$(cat context); printf '{"current-context":"%s","contexts":[{"name":"%s","context":{"namespace":"of-%s"}}]}' $c $c $c;;
*" get "*) [ ! -e claim ] || echo '{"kind":"PersistentVolumeClaim"}';;
*" patch "*) cat;;
*" create "*) grep -q '"PersistentVolumeClaim"' && touch claim || { echo exceeded quota >&2; exit 1; };;
*" delete pod,persistentvolumeclaim "*) rm claim;;
esac`

// bed has a state directory, and the files of fullCluster.
type bed struct {
	*testing.T
	dir string
}

func newBed(t *testing.T) bed {
	b := bed{t, t.TempDir()}
	t.Setenv("PATH", b.dir+":"+os.Getenv("PATH"))
	b.write("kubectl", fullCluster)
	b.write("context", "a")
	return b
}

func (b bed) write(name, text string) {
	path := filepath.Join(b.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)); err != nil {
		b.Fatal(err)
	}
}

func (b bed) read(name string) (text string, exists bool) {
	data, err := os.ReadFile(filepath.Join(b.dir, name))
	return string(data), err == nil
}

func (b bed) options(far config.Host) Options {
	cfg := &config.Config{Instance: "test", StateDir: b.dir, Hosts: map[string]config.Host{"far": far}}
	cfg.Agent.Command = []string{"true"}
	boundary, err := environ.New(cfg, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.dir}, nil)
	if err != nil {
		b.Fatal(err)
	}
	return Options{Config: cfg, Boundary: boundary, Linger: time.Hour}
}

// start returns the item's place as a new daemon has it.
func (b bed) start(far config.Host) *place {
	h := new(Hosts)
	h.Configure(b.options(far))
	b.Cleanup(h.Close)
	return h.placeAt("far", testItem)
}

var cluster = config.Host{Kind: config.HostKubernetes, Image: "agent"}

func (b bed) prepare(p *place) {
	if _, err := p.Prepare(b.Context(), spec.CheckoutPlan{Item: testItem, Branch: "loop/1"}); !strings.Contains(fmt.Sprint(err), "exceeded quota") {
		b.Fatal(err)
	}
}

func TestAnItemKeepsItsContextAndNamespace(t *testing.T) {
	b := newBed(t)
	b.prepare(b.start(cluster))
	b.write("context", "b")
	b.write("calls", "")
	moved := cluster
	moved.Namespace = "other"
	p := b.start(moved)
	b.prepare(p)
	_, _ = p.hosts.settings.Load().Screen(b.Context(), "far", host.LaunchID{Item: testItem})
	calls, _ := b.read("calls")
	for call := range strings.Lines(calls) {
		if !strings.HasPrefix(call, "--context=a --namespace=of-a ") {
			t.Errorf("kubectl %.80s", call)
		}
	}
}

func TestAnItemKeepsItsWorkspaceMode(t *testing.T) {
	b := newBed(t)
	p, reloaded := b.start(cluster), b.options(cluster)
	if _, err := p.Prepare(t.Context(), spec.CheckoutPlan{Item: testItem, Dir: b.dir}); fmt.Sprint(err) != errNoFolder("far").Error() {
		t.Errorf("for a shared folder, got %v", err)
	}
	reloaded.Config.Workspace.Mode = "dir"
	p.hosts.Configure(reloaded)
	b.prepare(p)
}

func TestAChangedInstanceOrCommandIsRefused(t *testing.T) {
	o := newBed(t).options(config.Host{Kind: config.HostCommand, Command: []string{"here"}})
	for want, was := range map[string]address{
		"<nil>":                   {Instance: "test", Command: []string{"here"}},
		"instance has changed":    {Instance: "other", Command: []string{"here"}},
		"its command has changed": {Instance: "test", Command: []string{"there"}},
	} {
		if _, _, err := o.placement(t.Context(), "far", testItem, Assignment{}, was); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAClaimThatWasNeverReachedGoesWithoutAPod(t *testing.T) {
	b := newBed(t)
	p := b.start(cluster)
	b.prepare(p)
	err := p.Remove(t.Context(), testItem, false)
	if _, kept := b.read("claim"); err != nil || kept {
		t.Errorf("got %v; kept: %v", err, kept)
	}
}

func TestAClaimThatMayHoldWorkWaitsForItsPod(t *testing.T) {
	b := newBed(t)
	b.write("claim", "")
	p := b.start(cluster)
	b.prepare(p)
	err := p.Remove(t.Context(), testItem, false)
	if _, kept := b.read("claim"); !errors.Is(err, host.ErrNoAnswer) || !kept {
		t.Errorf("Remove: got %v; kept: %v", err, kept)
	}
	if _, err := p.Log(t.Context(), host.Transcript{Item: testItem}); !strings.Contains(fmt.Sprint(err), "exceeded quota") {
		t.Errorf("Log: got %v", err)
	}
}

func TestASandboxGetsItsListWithNoLink(t *testing.T) {
	const list = "places/octo+app+1@far/sandbox/allowed"
	b := newBed(t)
	b.write(list, "old.test")
	p := b.start(config.Host{Kind: config.HostSandbox, AllowHosts: []string{"started.test"}, ReadOnly: []string{b.dir}}) // it cannot start
	_, _ = p.dial(t.Context())
	started, _ := b.read(list)
	p.hosts.Configure(b.options(config.Host{Kind: config.HostSandbox, AllowHosts: []string{"reloaded.test"}}))
	if reloaded, _ := b.read(list); started != "started.test" || reloaded != "reloaded.test" {
		t.Errorf("the list was %s, and then %s", started, reloaded)
	}
}
