package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux"
)

func (h *Local) Log(_ context.Context, t host.Transcript) (spec.Log, error) {
	profile, err := h.profileOf(t.Item, t.Profile, []string{t.Profile})
	if err != nil {
		return spec.Log{}, err
	}
	return profile.Log(t.Path, t.Offset)
}

func (h *Local) Screen(ctx context.Context, id host.LaunchID) (string, error) {
	panes, err := h.opts.Terminal.Panes(ctx)
	if i := slices.IndexFunc(panes, func(p tmux.Pane) bool { return p.Nonce == id.Nonce }); i >= 0 {
		if _, text, err := h.opts.Terminal.Scrollback(ctx, panes[i].Target); !errors.Is(err, tmux.ErrMissing) {
			return text, err
		}
	}
	dir := ScrollbackDir(h.opts.Config.StateDir, id.Item)
	files, _ := os.ReadDir(dir) // there may be none
	for _, file := range files {
		if strings.HasSuffix(file.Name(), "-"+id.Nonce+".txt") {
			text, err := os.ReadFile(filepath.Join(dir, file.Name()))
			return string(text), err
		}
	}
	return "", err
}
