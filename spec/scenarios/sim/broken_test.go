package sim

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"loop/dispatch"
	"loop/dispatch/outbox"
	"loop/spec"
)

// breakage is a rule broken on purpose. The zero value breaks none.
type breakage struct {
	decide             func(dispatch.Source, *spec.Event) []spec.Decision
	alter              func(*spec.Event) // before it is recorded
	bareReceipts       bool              // only the pane has them, and only as numbers
	hidesStrays        bool
	forgetsReceipts    bool
	ignoresGuards      bool
	readsBackwards     bool
	neverLooksFirst    bool
	hidesFailedCommits bool
	hidesBlockers      bool
	hidesStatus        bool
	skipsEdit          spec.Situation // the status comment is never changed to show it

	odds    map[fault]float64 // raised, so that an early seed meets it
	lively  bool              // likewise
	guided  bool              // likewise, with a workflow
	ciShare float64           // likewise

	keepsLedger bool // for a fixture
}

// blind is a GitHub on which the outbox never finds its earlier copy.
type blind struct{ outbox.GitHub }

func (blind) FindComment(context.Context, spec.Ref, string) (spec.Comment, bool, error) {
	return spec.Comment{}, false, nil
}

// stale is a GitHub that loses each edit which has some text.
type stale struct {
	outbox.GitHub
	text string
}

func (s stale) EditComment(ctx context.Context, on spec.Ref, id int64, body string) error {
	if strings.Contains(body, s.text) {
		return nil
	}
	return s.GitHub.EditComment(ctx, on, id, body)
}

// altered is the reducer, shown each event after alter has changed it.
func altered(alter func(*spec.Event)) func(dispatch.Source, *spec.Event) []spec.Decision {
	return func(s dispatch.Source, e *spec.Event) []spec.Decision {
		shown := *e
		alter(&shown)
		return dispatch.Decide(s, &shown)
	}
}

// misread is the reducer, shown each CI result after alter has changed it.
func misread(alter func(*spec.Check)) breakage {
	return breakage{decide: altered(func(e *spec.Event) {
		for _, check := range []**spec.Check{&e.Data.CheckRun, &e.Data.CheckSuite, &e.Data.WorkflowRun, &e.Data.Status} {
			if *check != nil {
				shown := **check
				alter(&shown)
				*check = &shown
			}
		}
	})}
}

// concluding is a reducer that takes one conclusion for another.
func concluding(from, to string) breakage {
	return misread(func(c *spec.Check) {
		if c.Conclusion == from {
			c.Conclusion = to
		}
	})
}

// deafTo is a reducer that decides nothing about a kind of event.
func deafTo(kind spec.Kind) breakage {
	return breakage{decide: func(s dispatch.Source, e *spec.Event) []spec.Decision {
		if e.Kind == kind {
			return []spec.Decision{spec.Ignore(e.Item, spec.Irrelevant, spec.Detail{})}
		}
		return dispatch.Decide(s, e)
	}}
}

// without is a reducer that never makes one decision.
func without[R ~string](kind spec.DecisionKind, reason R) breakage {
	return breakage{decide: func(s dispatch.Source, e *spec.Event) []spec.Decision {
		return slices.DeleteFunc(dispatch.Decide(s, e), func(d spec.Decision) bool { return d.Kind == kind && spec.Is(d.Reason, reason) })
	}}
}

// dropping is a reducer that drops one kind of notice instead of trying it again.
func dropping(notice spec.Notice) breakage {
	return breakage{odds: map[fault]float64{githubFails: 0.5}, decide: func(s dispatch.Source, e *spec.Event) []spec.Decision {
		if e.Kind == spec.PostFailed {
			if post := s.Post(e.Data.Post.ID); post != nil && post.Notice == notice {
				return []spec.Decision{spec.RecordPost(post.Item, spec.PostDropped, spec.Detail{Post: post.ID})}
			}
		}
		return dispatch.Decide(s, e)
	}}
}

func linksOnlyFirst(s dispatch.Source, e *spec.Event) []spec.Decision {
	decisions := dispatch.Decide(s, e)
	for i := range decisions {
		if spec.Is(decisions[i].Reason, spec.NoticeGaveUp) {
			decisions[i].Detail.Others = nil
		}
	}
	return decisions
}

// miscounted is the state with another number of slots.
type miscounted struct {
	dispatch.Source
	slots int
}

func (m miscounted) Global() *spec.Global {
	g := *m.Source.Global()
	g.Policy.MaxSessions = m.slots
	return &g
}

// passEndsAll is the reducer, but a pass of any job cancels a failure that waits.
func passEndsAll(s dispatch.Source, e *spec.Event) []spec.Decision {
	decisions := dispatch.Decide(s, e)
	if len(decisions) != 1 || !spec.Is(decisions[0].Reason, spec.CIPassed) || decisions[0].Item == "" {
		return decisions
	}
	it := s.Item(decisions[0].Item)
	for _, d := range dispatch.Waiting(it) {
		if d.About.Kind == spec.ObjectTicket && d.About.On != it.Ref {
			return append(decisions, spec.Cancel(it.Ref, spec.NewerResult, spec.Detail{Deliveries: []int64{d.ID}}))
		}
	}
	return decisions
}

// allProbe is the reducer, but a probe takes with it all that wait.
func allProbe(s dispatch.Source, e *spec.Event) []spec.Decision {
	decisions, g := dispatch.Decide(s, e), s.Global()
	if i := slices.IndexFunc(decisions, func(d spec.Decision) bool { return d.Kind == spec.DecideSpawn }); i >= 0 && e.Kind == spec.TimerDue && len(g.Outages) > 0 {
		for _, ref := range g.SlotQueue {
			if ref != decisions[i].Item {
				decisions = append(decisions, spec.Spawn(ref, spec.NewConversation, spec.Detail{}))
			}
		}
	}
	return decisions
}

func probesHourly(s dispatch.Source, e *spec.Event) []spec.Decision {
	decisions := dispatch.Decide(s, e)
	for i := range decisions {
		if spec.Is(decisions[i].Reason, spec.OutageMet) {
			decisions[i].Detail.RetryAt = e.At.Add(time.Hour)
		}
	}
	return decisions
}

// rewriting is the reducer, shown each new comment after alter has changed it.
func rewriting(alter func(*spec.Event, *spec.Comment)) breakage {
	return breakage{decide: altered(func(e *spec.Event) {
		if e.Kind == "issue_comment.created" && !strings.HasPrefix(e.Data.Comment.Body, spec.Marker) {
			shown := *e.Data.Comment
			e.Data.Comment = &shown
			alter(e, &shown)
		}
	})}
}

func assents(_ *spec.Event, c *spec.Comment) {
	if !strings.Contains(c.Body, "/loop") {
		c.Body = "/loop approve\n\n" + c.Body
	}
}

func isNewest(e *spec.Event, c *spec.Comment) { e.Data.Time, c.ID = e.At.Add(time.Minute), c.ID+1e6 }

func withSlots(n int) breakage {
	return breakage{decide: func(s dispatch.Source, e *spec.Event) []spec.Decision { return dispatch.Decide(miscounted{s, n}, e) }}
}

func (l *ledger) Events(ctx context.Context, seqs ...int64) ([]spec.Event, error) {
	events, err := l.engine.Events(ctx, seqs...)
	if l.w.broken.readsBackwards {
		slices.Reverse(events)
	}
	return events, err
}

func TestBrokenRulesAreCaught(t *testing.T) {
	const tries = defaultSeeds
	trustsAll := breakage{decide: altered(func(e *spec.Event) { e.Actor = operator })}
	for _, test := range []struct {
		name   string
		broken breakage
		want   rule
	}{
		{"a reducer that trusts everyone", trustsAll, authorized},
		{"a reducer that is not the one replayed", trustsAll, replays},
		{"a reducer that misses duplicates", breakage{decide: altered(func(e *spec.Event) { e.Data.Duplicate = 0 })}, once},
		{"a reducer that ignores the poller's comments", breakage{decide: altered(func(e *spec.Event) {
			if e.Source == spec.SourcePoll && e.Kind == "issue_comment.created" {
				e.Kind = "issue_comment.edited"
			}
		})}, accepted},
		{"a reducer that takes a failed paste for made", breakage{odds: map[fault]float64{tmuxFails: 0.4}, decide: altered(func(e *spec.Event) {
			if e.Kind == spec.DeliveryFailed {
				e.Kind = spec.DeliveryPasted
			}
		})}, settled},
		{"a reducer that ignores the slots", withSlots(100), slots},
		{"a reducer that never finds a slot", withSlots(0), quiesces},
		{"a reducer that gives every comment to one item", breakage{decide: altered(func(e *spec.Event) {
			if e.Kind == "issue_comment.created" {
				e.Item = spec.NewRef(repoName, 1)
			}
		})}, whole},
		{"a ledger that reads backwards", breakage{readsBackwards: true}, ordered},
		{"a terminal that forgets receipts", breakage{forgetsReceipts: true, odds: map[fault]float64{tmuxSilentDone: 0.4}}, once},
		{"a terminal that ignores guards", breakage{ignoresGuards: true, odds: map[fault]float64{dialogOpens: 0.8, interleaved: 0.5}}, dialogs},
		{"an outbox that cannot look first", breakage{neverLooksFirst: true, odds: map[fault]float64{githubSilentDone: 0.8}}, noticed},
		{"a reducer that drops a notice at its first failure", dropping(spec.NoticeWaiting), noticed},
		{"a reducer that drops the notice of a gaveUp", dropping(spec.NoticeGaveUp), gaveUpTold},
		{"a reducer that links only the first of several gaveUps", breakage{decide: linksOnlyFirst}, gaveUpTold},
		{"a ledger that acknowledges a failed commit", breakage{hidesFailedCommits: true, odds: map[fault]float64{commitFails: 0.2}}, decided},
		{"a reducer that takes a timeout for a cancellation", concluding(timesOut, cancelled), failureTold},
		{"a reducer that mutes CI in silence", without(spec.DecideNotice, spec.NoticeCIMuted), failureTold},
		{"a reducer that takes a cancellation for a failure", concluding(cancelled, fails), onlyFailures},
		{"a reducer that takes a pass for a failure", concluding(passes, fails), onlyFailures},
		{"a reducer that forgets the failures it has sent", without(spec.DecideTrack, spec.CIFailed), resultOnce},
		{"a reducer that lets any pass end a failure", breakage{decide: passEndsAll}, superseded},
		{"a reducer that ignores conflicts", deafTo(spec.PullConflicted), conflictTold},
		{"a reducer that forgets conflicts", without(spec.DecideTrack, spec.ConflictFound), conflictTold},
		{"a reducer that ignores the merge queue", deafTo("pull_request.dequeued"), ejectionTold},
		{"a reducer that takes every removal for an ejection", breakage{decide: altered(func(e *spec.Event) { e.Data.Reason = "" })}, ejectionTold},
		{"a reducer that takes a reviewer for a maintainer", trustsAll, adviceIsText},
		{"a reducer that ignores a mistyped command", without(spec.DecideNotice, spec.NoticeRefused), answered},
		{"a reducer that answers outsiders", trustsAll, answered},
		{"a reducer that passes on anybody's edit", trustsAll, edits},
		{"a reducer that forgets edits", without(spec.DecideTrack, spec.TextNoted), edits},
		{"a worker that does not ask for blockers", breakage{hidesBlockers: true}, waits},
		{"a reducer that takes an outage for a failed launch", breakage{decide: altered(func(e *spec.Event) {
			if e.Kind == spec.SessionFailed {
				shown := *e.Data.Session
				shown.Offline, shown.Busy, e.Data.Session = false, false, &shown
			}
		})}, outageIsFree},
		{"a reducer that lets all probe at once", breakage{decide: allProbe}, oneProbe},
		{"a reducer that probes once an hour", breakage{decide: probesHourly}, outageEnds},
		{"a reducer that keeps an outage to itself", without(spec.DecideNotice, spec.NoticeOutage), outageTold},
		{"a terminal whose receipts do not name their text", breakage{bareReceipts: true}, reallyHeard},
		{"a terminal that hides the agents which a backup lacks", breakage{hidesStrays: true}, oneAgent},
		{"a worker that dates missed pastes too early", breakage{alter: func(e *spec.Event) {
			if e.Kind == spec.SessionAhead {
				e.Data.Session.Newest = epoch.Add(-time.Hour)
			}
		}}, repeatMarked},
		{"a daemon that posts no status comment", breakage{hidesStatus: true}, oneStatus},
		{"an outbox that cannot find its status comment", breakage{neverLooksFirst: true, odds: map[fault]float64{githubSilentDone: 0.8}}, oneStatus},
		{"an outbox that never shows a request for a permission", breakage{skipsEdit: spec.SituationPermission}, trueStatus},
		{"an outbox that never shows that the agent is idle", breakage{skipsEdit: spec.SituationIdle}, trueStatus},
		{"a reducer that lets anybody allow", trustsAll, commanded},
		{"a reducer that takes prose for a command", rewriting(assents), commanded},
		{"a reducer that gives a late command to the present request", rewriting(isNewest), commanded},
		{"a reducer that relays no last word", without(spec.DecideRelay, spec.RelayLastWord), lastWord},
		{"a reducer that lets anybody approve", trustsAll, gated},
		{"a reducer that takes prose for an approval", rewriting(assents), gated},
		{"a reducer that gives a late approval to the present version", breakage{decide: rewriting(isNewest).decide, odds: map[fault]float64{webhookDelayed: 0.7}}, gated},
		{"a reducer that takes a failed check for passed", breakage{alter: func(e *spec.Event) {
			if e.Kind == spec.CheckFinished {
				e.Data.Session.Run.Status = 0
			}
		}}, stepEarned},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			if slices.Contains([]rule{failureTold, onlyFailures, resultOnce, superseded, conflictTold, ejectionTold}, test.want) {
				test.broken.ciShare = 0.9
			}
			switch test.want {
			case outageIsFree, oneProbe, outageEnds, outageTold:
				test.broken.odds = map[fault]float64{gitOutage: 0.02}
			case trueStatus, commanded, lastWord:
				test.broken.lively = true
			case gated, stepEarned:
				test.broken.guided = true
			case reallyHeard, oneAgent, repeatMarked:
				test.broken.odds = map[fault]float64{restored: 0.03}
			}
			for seed := range uint64(tries) {
				r := simulate(t.Context(), seed+1, false, test.broken)
				if i := slices.IndexFunc(r.violations, func(v violation) bool { return v.rule == test.want }); i >= 0 {
					t.Logf("seed %d: %s: %.100s", seed+1, test.want, r.violations[i].what)
					return
				}
			}
			t.Errorf("none of %d seeds broke %q", tries, test.want)
		})
	}
}
