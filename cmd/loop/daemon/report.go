package daemon

import (
	"context"
	"slices"
	"time"

	"loop/cmd/loop/view"
	"loop/store/query"
)

// report returns what goes into the comment on report.issue.
func (d *daemon) report(ctx context.Context) (string, error) {
	s, now := d.current.Load(), time.Now()
	report := view.NewReport(now.Add(-view.ReportSpan), now, true)
	err := query.ReadOnce(ctx, s.config.StateDir, func(ledger *query.Snapshot) error {
		report.AddLedger(ledger, s.config)
		return nil
	})
	// Whoever reads this report on the issue can see that writing it works again.
	report.Attention = slices.DeleteFunc(report.Attention, func(need view.Need) bool { return need.Kind == view.ReportFailed })
	return s.boundary.Redact(report.Markdown()), err
}
