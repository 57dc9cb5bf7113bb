package deliver

import (
	"context"
	"errors"
	"path"
	"strings"

	"loop/dispatch"
	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/host"
)

// runScript runs a script in the item's workspace. An error means that nothing is known, and it is to be run again.
// s is the worker's settings, which a check must not read while it runs beside the worker.
func runScript(ctx context.Context, s *settings, it *spec.Item, script host.Script) (*spec.ScriptRun, error) {
	script.Item, script.Port, script.Timeout = it.Ref, it.Port, s.Config.For(it.Ref.Repo()).Workspace.SetupTimeout.Duration
	result, err := s.Host.Run(ctx, script)
	if ctx.Err() != nil || errors.Is(err, host.ErrNoAnswer) || errors.Is(err, host.ErrUnavailable) || host.IsDiskFull(err) {
		return nil, errors.Join(ctx.Err(), err)
	} else if err != nil {
		result = host.Result{Status: -1, Output: "loop could not run it: " + err.Error()}
	}
	run := &spec.ScriptRun{Status: result.Status, Output: strings.ToValidUTF8(s.Redact(result.Output), "\uFFFD")}
	if result.TimedOut {
		run.Timeout = script.Timeout
	}
	return run, nil
}

// runReport reports how a script ended. A failure is also the report's error, which the audit commands show.
func runReport(name string, run *spec.ScriptRun) spec.SessionReport {
	report := spec.SessionReport{Run: run}
	if run.Failed() {
		lines := strings.Split(strings.TrimSpace(run.Output), "\n")
		report.Error = strings.TrimSuffix(name+" "+prompt.Outcome(run)+": "+lines[len(lines)-1], ": ")
	}
	return report
}

// setUp runs workspace.setup, and reports whether the launch can go on.
func (w *worker) setUp(ctx context.Context, it *spec.Item, in host.Workspace) (passed bool, err error) {
	run := &spec.ScriptRun{Skipped: true}
	if dispatch.MayRunScripts(it, in.Fork) {
		if err := w.report(ctx, w.event(spec.SetupStarted, spec.SessionReport{Process: spec.Process{Dir: in.Dir}})); err != nil {
			return false, err
		}
		if run, err = runScript(ctx, w.settings, it, host.Script{Dir: in.Dir, Text: w.config.Workspace.Setup}); err != nil {
			return false, err
		}
	}
	err = w.reportFailure(ctx, w.event(spec.SetupFinished, runReport("workspace.setup", run)))
	return err == nil && !run.Failed(), err
}

// tearDown runs workspace.teardown. Its failure is recorded, and does not keep the workspace.
func (w *worker) tearDown(ctx context.Context, it *spec.Item) error {
	text := w.config.Workspace.Teardown
	if text == "" || it.Session.Dir == "" || it.TornDown || !dispatch.MayRunScripts(it, false) {
		return nil
	}
	run, err := runScript(ctx, w.settings, it, host.Script{Dir: it.Session.Dir, Text: text})
	if err != nil {
		return err
	}
	return w.report(ctx, w.event(spec.TeardownFinished, runReport("workspace.teardown", run)))
}

// appendReview adds its input to the document $doc, under "Review comments", unless that has $mark. It follows no link out of the checkout.
const appendReview = `set -e
[ -f "$doc" ] || { echo "$doc is missing"; exit 1; }
[ ! -L "$doc" ] && [ "$(cd "./$(dirname "$doc")" && pwd -P)/" = "$(pwd -P)/$dir" ] || { echo "$doc is behind a link"; exit 1; }
if grep -qF -- "$mark" "$doc"; then exit 0; fi
[ -z "$(tail -c 1 "$doc")" ] || echo >> "$doc"
grep '^## ' "$doc" | tail -n 1 | grep -qi '^## Review comments' || printf '\n## Review comments\n' >> "$doc"
cat >> "$doc"
`

// recordReview adds an approval and its comments to their step's document.
func (w *worker) recordReview(ctx context.Context, it *spec.Item) error {
	record := it.Workflow.Record
	events, err := w.Ledger.Events(ctx, record.Comments...)
	if err != nil {
		return err
	}
	entry, mark := prompt.ReviewRecord(record, events, w.Redact)
	dir, _ := path.Split(record.Document)
	variables := "doc=" + spec.ShellQuote("./"+record.Document) + " dir=" + spec.ShellQuote(dir) + " mark=" + spec.ShellQuote(mark) + "\n"
	run, err := runScript(ctx, w.settings, it, host.Script{Dir: it.Session.Dir, Text: variables + appendReview, Stdin: entry})
	if err != nil {
		return err
	}
	return w.report(ctx, w.event(spec.ReviewRecorded, runReport("adding the review comments", run)))
}

// check runs the check of the item's step, and reports its outcome.
func check(ctx context.Context, s *settings, it *spec.Item) (err error) {
	run := &spec.ScriptRun{Skipped: true}
	if dispatch.MayRunScripts(it, false) {
		if run, err = runScript(ctx, s, it, host.Script{Dir: it.Session.Dir, Text: dispatch.CheckDue(it).Check}); err != nil {
			return err
		}
	}
	report := runReport("the check", run)
	report.Submission = it.Workflow.Submitted.Seq
	_, err = s.Ledger.Submit(ctx, s.eventOn(it.Ref, spec.CheckFinished, report))
	return err
}

// runningCheck is a check that runs beside its worker, so that comments and commands do not wait for it.
type runningCheck struct {
	submission int64
	stop       func() // returns when it has ended
}

// followCheck starts the check that is due, and ends one that no longer is.
func (w *worker) followCheck(ctx context.Context, it *spec.Item) {
	var due int64
	if dispatch.CheckDue(it) != nil {
		due = it.Workflow.Submitted.Seq
	}
	if w.check.submission == due {
		return
	}
	w.stopCheck()
	if due == 0 {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	w.check = runningCheck{due, func() { cancel(); <-done }}
	go func() {
		defer close(done)
		for failures := 1; ; failures++ {
			s := w.all.settings.Load()
			err := check(ctx, s, it)
			if err == nil || spec.Sleep(ctx, spec.Backoff(minBackoff, maxBackoff, failures)) != nil {
				return
			}
			s.Log.Warn("a step's check is run again", "item", it.Ref, "error", s.Redact(err.Error()))
		}
	}()
}

func (w *worker) stopCheck() {
	if w.check.stop != nil {
		w.check.stop()
	}
	w.check = runningCheck{}
}
