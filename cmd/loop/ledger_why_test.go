package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"loop/cmd/loop/view"
	"loop/dispatch"
	"loop/dispatch/engine"
	"loop/spec"
)

func TestLedgerWhy(t *testing.T) {
	t.Parallel()
	say := func(r *auditRig, body string) string { return r.comment(7, "octocat", body) }
	// early posts a comment that overtakes the label.
	early := func(r *auditRig, body string) string {
		label := r.labelEvent(7, "Late")
		r.now = r.now.Add(5 * time.Second)
		url := say(r, body)
		r.submit(label)
		return url
	}
	abandoned := func(r *auditRig) string {
		r.label(7)
		url := say(r, "Hello")
		r.giveUp(7)
		return url
	}
	// Each case begins with issue 9 running, and issue 7 not.
	cases := []struct {
		name    string
		play    func(r *auditRig) (url string)
		outcome view.Outcome
		reason  any // of the type that the decision takes
		says    []string
	}{
		{"delivered", func(r *auditRig) string {
			url := r.comment(9, "octocat", "Hello")
			r.deliver(9)
			r.comment(9, "octocat", "Another")
			r.deliver(9)
			return url
		}, view.Delivered, spec.Consumed, []string{"Delivered at " + time.Date(2026, 3, 2, 12, 0, 10, 0, time.UTC).Local().Format(time.DateTime),
			"Next: Nothing to do", "> Hello", "pasted submitted", "!Another"}},
		{"pasted into an agent that cannot confirm", func(r *auditRig) string {
			r.label(7)
			r.report(7, spec.SessionStarted, spec.SessionReport{})
			r.phase(7, spec.PhaseIdle)
			url := say(r, "Hello")
			r.paste(7)
			return url
		}, view.Delivered, spec.Submitted, []string{"Nothing to do"}},
		{"unconfirmed", func(r *auditRig) string {
			url := r.comment(9, "octocat", "Hello")
			r.paste(9)
			r.wait(time.Hour)
			return url
		}, view.Unconfirmed, spec.Submitted, []string{"loop sessions attach octo/app#9", "notice unconfirmed"}},
		{"queued", func(r *auditRig) string { return r.comment(9, "octocat", "Hello") },
			view.Queued, spec.NewComment, []string{"queued for the agent", "goes by itself"}},
		{"repeated", func(r *auditRig) string {
			url := r.comment(9, "octocat", "Hello")
			r.paste(9)
			r.report(9, spec.SessionDied, spec.SessionReport{})
			r.launch(9)
			r.deliver(9)
			return url
		}, view.Delivered, spec.Consumed, []string{"marked as a possible repeat"}},
		{"unauthorized", func(r *auditRig) string { return r.comment(9, "stranger", "/loop stop") },
			view.Ignored, spec.Unauthorized, []string{"To trust stranger, add them to authorizedUsers", "!was run"}},
		{"authorized since", func(r *auditRig) string {
			url := r.comment(9, "friend", "Hello")
			r.configure("repos: [octo/app]", "authorizedUsers: [friend]")
			r.must(r.engine.SetPolicy(r.t.Context(), r.cfg.Policy("octocat")))
			return url
		}, view.Ignored, spec.Unauthorized, []string{"friend is authorized now", "post it again"}},
		{"self-authored", func(r *auditRig) string { return r.comment(9, "octocat", spec.Marker+"\nDone.") },
			view.Ignored, spec.SelfAuthored, []string{"without the line " + spec.Marker, "> Done."}},
		{"duplicate", func(r *auditRig) string {
			url := r.comment(9, "octocat", "Hello")
			r.deliver(9)
			r.submit(r.commentEvent(spec.SourcePoll, "created", 9, "octocat", "Hello"))
			return url
		}, view.Delivered, spec.Consumed, []string{"a second time by poll (event 12)", "ignore duplicate"}},
		{"edited", func(r *auditRig) string {
			url := r.comment(9, "octocat", "Hello")
			r.deliver(9)
			r.submit(r.commentEvent(spec.SourceWebhook, "edited", 9, "octocat", "Goodbye"))
			return url
		}, view.Delivered, spec.Consumed, []string{"An edit is not delivered", "> Goodbye"}},
		{"early", func(r *auditRig) string {
			url := early(r, "Hello")
			r.launch(7)
			r.deliver(7)
			return url
		}, view.Delivered, spec.Consumed, []string{"It came early", "ignore not-started", "deliver came-early"}},
		{"an early command", func(r *auditRig) string { return early(r, "/loop pause") },
			view.Commanded, spec.Requested, []string{"`/loop pause`", "pause requested", "!notice for the ticket"}},
		{"not started", func(r *auditRig) string { return say(r, "Hello") },
			view.Ignored, spec.NotStarted, []string{`the label "loop"`, "merely late"}},
		{"written before the start", func(r *auditRig) string {
			url := say(r, "Hello")
			r.label(7)
			return url
		}, view.Ignored, spec.NotStarted, []string{"The item is running now", "!merely late"}},
		{"on a pull request that is not linked", func(r *auditRig) string {
			r.submit(r.event(spec.SourceWebhook, "pull_request_review", "submitted", "octocat",
				`"pull_request":{"number":12},"review":{"id":101,"state":"approved","user":{"login":"octocat"},"submitted_at":NOW}`))
			return "https://github.com/octo/app/pull/12#pullrequestreview-101"
		}, view.Ignored, spec.NotStarted, []string{"belongs to no item", "octocat approved #12"}},
		{"on a linked pull request", func(r *auditRig) string {
			r.pull("opened", "loop/9", "a")
			r.submit(r.event(spec.SourceWebhook, "pull_request_review_comment", "created", "octocat",
				`"pull_request":{"number":12},"comment":{"id":101,"body":"Why?","path":"a.go","line":3,"user":{"login":"octocat"},"created_at":NOW}`))
			r.comment(9, "stranger", "The same id, in another space")
			return "https://github.com/octo/app/pull/12/files#r101"
		}, view.Held, spec.HoldGathering, []string{"commented on #12 at a.go:3", "loop ledger show octo/app#9", "!stranger"}},
		{"held by a pause", func(r *auditRig) string {
			r.control(spec.ControlPause, 9, spec.Data{})
			return r.comment(9, "octocat", "Hello")
		}, view.Held, spec.HoldPaused, []string{"loop sessions resume octo/app#9"}},
		{"held by a dialog", func(r *auditRig) string {
			url := r.comment(9, "octocat", "Hello")
			r.phase(9, spec.PhaseBlocked)
			return url
		}, view.Held, spec.HoldDialog, []string{"Answer the dialog with `loop sessions attach octo/app#9`"}},
		{"retrying", func(r *auditRig) string {
			url := r.comment(9, "octocat", "Hello")
			it, err := r.engine.Item(r.t.Context(), "octo/app#9")
			r.must(err)
			r.report(9, spec.DeliveryPrepared, spec.SessionReport{Receipt: it.Receipt + 1, Deliveries: []int64{it.Queue[0].ID}})
			r.report(9, spec.DeliveryFailed, spec.SessionReport{Receipt: it.Receipt + 1, Error: "no space left"})
			return url
		}, view.Retrying, spec.PasteFailed, []string{"1 attempt failed", "error: no space left", "next attempt is due at", "loop retry octo/app#9"}},
		{"abandoned", func(r *auditRig) string {
			url := abandoned(r)
			r.post(spec.PostDone, spec.PostReport{})
			return url
		}, view.GaveUp, spec.SpawnFailed, []string{"2 attempts failed", "command not found", "not signed in", "A notice on the ticket", "loop retry octo/app#7"}},
		{"abandoned with the notice unsent", abandoned, view.GaveUp, spec.SpawnFailed, []string{"still to be posted"}},
		{"abandoned with the notice refused", func(r *auditRig) string {
			url := abandoned(r)
			r.post(spec.PostFailed, spec.PostReport{Error: "403 locked", Permanent: true})
			return url
		}, view.GaveUp, spec.SpawnFailed, []string{"the ticket was not told", "error: 403 locked"}},
		{"abandoned twice", func(r *auditRig) string {
			url := abandoned(r)
			r.post(spec.PostDone, spec.PostReport{})
			say(r, "/loop retry")
			r.giveUp(7)
			return url
		}, view.GaveUp, spec.SpawnFailed, []string{"4 attempts failed"}},
		{"abandoned and stopped", func(r *auditRig) string {
			url := abandoned(r)
			say(r, "/loop stop")
			return url
		}, view.GaveUp, spec.SpawnFailed, []string{"Start the item", "!loop retry"}},
		{"abandoned, then retried", func(r *auditRig) string {
			url := abandoned(r)
			say(r, "/loop retry")
			r.launch(7)
			r.deliver(7)
			return url
		}, view.Delivered, spec.Consumed, []string{"2 attempts failed", "deliver requested"}},
		{"deleted", func(r *auditRig) string {
			url := r.comment(9, "octocat", "Hello")
			r.submit(r.commentEvent(spec.SourceWebhook, "deleted", 9, "octocat", "Hello"))
			return url
		}, view.Cancelled, spec.Deleted, []string{"Nothing to do", "deleted a comment"}},
		{"deleted while early", func(r *auditRig) string {
			url := say(r, "Hello")
			r.submit(r.commentEvent(spec.SourceWebhook, "deleted", 7, "octocat", "Hello"))
			return url
		}, view.Cancelled, spec.Deleted, nil},
		{"stopped", func(r *auditRig) string {
			url := r.comment(9, "octocat", "Hello")
			r.control(spec.ControlStop, 9, spec.Data{})
			return url
		}, view.Cancelled, spec.ItemStopped, []string{"operator asked loop to stop #9", "Start the item"}},
		{"a command", func(r *auditRig) string { return r.comment(9, "octocat", "/loop pause") },
			view.Commanded, spec.Requested, []string{"Command run at", "`/loop pause`"}},
		{"a command with text", func(r *auditRig) string { return r.comment(9, "octocat", "/loop pause\nI will look first.") },
			view.Held, spec.HoldPaused, []string{"Its command, `/loop pause`, was run"}},
		{"a start that another's command overtook", func(r *auditRig) string {
			start, url := r.commentEvent(spec.SourceWebhook, "created", 7, "octocat", "/loop start"), auditURL(7, r.comments)
			r.now = r.now.Add(5 * time.Second)
			say(r, "/loop resume")
			r.submit(start)
			return url
		}, view.Held, spec.HoldStarting, []string{"`/loop start`, was run", "!was not run"}},
		{"a refused command", func(r *auditRig) string { return r.comment(9, "octocat", "/loop cleanup") },
			view.Ignored, spec.StillRunning, []string{"`/loop cleanup`, was not run", "`/loop stop` first"}},
		{"two commands", func(r *auditRig) string { return r.comment(9, "octocat", "/loop stop\n/loop pause") },
			view.Ignored, spec.Ambiguous, []string{"one command"}},
		{"before the watch", func(r *auditRig) string {
			e := r.commentEvent(spec.SourcePoll, "created", 9, "octocat", "Old")
			e.Data.Time = r.now.Add(-time.Hour)
			r.submit(e)
			return auditURL(9, r.comments)
		}, view.Ignored, spec.BeforeWatch, []string{"post it again"}},
		{"never seen", func(r *auditRig) string {
			_, err := r.engine.SubmitPoll(r.t.Context(), spec.Poll{Repo: "octo/app", At: r.now, Error: "401 Bad credentials"})
			r.must(err)
			return auditURL(9, 555)
		}, view.Unseen, "", []string{"Never seen", "Last poll of octo/app: 2026-03-0", "Last webhook: 2026-03-0", "401 Bad credentials"}},
		{"in another repository", func(*auditRig) string { return "https://github.com/octo/lib/issues/1#issuecomment-5" },
			view.Unseen, "", []string{"Last poll of octo/lib: never", "Add octo/lib to repos"}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := newAuditRig(t)
			r.running(9)
			url := c.play(r)
			for _, up := range []bool{true, false} {
				if up {
					r.serve()
				} else {
					r.stop()
				}
				var why view.Why
				r.json(&why, 0, "ledger", "why", url)
				if why.Outcome != c.outcome || string(why.Reason) != fmt.Sprint(c.reason) || why.Next == "" || why.DaemonRunning != up {
					t.Errorf("daemon up %v: got %s (%s), next %q; want %s (%s)", up, why.Outcome, why.Reason, why.Next, c.outcome, c.reason)
				}
				out := r.loop(0, "ledger", "why", url)
				r.has(out, append(c.says, "!no words")...)
				if up {
					r.has(out, "!daemon is not running")
				} else if c.outcome == view.Held || c.outcome == view.Queued {
					r.has(out, "start it with `loop run`")
				}
			}
		})
	}
}

func TestLedgerWhyWantsAComment(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.has(r.loop(2, "ledger", "why", "https://github.com/octo/app/issues/7"), "#issuecomment-", "loop ledger show octo/app#7")
	r.has(r.loop(2, "ledger", "why", "what"), `"what" is not an issue`)
}

func TestLedgerWhyNamesTheCommandThatWasRecorded(t *testing.T) {
	t.Parallel()
	for _, rules := range []int{1, dispatch.Rules} {
		r := newAuditRig(t)
		policy := r.cfg.Policy("octocat")
		policy.Rules = rules
		r.submit(spec.Event{Source: spec.SourceLoop, Kind: spec.PolicySet, Data: spec.Data{Policy: &policy}})
		// These rules read what follows the colon as the comment, and so differ from today's.
		var err error
		r.engine, err = engine.New(t.Context(), r.store, engine.Options{Now: func() time.Time { return r.now },
			Decide: func(s dispatch.Source, e *spec.Event) []spec.Decision {
				read := *e
				if e.Data.Comment != nil {
					comment := *e.Data.Comment
					_, comment.Body, _ = strings.Cut(comment.Body, ":")
					read.Data.Comment = &comment
				}
				return dispatch.Decide(s, &read)
			}})
		r.must(err)
		check := func(body string, says ...string) {
			t.Helper()
			r.has(r.loop(0, "ledger", "why", r.comment(7, "octocat", body)), says...)
		}
		check("Now: /loop start", "`/loop start`, was run")
		check("/loop stop\nwas no command: hello", "!Its command", "!Command run")
		check("Now: /loop cleanup", "`/loop cleanup`, was not run")
		r.giveUp(7)
		for _, command := range []string{"retry", "pause", "resume", "stop", "cleanup"} {
			check("Now: /loop "+command, "Command run at", "`/loop "+command+"`")
		}
	}
}
