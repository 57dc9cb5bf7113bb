package host_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loop/spec"
	"loop/spec/config"
	"loop/spec/host"
	"loop/spec/scenarios/hosts"
	"loop/spec/scenarios/standin"
	"loop/tmux/environ"
	localhost "loop/tmux/host"
	"loop/tmux/remote"
	"loop/tmux/workspace"
)

func init() { hosts.Main() }

func TestAHostOverPlainStdioConforms(t *testing.T) { conformRemotely(t, hosts.Stdio) }

// conformRemotely runs the suite on a kind of host, where this program is both loop and the agent.
func conformRemotely(t *testing.T, kind hosts.Kind) {
	conform(t, func(t *testing.T) machine {
		home, gitHub, cfg := t.TempDir(), t.TempDir(), config.Default()
		self, err := os.Executable()
		if err != nil {
			t.Fatal(err)
		}
		far := kind(t, self)
		env := append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}, far.Env...)
		m := machine{Agent: standin.Agent{Dir: far.Shared}}
		cfg.Instance, cfg.StateDir, cfg.Workspace.CloneURL = far.Instance, filepath.Join(home, "state"), gitHub
		cfg.Agent.Profile, cfg.Agent.Command, cfg.Agent.BlockedPattern = "generic", m.Agent.Command(), standin.DialogText
		cfg.Hosts = map[string]config.Host{"far": far.Host}

		var daemon *remote.Hosts
		m.Git = func(dir string, args ...string) string {
			if dir != "" {
				script := "git"
				for _, arg := range args {
					script += " " + spec.ShellQuote(arg)
				}
				var n int
				_, _ = fmt.Sscan(filepath.Base(dir), &n) // else the script finds no such item
				result, err := daemon.Run(t.Context(), host.Script{Item: launchID(n).Item, Dir: dir, Text: script, Timeout: time.Minute})
				if err != nil || result.Status != 0 {
					t.Fatalf("%s: %v %+v", script, err, result)
				}
				return strings.TrimSpace(result.Output)
			}
			git := exec.Command("git", args...)
			git.Dir, git.Env = gitHub, env
			out, err := git.CombinedOutput()
			if err != nil {
				t.Fatalf("git %v: %v\n%s", args, err, out)
			}
			return strings.TrimSpace(string(out))
		}
		m.Git("", "config", "--global", "user.name", "Test")
		m.Git("", "config", "--global", "user.email", "test@example.com")
		m.Git("", "init", "--initial-branch=main")
		m.Git("", "commit", "--allow-empty", "--message", "Begin")
		m.Connect = func() host.Host {
			if daemon != nil {
				daemon.Close()
			}
			boundary, err := environ.New(cfg, env, nil)
			if err != nil {
				t.Fatal(err)
			}
			workspaces := workspace.New(workspace.Options{Config: cfg, Env: env})
			local, err := localhost.New(localhost.Options{Config: cfg, Boundary: boundary, Workspaces: workspaces})
			if err != nil {
				t.Fatal(err)
			}
			daemon = new(remote.Hosts)
			daemon.Configure(remote.Options{
				Config: cfg, Boundary: boundary, Local: local, Workspaces: workspaces, Executable: self,
				Assigned: func(context.Context, spec.Ref) (remote.Assignment, error) {
					return remote.Assignment{Settings: spec.Settings{Host: "far"}}, nil
				},
			})
			return daemon
		}
		t.Cleanup(func() {
			daemon.Close()
			hosts.EndSandboxes(t, cfg.StateDir)
		})
		return m
	})
}
