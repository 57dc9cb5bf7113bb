package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"loop/dispatch"
	"loop/dispatch/workspace"
	"loop/spec"
)

const (
	// pushesEvery is how often branches are looked at when polling is off.
	pushesEvery = 30 * time.Second
	// pushesGap keeps a burst of news about pull requests from becoming a burst of git commands.
	pushesGap = time.Second
)

// checkOut returns the workspace of an agent that is about to start.
func (w *worker) checkOut(ctx context.Context, it *spec.Item) (workspace.Workspace, error) {
	settings := w.Config.Workspace
	var pull spec.Ticket
	if it.Via != "" && settings.Mode != "dir" {
		var err error
		pull, err = w.Pull(ctx, spec.NewRef(w.Ledger.Global().Remote(it.Via.Repo()), it.Via.Number()))
		// A new checkout that was made on a guess would send its pushes astray.
		if err != nil && it.Session.Dir == "" {
			if errors.As(err, new(*net.DNSError)) || errors.Is(err, syscall.ENETUNREACH) {
				err = fmt.Errorf("%w (%w)", err, workspace.ErrOffline)
			}
			return workspace.Workspace{}, err
		}
	}
	return w.Workspaces.Prepare(ctx, dispatch.PlanCheckout(it, settings.BranchOf(it.Ref), settings.Base, pull))
}

// launchFault names a cause of a failed launch that another try cannot cure.
func launchFault(err error) spec.FailureCause {
	switch {
	case errors.Is(err, workspace.ErrBranchClash):
		return spec.BranchClash
	case errors.Is(err, workspace.ErrNoBase):
		return spec.NoBase
	}
	return ""
}

// saveCommits follows the end of a turn or a session. A failure must hold up neither.
func (w *worker) saveCommits(ctx context.Context) {
	if err := w.Workspaces.Save(ctx, w.ref); err != nil && ctx.Err() == nil {
		w.Log.Warn("the item's commits are not saved in the mirror", "item", w.ref, "error", err)
	}
}

// watchPushes reports what others push to the branches of living agents, until ctx
// ends. It looks at intervals, and when woken because a pull request may have a new head.
func (ws *Workers) watchPushes(ctx context.Context, wake <-chan struct{}) {
	every := max(pushesGap, cmp.Or(ws.opts.Config.Poll.Interval.Duration, pushesEvery))
	seen := map[spec.Ref]string{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(every):
		case <-wake:
			select {
			case <-ctx.Done():
			case <-time.After(pushesGap):
			}
		}
		seen = ws.reportPushes(ctx, seen)
	}
}

// reportPushes takes and returns the commit at which each item's branch was last seen.
func (ws *Workers) reportPushes(ctx context.Context, before map[spec.Ref]string) map[spec.Ref]string {
	seen := map[spec.Ref]string{}
	for _, it := range ws.opts.Ledger.OpenItems() {
		if it.Active() && it.Session.Live() {
			seen[it.Ref] = before[it.Ref]
		}
	}
	pushes, err := ws.opts.Workspaces.Pushes(ctx, seen)
	if err != nil {
		ws.opts.Log.Debug("cannot look for pushes", "error", err)
	}
	for _, push := range pushes {
		if push.ByOthers {
			_, err := ws.opts.Ledger.Submit(ctx, spec.Event{
				Source: spec.SourceLoop, Kind: spec.BranchPushed, Item: push.Item,
				Key:  fmt.Sprintf("pushed:%s:%s", push.Item, push.Commit), // a restart sees it again
				Data: spec.Data{Session: &spec.SessionReport{Head: push.Commit}},
			})
			if err != nil {
				continue
			}
		}
		seen[push.Item] = push.Commit
	}
	return seen
}
