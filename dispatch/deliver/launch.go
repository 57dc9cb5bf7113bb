package deliver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"

	"loop/dispatch"
	"loop/spec"
	"loop/spec/host"
)

// launch starts the item's agent, or adopts it if a crash hid that it was started.
func (w *worker) launch(ctx context.Context, it *spec.Item) error {
	started, err := w.Host.Find(ctx, w.launchID)
	if err != nil && !errors.Is(err, host.ErrNoAnswer) {
		w.findFailures++
		return errors.Join(err, w.reportFailure(ctx, w.event(spec.SessionFailed, spec.SessionReport{Error: err.Error(), Tries: w.findFailures})))
	}
	if err == nil && started == nil {
		w.findFailures = 0
		started, err = w.startAgent(ctx, it)
	}
	failure := spec.SessionReport{Offline: errors.Is(err, host.ErrOffline)}
	switch {
	case err == nil:
		report := spec.SessionReport{Process: started.Process, Resumed: started.Resumed, Checkout: started.Checkout}
		if it.Via != "" {
			report.Head = started.Head
		}
		return w.report(ctx, w.event(spec.SessionStarted, report))
	case errors.Is(err, host.ErrNoAnswer):
		return err // it may be running: a failure would launch a second agent
	case host.IsDiskFull(err):
		return err // it is waited out, as when the ledger has no room
	case errors.Is(err, host.ErrBranchClash):
		failure.Fault = spec.BranchClash
	case errors.Is(err, host.ErrNoBase):
		failure.Fault = spec.NoBase
	}
	failure.Error = err.Error()
	return w.reportFailure(ctx, w.event(spec.SessionFailed, failure))
}

func (w *worker) startAgent(ctx context.Context, it *spec.Item) (*host.Started, error) {
	settings := w.Config.Workspace
	var pull spec.Ticket
	if it.Via != "" && settings.Mode != "dir" {
		var err error
		pull, err = w.Pull(ctx, spec.NewRef(w.Ledger.Global().Remote(it.Via.Repo()), it.Via.Number()))
		if errors.As(err, new(*net.DNSError)) || errors.Is(err, syscall.ENETUNREACH) {
			err = fmt.Errorf("%w (%w)", err, host.ErrOffline)
		}
		if err != nil && it.Session.Dir == "" { // a new checkout that was made on a guess would send its pushes astray
			return nil, err
		}
	}
	workspace, err := w.Host.Prepare(ctx, dispatch.PlanCheckout(it, settings.BranchOf(it.Ref), settings.Base, pull))
	if err != nil {
		return nil, err
	}
	return w.Host.Launch(ctx, w.launchID, workspace, it.Session.Conversation)
}
