package engine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"loop/dispatch/engine"
	"loop/dispatch/engine/enginetest"
	"loop/spec"
	"loop/store"
)

// Each testdata/format-N.db is a ledger of that format, from one seed of the
// simulation. They are never changed: every later version must open them whole.
func TestEveryReleasedLedgerOpensWhole(t *testing.T) {
	files, _ := filepath.Glob("testdata/format-*.db")
	formats, _ := filepath.Glob("../../migrations/*.sql")
	if len(files) == 0 || len(files) != len(formats) {
		t.Fatalf("%d fixtures for %d formats: add one with each migration", len(files), len(formats))
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			dir := t.TempDir()
			if err := os.WriteFile(store.Path(dir), must(os.ReadFile(file)), 0o600); err != nil {
				t.Fatal(err)
			}
			db := person(t, dir)
			// The columns are those of the old format: a later one may add to them.
			var queries []string
			for _, name := range []string{"events", "decisions", "payloads", "polls", "deliveries", "timeline", "gave_up", "sessions"} {
				var columns []string
				if err := db.Select(&columns, `SELECT name FROM pragma_table_info(?)`, name); err != nil {
					t.Fatal(err)
				}
				queries = append(queries, `SELECT json_array(`+strings.Join(columns, ", ")+`) FROM `+name+` ORDER BY 1`)
			}
			dump := func() (all []string) {
				for _, query := range queries {
					var rows []string
					if err := db.Select(&rows, query); err != nil || len(rows) == 0 {
						t.Fatalf("%s: %d rows, %v", query, len(rows), err)
					}
					all = append(all, rows...)
				}
				return all
			}
			written := dump()

			st := must(store.Open(t.Context(), dir))
			defer st.Close()
			must(engine.New(t.Context(), st, engine.Options{}))
			if diff := cmp.Diff(written, dump()); diff != "" {
				t.Errorf("opening it changed it:\n%s", diff)
			}
			enginetest.CheckReplay(t, st.Reader)
			must(engine.Rebuild(t.Context(), st, nil))
			if diff := cmp.Diff(written, dump()); diff != "" {
				t.Errorf("its recorded decisions no longer mean what they did:\n%s", diff)
			}

			e := must(engine.New(t.Context(), st, engine.Options{}))
			if err := e.SetPolicy(t.Context(), e.Global().Policy); err != nil {
				t.Fatal(err)
			}
			next := comment(spec.SourceWebhook, e.OpenItems()[0].Ref.Number(), 1, "Still there?")
			next.Actor = e.Global().Policy.AuthorizedUsers[0]
			if d := must(e.Submit(t.Context(), next))[0].Decisions[0]; d.Kind != spec.DecideDeliver {
				t.Errorf("its open work does not carry on: %+v", d)
			}
		})
	}
}
