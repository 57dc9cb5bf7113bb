//go:build bench

package bench

import (
	"context"
	"fmt"
	"net/url"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"loop/dispatch"
	"loop/dispatch/engine"
	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/harness"
	"loop/store"
)

// history writes at least n events through the real engine: issues that are
// labelled, get ten comments, each pasted and reacted to, and are closed. It has
// no payloads, like a ledger that has been pruned. All but the last fifty issues are a month old. It returns a comment from the middle.
func history(b *testing.B, w *harness.World, n int64) (middle spec.Object) {
	const atOnce = 50
	age := 30 * 24 * time.Hour
	st, err := store.Open(b.Context(), w.Config.StateDir)
	w.Check(err)
	defer st.Close()
	e, err := engine.New(b.Context(), st, engine.Options{Now: func() time.Time { return time.Now().Add(-age) }})
	w.Check(err)
	w.Config.Agent.MaxSessions, w.Config.Workspace.CloseGrace.Duration = atOnce, 0
	w.Check(e.SetPolicy(b.Context(), w.Config.Policy(harness.User)))

	var seq, commentID int64
	submit := func(events []spec.Event) {
		entries, err := e.Submit(b.Context(), events...)
		w.Check(err)
		seq = entries[len(entries)-1].Event.Seq
	}
	for first := 1; age > 0; first += atOnce {
		if seq >= n {
			age = 0
		}
		github := func(kind spec.Kind) {
			var events []spec.Event
			for number := first; number < first+atOnce; number++ {
				commentID++
				events = append(events, githubEvent(kind, spec.Object{Kind: spec.ObjectComment, On: spec.NewRef("octo/app", number), ID: commentID}, time.Now().Add(-age)))
			}
			if submit(events); seq < n/2 && events[0].Data.Comment != nil {
				middle = spec.Object{Kind: spec.ObjectComment, On: events[0].Item, ID: events[0].Data.Comment.ID}
			}
			for events = reports(e); len(events) > 0; events = reports(e) {
				submit(events)
			}
		}
		github("issues.labeled")
		for range 10 {
			github("issue_comment.created")
		}
		github("issues.closed")
	}
	return middle
}

func githubEvent(kind spec.Kind, about spec.Object, at time.Time) spec.Event {
	url := about.URL("https://github.com")
	e := spec.Event{Source: spec.SourceWebhook, Kind: kind, Item: about.On, Actor: harness.User, URL: url, Key: about.Key(), Data: spec.Data{
		Repo: "octo/app", RepoID: 1, Time: at.UTC().Truncate(time.Second),
		Issue: &spec.Ticket{Number: about.On.Number(), Title: "Login fails on an empty password", State: "open", Author: harness.User},
	}}
	if kind.Name() == "issue_comment" {
		e.Data.Comment = &spec.Comment{ID: about.ID, Author: harness.User, URL: url, Body: strings.Repeat("Please look at this once more. ", 5)}
	} else {
		e.Data.Label = "loop"
	}
	return e
}

// reports is what workers that always succeed would say next.
func reports(e *engine.Engine) (events []spec.Event) {
	for _, post := range e.Posts() {
		report := &spec.PostReport{ID: post.ID}
		if it, err := e.Item(context.Background(), post.Item); err == nil && post.Status {
			report.Shown, report.Comment = dispatch.StatusDigest(it), int64(it.Ref.Number())
		}
		events = append(events, spec.Event{Source: spec.SourceLoop, Kind: spec.PostDone, Item: post.Item, Data: spec.Data{Post: report}})
	}
	for _, it := range e.OpenItems() {
		var kind spec.Kind
		report := &spec.SessionReport{Launch: it.Session.Launch, Receipt: it.Receipt}
		switch task := dispatch.Next(it); {
		case task == dispatch.Launch:
			kind, report.Process = spec.SessionStarted, spec.Process{Pane: "%1", Profile: "generic", Dir: "/work"}
		case task == dispatch.Prepare:
			kind, report.Receipt, report.Deliveries = spec.DeliveryPrepared, it.Receipt+1, []int64{it.Queue[0].ID}
			report.Prompt = strings.Repeat("A prompt. ", 50)
		case task == dispatch.Paste:
			kind = spec.DeliveryPasted
		case task == dispatch.End:
			kind = spec.SessionEnded
		case task == dispatch.Cleanup:
			kind = spec.WorkspaceRemoved
		case it.Session.Phase == spec.PhaseStarting:
			kind, report.Phase = spec.SessionChanged, spec.PhaseIdle
		default:
			continue
		}
		events = append(events, spec.Event{Source: spec.SourceLoop, Kind: kind, Item: it.Ref, Data: spec.Data{Session: report}})
	}
	return events
}

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

// replayMemory is the peak resident size of `loop replay`, in MB.
func replayMemory(w *harness.World) int64 {
	// Through a shell, since a child's peak starts at that of the process that forked it.
	cmd := w.Command()
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", `"$0" replay >/dev/null 2>&1 & echo $!; wait $!`, w.Binary}
	out, err := cmd.StdoutPipe()
	w.Check(err)
	w.Check(cmd.Start())
	var pid int
	_, err = fmt.Fscan(out, &pid)
	w.Check(err)
	var peak int64
	for ; syscall.Kill(pid, 0) == nil; time.Sleep(5 * time.Millisecond) {
		peak = max(peak, procKB(pid, "VmHWM"))
	}
	w.Check(cmd.Wait())
	return peak / 1024
}

func BenchmarkHistory(b *testing.B) {
	const samples = 11
	worlds := [2]*harness.World{harness.New(b, binary, fake.Options{}), harness.New(b, binary, fake.Options{})}
	comments := [2]spec.Object{history(b, worlds[0], 10_000), history(b, worlds[1], 1_000_000)}
	pages := map[*harness.World]harness.Page{}
	for _, w := range worlds {
		w.WriteConfig()
		pages[w] = w.Web()
		if report := w.Loop("report"); !strings.Contains(report, "Closed or stopped (50)") {
			b.Fatalf("the recent work is not fifty issues:\n%.500s", report)
		}
	}
	get := func(path func(spec.Object) string) func(*harness.World, spec.Object) time.Duration {
		return func(w *harness.World, o spec.Object) time.Duration { return timed(func() { pages[w].Get(path(o)) }) }
	}
	at := func(path string) func(spec.Object) string {
		return func(o spec.Object) string { return strings.Replace(path, "N", fmt.Sprint(o.On.Number()), 1) }
	}
	fmt.Printf("\nThe first scrape of /metrics, which counts all of 1,000,000 events\n  measured  %s\n", ms(get(at("/metrics"))(worlds[1], spec.Object{})))

	for _, c := range []struct {
		name string
		time func(*harness.World, spec.Object) time.Duration
	}{
		{"Start to ready", func(w *harness.World, _ spec.Object) time.Duration {
			defer w.Stop()
			return timed(func() { w.Start() })
		}},
		{"loop ledger show", func(w *harness.World, o spec.Object) time.Duration {
			return timed(func() { w.Loop("ledger", "show", string(o.On)) })
		}},
		{"loop ledger why", func(w *harness.World, o spec.Object) time.Duration {
			return timed(func() { w.Loop("ledger", "why", o.URL("https://github.com")) })
		}},
		{"loop report", func(w *harness.World, _ spec.Object) time.Duration { return timed(func() { w.Loop("report") }) }},
		{"The board", get(at("/"))},
		{"An item's timeline", get(at("/items/octo/app/N"))},
		{"An item's terminal", get(at("/items/octo/app/N/terminal"))},
		{"A comment explained", get(func(o spec.Object) string { return "/why?url=" + url.QueryEscape(o.URL("https://github.com")) })},
		{"The charts", get(at("/charts"))},
		{"/metrics", get(at("/metrics"))},
	} {
		var times [2][]time.Duration
		for i := range 2 * samples {
			times[i%2] = append(times[i%2], c.time(worlds[i%2], comments[i%2]))
		}
		small, large := median(times[0]), median(times[1])
		figure(c.name+", at 1,000,000 events", fmt.Sprintf("%s (%.2f×)", ms(large), large.Seconds()/small.Seconds()),
			ms(small)+" at 10,000", "at most 2×", large <= 2*small)
	}

	w := worlds[1]
	reader, err := store.OpenReader(b.Context(), w.Config.StateDir)
	w.Check(err)
	defer reader.Close()
	var events float64
	var scans, replays []time.Duration
	for range 3 { // in turns, since one pass can meet a cold page cache
		scans = append(scans, timed(func() {
			snapshot, err := reader.Snapshot(b.Context())
			w.Check(err)
			defer snapshot.Close()
			events = 0
			w.Check(snapshot.Scan(b.Context(), func(*spec.Entry) bool { events++; return true }))
		}))
		replays = append(replays, timed(func() {
			report, err := engine.Replay(b.Context(), reader, engine.ReplayOptions{})
			if w.Check(err); !report.Agrees() || report.Events != int64(events) {
				b.Errorf("replay: %+v", report)
			}
		}))
	}
	scan, replay := median(scans), median(replays)
	ratio, memory := scan.Seconds()/replay.Seconds(), ""
	if runtime.GOOS == "linux" {
		memory = fmt.Sprintf(", in %d MB (%d MB at 10,000)", replayMemory(w), replayMemory(worlds[0]))
	}
	figure("Replay of 1,000,000 events", fmt.Sprintf("%.0f a second (%.2f×)%s", events/replay.Seconds(), ratio, memory),
		fmt.Sprintf("%.0f a second by a scan and decode of the same rows", events/scan.Seconds()), "at least 0.5×", ratio >= 0.5)
}
