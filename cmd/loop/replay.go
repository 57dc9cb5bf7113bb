package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"loop/cmd/loop/view"
	"loop/dispatch/engine"
	"loop/spec"
	"loop/spec/config"
	"loop/store"
)

type replayCmd struct {
	Issue   string `arg:"" optional:"" help:"Compare only this issue and its pull requests."`
	Until   *int64 `placeholder:"SEQ" help:"Stop after this event, and print the state there."`
	Verbose bool   `short:"v" help:"Print each event and its decisions."`
	With    string `placeholder:"CONFIG" help:"List the decisions that this configuration would have changed."`
	Rebuild bool   `help:"Recreate the caches from the recorded decisions. The daemon must be stopped."`
	JSON    bool   `help:"Print JSON. With --verbose: one step a line, then the report."`
}

func (replayCmd) Help() string {
	return "It touches neither tmux nor GitHub, and only --rebuild writes. It exits 1 at the first difference, and shows it. " +
		"A difference under older rules is drift, and no failure.\n\n" +
		"With --with, each event is judged against the state as recorded, so a change does not cause further ones. " +
		"It exits 1 if anything would have changed.\n\n" +
		"Examples:\n\n\tloop replay\n\tloop replay 7 --verbose\n\tloop replay 7 --until 120\n\tloop replay --with stricter.yaml\n\tloop replay --rebuild"
}

func (c *replayCmd) Validate() error {
	switch {
	case c.Rebuild && (c.Issue != "" || c.Until != nil || c.Verbose || c.With != ""):
		return errors.New("--rebuild takes the whole ledger as it is: run `loop replay --rebuild` alone")
	case c.Until != nil && *c.Until < 1:
		return errors.New("--until takes an event's number, from 1 on, as `loop ledger show` prints it")
	}
	return nil
}

func (c *replayCmd) Run(a *app, cfg *config.Config, ledger *store.Reader) error {
	meter := &progressMeter{out: a.stderr, terminal: view.IsTerminal(a.stderr), due: time.Now().Add(progressAfter)}
	defer meter.clear()
	if c.Rebuild {
		return c.rebuild(a, cfg, meter)
	}
	opts, err := c.options(a, cfg)
	if err != nil {
		return err
	}
	p, timeline := view.NewPrinter(a.stdout), view.Timeline{}
	if timeline.LastSeq, err = ledger.LastSeq(a.ctx); err != nil {
		return err
	}
	var changes []view.Step
	if c.Verbose || c.With != "" {
		opts.Visit = func(s *engine.Step) {
			if !c.Verbose && !s.Differs {
				return
			}
			switch step := view.NewStep(s); {
			case !c.JSON:
				meter.clear()
				timeline.Step(p, &step)
			case c.Verbose:
				_ = p.JSON(step) // the printer keeps its error for the report
			default:
				changes = append(changes, step)
			}
		}
	}
	opts.Progress = func(done, total int64) {
		_ = p.Flush() // so that the meter does not land in the middle of a line
		meter.show(done, total)
	}
	report, err := engine.Replay(a.ctx, ledger, opts)
	meter.clear()
	if err != nil {
		return errors.Join(err, p.Flush())
	}
	result := view.NewReplay(report, changes)
	if c.Until != nil && report.Agrees() && report.Seq > 0 {
		result.State = &view.ReplayState{At: report.At, Global: report.Global, Items: append([]*spec.Item{}, report.Items...)}
	}
	if c.JSON {
		err = p.JSON(result)
	} else {
		if result.Difference != nil && !c.Verbose {
			timeline.Step(p, result.Difference)
		}
		timeline.Verdict(p, &result, c.With)
		err = p.Flush()
	}
	if err == nil && !result.Agrees {
		return errReported
	}
	return err
}

func (c *replayCmd) options(a *app, cfg *config.Config) (opts engine.ReplayOptions, err error) {
	opts.Until = *cmp.Or(c.Until, new(int64))
	if c.With != "" {
		other, err := config.Load(c.With)
		if path, _, _ := config.Locate(c.With); errors.Is(err, config.ErrNoFile) {
			err = fmt.Errorf("--with: there is no %s: `loop config show` prints a configuration to start from", path)
		}
		if err != nil {
			return opts, usageError{err}
		}
		opts.With = func(recorded spec.Policy) spec.Policy {
			with := *other
			if len(with.Repos) == 0 {
				with.Repos = recorded.Repos // they came from `loop run --repo`
			}
			policy := with.Policy(recorded.Self)
			policy.Rules = recorded.Rules
			return policy
		}
	}
	if c.Issue != "" {
		opts.Item, err = a.recordedRef(cfg, c.Issue)
	}
	return opts, err
}

func (c *replayCmd) rebuild(a *app, cfg *config.Config, meter *progressMeter) error {
	st, err := store.Open(a.ctx, cfg.StateDir)
	if locked, ok := errors.AsType[*store.LockedError](err); ok {
		return fmt.Errorf("the daemon (pid %d) is using the ledger: stop it, which keeps the agents, then try again", locked.PID)
	} else if err != nil {
		return err
	}
	work, err := engine.Rebuild(a.ctx, st, meter.show)
	meter.clear()
	if err := errors.Join(err, st.Close()); err != nil {
		return err
	}
	return a.print(c.JSON, map[string]int64{"events": work.Seq}, "Recreated the caches from %s.\n", spec.Count(work.Seq, "event"))
}
