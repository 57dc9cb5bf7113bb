package store

import (
	"regexp"
	"strings"
	"testing"
)

// A scan, or a range that is open to the ledger's end, would make a look-up as slow as history is long.
func TestLookUpsUseIndexes(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	defer s.Close()
	slow := regexp.MustCompile(`SCAN (\w+)$|SCAN \w+ USING|AUTOMATIC|PRIMARY KEY \(rowid[<>]|\(key>\?\)`)
	for query, index := range map[string]string{
		historyQuery:        "decisions_by_item (item=? AND rowid>?)",
		decisionsAfterQuery: "decisions_by_item (item=? AND rowid>?)",
		decisionsOfQuery:    "decisions_by_event (event_seq=?)",
		knowsQuery:          "decisions_by_item (item=?)",
		mentionsQuery:       "events_by_key (key>? AND key<?)",
		deliveryQuery:       "INTEGER PRIMARY KEY (rowid=?)",
		abandonedQuery:      "decisions_by_event (event_seq=?)",
	} {
		var steps []struct {
			ID, Parent, NotUsed int
			Detail              string
		}
		if err := s.db.Select(&steps, "EXPLAIN QUERY PLAN "+query, "[]", 0, ""); err != nil {
			t.Fatal(err)
		}
		var plan []string
		for _, step := range steps {
			if plan = append(plan, step.Detail); slow.MatchString(step.Detail) {
				t.Errorf("%s\ndoes %s", query, step.Detail)
			}
		}
		if text := strings.Join(plan, "\n"); !strings.Contains(text, index) {
			t.Errorf("%s\ndoes not use %s:\n%s", query, index, text)
		}
	}
}
