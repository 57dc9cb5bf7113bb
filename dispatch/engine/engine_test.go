package engine_test

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"go.uber.org/goleak"

	"loop/dispatch"
	"loop/dispatch/engine"
	"loop/dispatch/engine/enginetest"
	"loop/spec"
	"loop/spec/config"
	"loop/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func policy() spec.Policy {
	cfg := config.Default()
	cfg.Repos = []string{"octo/app"}
	return cfg.Policy("octocat")
}

func label(number int) spec.Event {
	return spec.Event{
		Source: spec.SourceWebhook, Kind: "issues.labeled", Item: spec.NewRef("octo/app", number), Actor: "octocat",
		Data: spec.Data{Repo: "octo/app", Label: "loop", Issue: &spec.Ticket{Number: number}},
	}
}

func comment(source spec.Source, number int, id int64, body string) spec.Event {
	about := spec.Object{Kind: spec.ObjectComment, On: spec.NewRef("octo/app", number), ID: id}
	return spec.Event{
		Source: source, Kind: "issue_comment.created", Item: about.On, Actor: "octocat", Key: about.Key(), URL: about.URL("https://github.com"),
		Data: spec.Data{Repo: "octo/app", Comment: &spec.Comment{ID: id, Body: body}}, Payload: []byte(`{"raw":true}`),
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// written returns the directory of a closed ledger that holds these events.
func written(t *testing.T, events ...spec.Event) string {
	dir := t.TempDir()
	st := must(store.Open(t.Context(), dir))
	defer st.Close()
	e := must(engine.New(t.Context(), st, engine.Options{}))
	if err := e.SetPolicy(t.Context(), policy()); err != nil {
		t.Fatal(err)
	}
	must(e.Submit(t.Context(), events...))
	return dir
}

// person is someone's own connection to the ledger.
func person(t *testing.T, dir string) *sqlx.DB {
	db := sqlx.MustOpen("sqlite", store.Path(dir))
	t.Cleanup(func() { db.Close() })
	return db
}

func replay(t *testing.T, dir string, opts engine.ReplayOptions) *engine.Report {
	reader := must(store.OpenReader(t.Context(), dir))
	defer reader.Close()
	return must(engine.Replay(t.Context(), reader, opts))
}

func TestRepeatsAddNothingAndTheOtherSourceIsADuplicate(t *testing.T) {
	e := enginetest.New(t, policy())
	entries := must(e.Submit(t.Context(), label(7),
		comment(spec.SourceWebhook, 7, 1, "hi"), comment(spec.SourceWebhook, 7, 1, "hi"),
		comment(spec.SourcePoll, 7, 1, "hi"), comment(spec.SourcePoll, 7, 1, "hi")))
	if entries[1].Decisions[0].Kind != spec.DecideDeliver || entries[2].Event.Seq != 0 || entries[4].Event.Seq != 0 {
		t.Errorf("want one delivery and two repeats, got %+v", entries)
	}
	if second := entries[3]; second.Event.Data.Duplicate != entries[1].Event.Seq || !spec.Is(second.Decisions[0].Reason, spec.Duplicate) {
		t.Errorf("the poller's sighting is %+v", second)
	}
	events := must(e.Events(t.Context(), entries[3].Event.Seq, entries[0].Event.Seq))
	if events[0].Source != spec.SourcePoll || events[1].Kind != "issues.labeled" {
		t.Errorf("read back %+v", events)
	}
}

func TestASightingFromBeforeItsRepositoryWasConfiguredMakesNoDuplicate(t *testing.T) {
	other := policy()
	other.Repos = []string{"octo/lib"}
	e := enginetest.New(t, other)
	must(e.Submit(t.Context(), comment(spec.SourceWebhook, 7, 1, "hi")))
	if err := e.SetPolicy(t.Context(), policy()); err != nil {
		t.Fatal(err)
	}
	if entry := must(e.Submit(t.Context(), comment(spec.SourcePoll, 7, 1, "hi")))[0]; entry.Event.Seq == 0 || entry.Event.Data.Duplicate != 0 {
		t.Errorf("the poller's sighting is %+v", entry)
	}
}

func TestConcurrentSubmittersEachGetTheirOwnEntryInOrder(t *testing.T) {
	dir := t.TempDir()
	e := enginetest.Open(t, dir, policy(), engine.Options{})
	var group sync.WaitGroup
	for number := 1; number <= 20; number++ {
		group.Go(func() {
			must(e.Submit(t.Context(), label(number)))
			for i := range 10 {
				id := int64(number*100 + i)
				if got := must(e.Submit(t.Context(), comment(spec.SourceWebhook, number, id, "hi"))); got[0].Event.Data.Comment.ID != id {
					t.Errorf("comment %d got the entry %+v", id, got)
				}
			}
		})
	}
	group.Wait()
	for _, it := range e.OpenItems() {
		for i, d := range it.Queue[1:] {
			if d.About.ID != int64(it.Ref.Number()*100+i) {
				t.Fatalf("%s has the queue %+v", it.Ref, it.Queue)
			}
		}
	}
	if n := len(e.OpenItems()); n != 20 {
		t.Errorf("%d open items", n)
	}
	var queued int
	if err := person(t, dir).Get(&queued, `SELECT sum(queue) FROM sessions`); err != nil || queued != 220 {
		t.Errorf("the sessions view has %d queued: %v", queued, err)
	}
}

// The first release wrote the state table late during a burst, so a crash could leave it behind the events.
func TestAStateTableThatIsBehindOpensAndReplays(t *testing.T) {
	dir := written(t, label(7))
	db := person(t, dir)
	db.MustExec(`CREATE TABLE old_state AS SELECT * FROM state`)
	st := must(store.Open(t.Context(), dir))
	defer st.Close()
	e := must(engine.New(t.Context(), st, engine.Options{}))
	must(e.Submit(t.Context(), comment(spec.SourceWebhook, 7, 1, "one"), label(8)))
	db.MustExec(`DELETE FROM state; INSERT INTO state SELECT * FROM old_state`)
	enginetest.CheckReplay(t, st.Reader)

	items := must(engine.New(t.Context(), st, engine.Options{})).OpenItems()
	if len(items) != 2 || len(items[0].Queue) != 2 {
		t.Errorf("after a restart, the open items are %+v", items)
	}
	if position := must(st.OpenWork(t.Context())).Seq; position != 4 {
		t.Errorf("the state table is at event %d, want 4", position)
	}
	enginetest.CheckReplay(t, st.Reader)
}

func TestAFailedCommitLeavesNoTrace(t *testing.T) {
	dir := t.TempDir()
	e := enginetest.Open(t, dir, policy(), engine.Options{})
	db := person(t, dir)
	db.MustExec(`CREATE TRIGGER broken BEFORE INSERT ON deliveries BEGIN SELECT RAISE(ABORT, 'no room'); END`)
	if _, err := e.SubmitPoll(t.Context(), spec.Poll{Repo: "octo/app", Cursor: "past it"}, label(7)); err == nil {
		t.Fatal("the commit succeeded")
	}
	if cursor := must(e.Poll(t.Context(), "octo/app")).Cursor; cursor != "" || len(e.OpenItems()) != 0 {
		t.Fatalf("cursor %q, open items %v", cursor, e.OpenItems())
	}
	db.MustExec(`DROP TRIGGER broken`)
	if entries := must(e.Submit(t.Context(), label(7))); entries[0].Event.Seq != 2 || entries[0].Decisions[0].Kind != spec.DecideStart {
		t.Errorf("after recovery: %+v", entries)
	}
}

func TestTheEndOfAWaitBecomesAnEvent(t *testing.T) {
	p := policy()
	p.Backoff = time.Millisecond
	e := enginetest.New(t, p)
	launch := must(e.Submit(t.Context(), label(7)))[0].Event.Seq
	relaunched := make(chan struct{})
	defer e.Subscribe(func(spec.Change) {
		if it := e.OpenItems()[0]; it.Session.Launch > launch {
			close(relaunched)
		}
	})()
	must(e.Submit(t.Context(), spec.Event{Source: spec.SourceLoop, Kind: spec.SessionFailed, Item: "octo/app#7",
		Data: spec.Data{Session: &spec.SessionReport{Launch: launch, Error: "no such program"}}}))
	<-relaunched
}

func TestReplayFindsTampering(t *testing.T) {
	for _, c := range []struct{ name, sql, want string }{
		{"nothing", `SELECT 1`, "agrees"},
		{"a reason", `DROP TRIGGER decisions_no_update; UPDATE decisions SET reason = 'stale' WHERE event_seq = 3 AND kind = 'deliver'`, "event 3"},
		{"a lost decision", `DROP TRIGGER decisions_no_delete; DELETE FROM decisions WHERE event_seq = 4`, "event 4"},
		{"an actor", `DROP TRIGGER events_no_update; UPDATE events SET actor = 'mallory' WHERE seq = 3`, "event 3"},
		{"a lost event", `DROP TRIGGER events_no_delete; DELETE FROM events WHERE seq = 3`, "event 3 is missing"},
		{"the cache", `UPDATE state SET value = json_set(value, '$.status', 'paused') WHERE kind = 'item'`, "--rebuild"},
		{"a lost cache", `DELETE FROM state`, "--rebuild"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := written(t, label(7), comment(spec.SourceWebhook, 7, 1, "one"), comment(spec.SourceWebhook, 7, 2, "two"))
			person(t, dir).MustExec(c.sql)
			got := "agrees"
			if report := replay(t, dir, engine.ReplayOptions{}); report.Difference != nil {
				got = fmt.Sprint("event ", report.Difference.Event.Seq)
			} else if !report.Agrees() {
				got = report.Problem
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestADifferenceUnderOlderRulesIsDriftAndStaysApplied(t *testing.T) {
	dir := t.TempDir()
	st := must(store.Open(t.Context(), dir))
	defer st.Close()
	old := policy()
	old.Rules = dispatch.Rules - 1
	e := must(engine.New(t.Context(), st, engine.Options{Decide: func(s dispatch.Source, e *spec.Event) []spec.Decision {
		if e.Kind == "issues.labeled" {
			return []spec.Decision{spec.Ignore(e.Item, spec.Irrelevant, spec.Detail{})}
		}
		return dispatch.Decide(s, e)
	}}))
	must(e.Submit(t.Context(), spec.Event{Source: spec.SourceLoop, Kind: spec.PolicySet, Data: spec.Data{Policy: &old}}, label(7)))
	if report := replay(t, dir, engine.ReplayOptions{}); !report.Agrees() || report.Drift != 1 || len(report.Items) != 0 {
		t.Errorf("got %+v", report)
	}
}

func TestNewerRulesAreRefused(t *testing.T) {
	newer := policy()
	newer.Rules = dispatch.Rules + 1
	st := must(store.Open(t.Context(), written(t, spec.Event{Source: spec.SourceLoop, Kind: spec.PolicySet, Data: spec.Data{Policy: &newer}})))
	defer st.Close()
	if _, err := engine.New(t.Context(), st, engine.Options{}); err == nil || !strings.Contains(err.Error(), "upgrade loop") {
		t.Errorf("got %v", err)
	}
}

func TestReplayWithAnotherPolicyJudgesEachEventAgainstTheRecordedState(t *testing.T) {
	outsider := comment(spec.SourceWebhook, 7, 2, "two")
	outsider.Actor = "hubot"
	dir := written(t, label(7), comment(spec.SourceWebhook, 7, 1, "one"), outsider, comment(spec.SourceWebhook, 7, 3, "three"))
	var changed []int64
	replay(t, dir, engine.ReplayOptions{
		With: func(p spec.Policy) spec.Policy { p.AuthorizedUsers = []string{"octocat", "hubot"}; return p },
		Visit: func(s *engine.Step) {
			if s.Differs {
				changed = append(changed, s.Event.Seq)
			}
		},
	})
	if fmt.Sprint(changed) != "[4]" {
		t.Errorf("changed events: %v", changed)
	}
	if report := replay(t, dir, engine.ReplayOptions{Until: 3}); report.Seq != 3 || len(report.Items[0].Queue) != 2 {
		t.Errorf("until 3: %+v", report)
	}
}

// The history is long enough for finished items to leave memory and be needed again.
func TestLostCachesAreRecreatedAsTheyWere(t *testing.T) {
	late := label(1)
	late.Data.Time = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	events := []spec.Event{label(1), comment(spec.SourceWebhook, 1, 1, "/loop stop"),
		{Source: spec.SourceLoop, Kind: spec.SessionEnded, Item: "octo/app#1", Data: spec.Data{Session: &spec.SessionReport{Launch: 2}}}}
	for range 4100 {
		events = append(events, spec.Event{Source: spec.SourceWebhook, Kind: "ping"})
	}
	dir := written(t, append(events, late, label(2), comment(spec.SourceWebhook, 2, 2, "hi"))...)
	if report := replay(t, dir, engine.ReplayOptions{}); !report.Agrees() || len(report.Items) != 1 {
		t.Fatalf("replay: %+v", report)
	}
	db := person(t, dir)
	dump := func() (rows []string) {
		if err := db.Select(&rows, `SELECT kind || key || open || value FROM state
			UNION ALL SELECT json_array(id, item, url, state, reason, attempts, last_error, updated_at) FROM deliveries ORDER BY 1`); err != nil {
			t.Fatal(err)
		}
		return rows
	}
	before := dump()
	db.MustExec(`DELETE FROM state; DELETE FROM deliveries`)
	st := must(store.Open(t.Context(), dir))
	defer st.Close()
	must(engine.New(t.Context(), st, engine.Options{}))
	if after := dump(); fmt.Sprint(after) != fmt.Sprint(before) {
		t.Errorf("before:\n%s\nafter:\n%s", strings.Join(before, "\n"), strings.Join(after, "\n"))
	}
}

func TestATimerThatTheRulesFailOnIsNotFiredInATightLoop(t *testing.T) {
	st := must(store.Open(t.Context(), written(t, label(7))))
	defer st.Close()
	e := must(engine.New(t.Context(), st, engine.Options{
		Now: func() time.Time { return time.Now().Add(time.Hour) }, // the launch is overdue
		Decide: func(_ dispatch.Source, e *spec.Event) []spec.Decision {
			return []spec.Decision{spec.Ignore(e.Item, spec.Unhandled, spec.Detail{})}
		},
	}))
	before := must(st.LastSeq(t.Context()))
	if sleep := must(e.Tick(t.Context())); sleep < time.Second || must(st.LastSeq(t.Context())) != before+1 {
		t.Errorf("it fires again in %s, or did not fire", sleep)
	}
}

func TestAPanicIsLoggedAndReplayAgreesWithIt(t *testing.T) {
	dir := written(t, label(7))
	st := must(store.Open(t.Context(), dir))
	defer st.Close()
	var log strings.Builder
	e := must(engine.New(t.Context(), st, engine.Options{Log: slog.New(slog.NewTextHandler(&log, nil))}))
	report := &spec.SessionReport{Launch: 2, Fault: "gremlins"} // no decision can have that reason
	must(e.Submit(t.Context(), spec.Event{Source: spec.SourceLoop, Kind: spec.SessionFailed, Item: "octo/app#7", Data: spec.Data{Session: report}}))
	for _, want := range []string{"level=ERROR", "gremlins", "onSpawnFailed"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %q:\n%s", want, &log)
		}
	}
	if report := replay(t, dir, engine.ReplayOptions{}); !report.Agrees() || report.Drift != 0 {
		t.Errorf("got %+v", report)
	}
}
