package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux"
)

func (h *Local) Log(_ context.Context, t host.Transcript) (spec.Log, error) {
	profile, err := h.profileOf(t.Item, t.Profile, []string{t.Profile}, nil)
	if err != nil {
		return spec.Log{}, err
	}
	return profile.Log(t.Path, t.Offset)
}

func (h *Local) Screen(ctx context.Context, id host.LaunchID) (string, error) {
	panes, err := h.opts.Terminal.Panes(ctx)
	if pane, found := tmux.FindPane(panes, id.Nonce); found {
		if _, text, err := h.opts.Terminal.Scrollback(ctx, pane.Target); !errors.Is(err, tmux.ErrMissing) {
			return text, err
		}
	}
	dir := ScrollbackDir(h.opts.Config.StateDir, id.Item)
	if name, exists := scrollbackName(dir, id); exists {
		text, err := os.ReadFile(filepath.Join(dir, name))
		return string(text), err
	}
	return "", err
}
