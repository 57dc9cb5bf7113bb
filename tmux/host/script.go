package host

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux/process"
)

// Each run of a script has a file, named after its nonce, for as long as it may have processes.
// The file is empty until the script has passed, and then has the script's hash.
func (o *Options) runsDir(item spec.Ref) string {
	return filepath.Join(o.Config.StateDir, "scripts", item.FileName())
}

func (h *Local) Run(ctx context.Context, script host.Script) (host.Result, error) {
	if info, err := os.Stat(script.Dir); err != nil || !info.IsDir() {
		return host.Result{}, fmt.Errorf("run a script: the workspace %s is not a directory", script.Dir)
	}
	pane, err := h.sessionEnvironment(script.Item, script.Port)
	if err != nil {
		return host.Result{}, err
	}
	// A server that a set-up has started is there for the checks, but would be in the way of the same set-up.
	dir, hash := h.opts.runsDir(script.Item), fmt.Sprintf("%x", sha256.Sum256([]byte(script.Text)))
	if err := h.opts.endRuns(ctx, dir, func(passed string) bool { return passed == "" || passed == hash }); err != nil {
		return host.Result{}, err
	}
	nonce, output := rand.Text(), &process.Tail{Limit: host.MaxOutput}
	file := filepath.Join(dir, nonce)
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(file, nil, 0o600)); err != nil {
		return host.Result{}, fmt.Errorf("note a script's run: %w", err)
	}
	job := process.Job{
		Mark: process.MarkOf(h.opts.Config.StateDir, nonce), Argv: []string{"/bin/sh", "-c", "--", script.Text},
		Dir: script.Dir, Stdin: script.Stdin, Timeout: script.Timeout, Output: output,
	}
	pane.Env["PWD"] = script.Dir
	for name, value := range pane.Env {
		job.Env = append(job.Env, name+"="+value)
	}
	status, timedOut, err := job.Run(ctx)
	if err != nil {
		return host.Result{}, fmt.Errorf("run a script: %w", err)
	}
	if status == 0 && !timedOut {
		_ = os.WriteFile(file, []byte(hash), 0o600) // without it, what it has left is ended sooner
	} else {
		_ = os.Remove(file) // it has left nothing
	}
	return host.Result{Status: status, TimedOut: timedOut, Output: output.String()}, nil
}

// endRuns ends the processes of the runs in dir that it is told to, by what their files hold. It fails only if ctx ends.
func (o *Options) endRuns(ctx context.Context, dir string, ends func(passed string) bool) error {
	runs, _ := os.ReadDir(dir) // most items have none
	for _, run := range runs {
		file := filepath.Join(dir, run.Name())
		if passed, _ := os.ReadFile(file); !ends(string(passed)) {
			continue
		}
		family := process.Family{Mark: process.MarkOf(o.Config.StateDir, run.Name())}
		if err := family.End(ctx); ctx.Err() != nil {
			return ctx.Err()
		} else if err = errors.Join(err, os.RemoveAll(file)); err != nil {
			o.Log.Warn("a script may have left processes running", "error", err)
		}
	}
	return nil
}

// endScriptProcesses ends what an item's scripts have left in the background, if a was its last agent. A script that is still running goes on.
func (o *Options) endScriptProcesses(ctx context.Context, a host.Agent) error {
	if a.Continues {
		return nil
	}
	return o.endRuns(ctx, o.runsDir(a.Item), func(passed string) bool { return passed != "" })
}

// endOrphanedScripts ends the scripts that an earlier daemon was running, whose results nobody waits for.
func (o *Options) endOrphanedScripts(ctx context.Context) {
	root := filepath.Join(o.Config.StateDir, "scripts")
	items, _ := os.ReadDir(root) // there may be none
	for _, item := range items {
		_ = o.endRuns(ctx, filepath.Join(root, item.Name()), func(passed string) bool { return passed == "" })
	}
}

// Remove first ends all that the item's scripts have running, a teardown's leftovers included.
func (h *Local) Remove(ctx context.Context, item spec.Ref, force bool) error {
	dir := h.opts.runsDir(item)
	if err := h.opts.endRuns(ctx, dir, func(string) bool { return true }); err != nil {
		return err
	}
	_ = os.Remove(dir) // most items have none
	return h.Workspaces.Remove(ctx, item, force)
}
