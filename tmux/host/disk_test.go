package host_test

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"testing"

	"loop/dispatch"
	"loop/spec"
	"loop/tmux"
	"loop/tmux/host"
)

// fullDisk is tmux with no room for its scratch files, while full is set.
type fullDisk struct {
	host.Terminal
	full bool
}

func (d *fullDisk) Launch(ctx context.Context, l tmux.Launch) (tmux.Pane, error) {
	if d.full {
		return tmux.Pane{}, fmt.Errorf("write the launch: %w", syscall.ENOSPC)
	}
	return d.Terminal.Launch(ctx, l)
}

func (d *fullDisk) Paste(ctx context.Context, p tmux.Paste) (tmux.Pane, error) {
	if d.full {
		return tmux.Pane{}, fmt.Errorf("write the prompt: %w", syscall.EDQUOT)
	}
	return d.Terminal.Paste(ctx, p)
}

func TestFullDiskSpendsNoAttempt(t *testing.T) {
	disk := &fullDisk{}
	r := newRig(t, func(r *rig) { r.tweak = func(o *host.Options) { disk.Terminal, o.Terminal = r.tmux, disk } })
	r.control(spec.ControlStart, item)
	for _, task := range []dispatch.Task{dispatch.Launch, dispatch.Paste} {
		r.stepUntil("the task", due(task))
		disk.full = true
		if err := r.workers.Step(t.Context(), item); !errors.As(err, new(syscall.Errno)) {
			t.Errorf("the step returned %v", err)
		}
		disk.full = false
	}
	r.stepUntil("the delivery", drained)
	r.expectReports("started changed:idle prepared pasted")
	r.prompts(item, 1)
}
