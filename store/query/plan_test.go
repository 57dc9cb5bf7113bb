package query

import (
	"regexp"
	"strings"
	"testing"

	"loop/store"
)

// A scan, or a range that is open to the ledger's end, would make a look-up as slow as history is long.
func TestLookUpsUseIndexes(t *testing.T) {
	s, err := store.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	const scanOfDecisions = "SELECT event_seq AS seq, detail FROM decisions WHERE seq IN (" + laterEventsQuery + ") ORDER BY seq, id"
	defer s.Close()
	slow := regexp.MustCompile(`SCAN (\w+)$|SCAN \w+ USING|AUTOMATIC|PRIMARY KEY \(rowid[<>]|\(key>\?\)`)
	for query, index := range map[string]string{
		historyQuery:          "decisions_by_item (item=? AND rowid>?)",
		laterEventsQuery:      "decisions_by_item (item=? AND rowid>?)",
		scanOfDecisions:       "decisions_by_event (event_seq=?)",
		knowsQuery:            "decisions_by_item (item=?)",
		mentionsQuery:         "events_by_key (key>? AND key<?)",
		keptQuery:             "state_kept (kind=?)",
		unreachableQuery:      "decisions_by_item (item=?)",
		lastRetryQuery:        "decisions_by_item (item=?)",
		changedItemsQuery:     "conditions_by_time (at>?)",
		stretchesQuery:        "conditions_by_item (item=?)",
		dailyUsageQuery:       "progress_by_time (at>?)",
		deliveryQuery:         "INTEGER PRIMARY KEY (rowid=?)",
		abandonedNoticesQuery: "decisions_by_event (event_seq=?)",
	} {
		var steps []struct {
			ID, Parent, NotUsed int
			Detail              string
		}
		if err := s.Select(t.Context(), &steps, "EXPLAIN QUERY PLAN "+query, "[]", 0, ""); err != nil {
			t.Fatal(err)
		}
		var plan []string
		for _, step := range steps {
			plan = append(plan, step.Detail)
			if slow.MatchString(step.Detail) {
				t.Errorf("%s\ndoes %s", query, step.Detail)
			}
		}
		if text := strings.Join(plan, "\n"); !strings.Contains(text, index) {
			t.Errorf("%s\ndoes not use %s:\n%s", query, index, text)
		}
	}
}
