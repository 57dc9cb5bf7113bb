package host_test

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"loop/spec/config"
	"loop/spec/host"
	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/standin"
	"loop/tmux/agent"
	"loop/tmux/environ"
	localhost "loop/tmux/host"
	"loop/tmux/tmuxtest"
	"loop/tmux/workspace"
)

func TestMain(m *testing.M) {
	standin.Main()
	mimic.Main()
	if len(os.Args) == 3 && os.Args[1] == "hook" { // this program stands in for loop, and has no daemon to wake
		agent.RunHook(context.Background(), os.Args[2], os.Stdin, os.Stdout, func() {})
		return
	}
	os.Exit(m.Run())
}

func TestTheLocalHostConforms(t *testing.T) {
	conform(t, func(t *testing.T) machine {
		home, cfg := t.TempDir(), config.Default()
		env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
		m := machine{Agent: standin.Agent{Dir: t.TempDir()}}
		cfg.StateDir, cfg.Tmux.Binary, cfg.Workspace.CloneURL = filepath.Join(home, "state"), tmuxtest.Binary(), t.TempDir()
		cfg.Agent.Profile, cfg.Agent.Command, cfg.Agent.BlockedPattern = "generic", m.Agent.Command(), standin.DialogText
		tmuxtest.New(t, cfg.StateDir) // to end the server

		m.Git = func(dir string, args ...string) string {
			git := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
			git.Dir, git.Env = cmp.Or(dir, cfg.Workspace.CloneURL), env
			out, err := git.CombinedOutput()
			if err != nil {
				t.Fatalf("git %v: %v\n%s", args, err, out)
			}
			return strings.TrimSpace(string(out))
		}
		m.Git("", "init", "--initial-branch=main")
		m.Git("", "commit", "--allow-empty", "--message", "Begin")
		m.Connect = func() host.Host {
			boundary, err := environ.New(cfg, env, nil)
			if err != nil {
				t.Fatal(err)
			}
			local, err := localhost.New(localhost.Options{
				Config: cfg, Boundary: boundary, Executable: cfg.Agent.Command[0], Workspaces: workspace.New(workspace.Options{Config: cfg, Env: env}),
			})
			if err != nil {
				t.Fatal(err)
			}
			return local
		}
		return m
	})
}
