package web

import (
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"loop/cmd/loop/view"
	"loop/spec"
	"loop/store/query"
)

// metrics counts the whole ledger at the first scrape, and then only what is new. So a restart resets no counter.
type metrics struct {
	site    *Site
	handler http.Handler

	mu      sync.Mutex
	counted int64 // the id of the last decision

	up, writesWaiting   prometheus.Gauge
	items, quota        *prometheus.GaugeVec
	deliveries, giveUps prometheus.Counter
	delay               prometheus.Histogram
	tokens              *prometheus.CounterVec
}

func newMetrics(site *Site) *metrics {
	registry := prometheus.NewRegistry()
	add := promauto.With(registry)
	return &metrics{
		site: site, handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		up:            add.NewGauge(prometheus.GaugeOpts{Name: "loop_daemon_up", Help: "1 if the daemon runs."}),
		items:         add.NewGaugeVec(prometheus.GaugeOpts{Name: "loop_items", Help: "Open items, and those done in the last 12 hours."}, []string{"condition"}),
		quota:         add.NewGaugeVec(prometheus.GaugeOpts{Name: "loop_github_quota_requests", Help: "GitHub's hourly quota, as of the last poll."}, []string{"part"}),
		writesWaiting: add.NewGauge(prometheus.GaugeOpts{Name: "loop_writes_waiting", Help: "Writes to GitHub that are in the outbox."}),
		deliveries:    add.NewCounter(prometheus.CounterOpts{Name: "loop_deliveries_total", Help: "Events that were pasted into an agent."}),
		giveUps:       add.NewCounter(prometheus.CounterOpts{Name: "loop_give_ups_total", Help: "Events whose delivery was given up."}),
		tokens:        add.NewCounterVec(prometheus.CounterOpts{Name: "loop_tokens_total", Help: "Tokens that the agents have used."}, []string{"model", "kind"}),
		delay: add.NewHistogram(prometheus.HistogramOpts{
			Name: "loop_delivery_delay_seconds", Help: "The time from an event's record to its paste.",
			Buckets: []float64{0.01, 0.1, 1, 10, 60, 600, 3600, 6 * 3600, 24 * 3600},
		}),
	}
}

func (m *metrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := m.update(m.site.newPage(r)); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	m.handler.ServeHTTP(w, r)
}

func (m *metrics) update(p *page) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	report, status, tally := view.NewReport(p.Now.Add(-view.ReportSpan), p.Now, p.DaemonRuns), &query.Status{}, query.Tally{}
	err := p.read(func(s *query.Snapshot) error {
		status, tally = report.AddLedger(s, p.config), s.TallyAfter(m.counted)
		return nil
	})
	if err != nil {
		return err
	}
	m.up.Set(0)
	if p.DaemonRuns {
		m.up.Set(1)
	}
	for _, c := range columnsOf(report) {
		m.items.WithLabelValues(string(c.Kind)).Set(float64(c.Count))
	}
	if q := status.Quota; q.Limit > 0 {
		if q.Reset.Before(p.Now) {
			q.Remaining = q.Limit
		}
		m.quota.WithLabelValues("limit").Set(float64(q.Limit))
		m.quota.WithLabelValues("remaining").Set(float64(q.Remaining))
	}
	m.writesWaiting.Set(float64(status.WritesWaiting))

	m.counted = tally.Last
	m.deliveries.Add(float64(len(tally.Delays)))
	m.giveUps.Add(float64(tally.GaveUp))
	for _, seconds := range tally.Delays {
		m.delay.Observe(seconds)
	}
	for _, u := range tally.Usage {
		for kind, n := range map[string]int64{"input": u.Input, "output": u.Output, "cache_read": u.CacheRead, "cache_write": u.CacheWrite} {
			m.tokens.WithLabelValues(spec.PrintableLine(u.Model), kind).Add(float64(max(0, n)))
		}
	}
	return nil
}
