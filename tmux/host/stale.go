package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"loop/spec"
	"loop/tmux/environ"
)

// Stale returns the sessions that have drifted, in the order of their items.
func (h *Local) Stale(ctx context.Context) ([]spec.Drift, error) {
	return Stale(ctx, h.opts.Terminal, h.opts.Boundary)
}

// Stale is Local.Stale without a daemon: pass it Servers(cfg, boundary).
func Stale(ctx context.Context, terminal Terminal, boundary *environ.Boundary) ([]spec.Drift, error) {
	panes, err := terminal.Panes(ctx)
	if err != nil {
		return nil, err
	}
	notes, err := terminal.Notes(ctx)
	if err != nil {
		return nil, err
	}
	var stale []spec.Drift
	for _, pane := range panes {
		data, stillThere := notes[pane.Nonce]
		if pane.Item == "" || pane.Dead || !stillThere {
			continue
		}
		var n note
		_ = json.Unmarshal(data, &n) // Drift refuses the empty seal
		names, err := boundary.Drift(pane.Item, n.Seal)
		if err != nil {
			return nil, fmt.Errorf("check the session of %s: %w", pane.Item, err)
		}
		if len(names) > 0 {
			stale = append(stale, spec.Drift{Item: pane.Item, Names: names})
		}
	}
	slices.SortFunc(stale, func(a, b spec.Drift) int { return cmp.Compare(a.Item, b.Item) })
	return stale, nil
}
