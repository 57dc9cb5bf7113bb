package engine

import (
	"fmt"
	"testing"
	"time"

	"loop/spec"
	"loop/spec/config"
	"loop/store"
)

func TestACrashWhileTheStateTableLagsLosesNothing(t *testing.T) {
	ctx := t.Context()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	st, err := store.Open(ctx, t.TempDir())
	check(err)
	defer st.Close()
	e, err := New(ctx, st, Options{})
	check(err)
	cfg := config.Default()
	cfg.Repos = []string{"octo/app"}
	check(e.SetPolicy(ctx, cfg.Policy("octocat")))

	// busy commits one comment as if in a burst that outlasts the test.
	busy := func(number int, id int64, body string) {
		e.lastBurst, e.unsaved.since = time.Now().Add(time.Hour), time.Now().Add(time.Hour)
		_, err := e.Submit(ctx, spec.Event{
			Source: spec.SourceWebhook, Kind: "issue_comment.created", Item: spec.NewRef("octo/app", number), Actor: "octocat",
			Data: spec.Data{Repo: "octo/app", Time: e.Global().Repos[0].Added, Comment: &spec.Comment{ID: id, Body: body}},
		})
		check(err)
	}
	busy(7, 1, "early, and known only in memory")
	busy(7, 2, "/loop start")
	busy(8, 3, "early too")
	describe := func(e *Engine) string {
		other, err := e.Item(ctx, "octo/app#8")
		check(err)
		return fmt.Sprint(len(e.OpenItems()[0].Queue), " queued, ", len(other.Pending), " early, ", len(e.Posts()), " posts")
	}
	const want = "2 queued, 1 early, 2 posts"
	if table, err := st.OpenWork(ctx); err != nil || table.Seq != 1 || describe(e) != want {
		t.Fatalf("the table is at %+v (%v), and the engine has %s", table, err, describe(e))
	}
	agrees := func() {
		t.Helper()
		if report, err := Replay(ctx, st.Reader, ReplayOptions{}); err != nil || !report.Agrees() {
			t.Errorf("replay: %+v, %v", report, err)
		}
	}
	agrees()
	restarted, err := New(ctx, st, Options{})
	check(err)
	if got := describe(restarted); got != want {
		t.Errorf("after a restart: %s", got)
	}
	agrees()
}
