//go:build bench

package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"loop/dispatch/engine"
	"loop/dispatch/engine/enginetest"
	"loop/dispatch/outbox"
	"loop/ingress/github"
	"loop/ingress/github/fake"
	"loop/ingress/poll"
	"loop/spec"
	"loop/spec/config"
	"loop/spec/scenarios/harness"
	"loop/store"
)

// answerTime is how long GitHub takes for a request.
const answerTime = 100 * time.Millisecond

// trial is the real poller, outbox and ledger with the default settings, against the fake GitHub and on a virtual clock.
// Only a test can have that clock, so the trials are tests.
type trial struct {
	*testing.T
	*engine.Engine
	hub       *fake.Server
	repo      *fake.Repo
	cfg       *config.Config
	dir       string
	requests  atomic.Int64
	failEvery int64 // every such read fails
	silent    bool  // nothing is posted
}

func runTrial(t *testing.T, run func(*trial)) {
	synctest.Test(t, func(t *testing.T) {
		r := &trial{T: t, hub: fake.New(fake.Options{Quota: 1_000_000}), cfg: config.Default(), dir: t.TempDir()}
		r.repo, r.cfg.Repos = r.hub.AddRepo("octo/app"), []string{"octo/app"}
		r.cfg.Agent.BlockedAfter.Duration = 24 * time.Hour // no agent ever starts here
		run(r)
	})
}

func (r *trial) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := spec.Sleep(req.Context(), answerTime); err != nil {
		return nil, err
	}
	if n := r.requests.Add(1); r.failEvery > 0 && n%r.failEvery == 0 {
		r.hub.Fail(fake.Fault{Status: []int{http.StatusInternalServerError, http.StatusBadGateway}[n/r.failEvery%2]})
	}
	return r.hub.Transport().RoundTrip(req)
}

// start runs loop until the result is called or the trial ends.
func (r *trial) start() (stop func()) {
	if r.Engine == nil {
		r.Engine = enginetest.Open(r, r.dir, r.cfg.Policy(harness.User), engine.Options{})
	}
	client, err := github.New(github.Options{BaseURL: r.hub.URL(), Token: "dummy", Transport: r, WriteInterval: r.cfg.GitHub.WriteInterval.Duration})
	if err != nil {
		r.Fatal(err)
	}
	ctx, cancel := context.WithCancel(r.Context())
	go poll.New(poll.Options{Ledger: r.Engine, Client: client, Config: r.cfg}).Run(ctx) //nolint:errcheck // it returns nil
	if !r.silent {
		go outbox.New(outbox.Options{Ledger: r.Engine, GitHub: client, WebURL: r.cfg.WebURL}).Run(ctx) //nolint:errcheck // it returns nil
	}
	stop = func() { cancel(); synctest.Wait() }
	r.Cleanup(stop)
	return stop
}

func (r *trial) labelled(n int) (issues []*fake.Issue) {
	for i := range n {
		issues = append(issues, r.repo.OpenIssue(harness.User, "A task", "Please."))
		issues[i].Label(harness.User, "loop")
	}
	return issues
}

// await returns how long it took for a condition to hold.
func (r *trial) await(holds func() bool) time.Duration {
	start := time.Now()
	for !holds() {
		if time.Sleep(answerTime / 2); time.Since(start) > time.Hour {
			r.Fatal("it did not happen within an hour")
		}
	}
	return time.Since(start)
}

// comment writes on an issue, and returns how long it takes until that waits for the issue's agent.
func (r *trial) comment(issue *fake.Issue) time.Duration {
	about := issue.Comment(harness.User, "One more thing.").Object()
	return r.await(func() bool {
		it, err := r.Item(r.Context(), issue.Ref())
		return err == nil && slices.ContainsFunc(it.Queue, func(d spec.Delivery) bool { return d.About == about })
	})
}

// quota counts the reads since the last count that were not answered 304.
func (r *trial) quota() (spent int) {
	for _, request := range r.hub.TakeRequests() {
		if request.Method == http.MethodGet && request.Status != http.StatusNotModified {
			spent++
		}
	}
	return spent
}

func (r *trial) ledgerMB() float64 {
	reader, err := store.OpenReader(r.Context(), r.dir)
	if err != nil {
		r.Fatal(err)
	}
	defer reader.Close()
	path := r.TempDir() + "/copy.db"
	if err := reader.Backup(r.Context(), path); err != nil {
		r.Fatal(err)
	}
	info, _ := os.Stat(path)
	return float64(info.Size()) / 1e6
}

// figure also fails the trial if it misses its target, since counts do not depend on the machine.
func (r *trial) figure(name, got, baseline, target string, met bool) {
	if figure(name, got, baseline, target, met); !met {
		r.Fail()
	}
}

// busyHour returns an hour's quota, the ledger's growth in a day of such hours, and how long comments on a running item waited.
func busyHour(r *trial) (quota int, mb float64, waits []time.Duration) {
	random, description := rand.New(rand.NewPCG(1, 2)), strings.Repeat("A long description. ", 1500)
	var pulls []*fake.Issue
	for i := range 300 {
		pulls = append(pulls, r.repo.OpenPull([]string{harness.User, "colleague"}[i%2], fake.Pull{Title: "A change", Body: description}))
	}
	issue := r.labelled(1)[0]
	r.repo.OpenPull(harness.User, fake.Pull{Branch: issue.Ref().Branch()})
	report := pulls[0].Comment("coverage[bot]", description)
	time.Sleep(time.Hour)
	r.start()
	time.Sleep(10 * time.Minute)
	before, done := r.ledgerMB(), make(chan struct{})
	r.quota()
	go func() {
		defer close(done)
		for i := range 1200 {
			time.Sleep(3 * time.Second)
			by, pull := []string{harness.User, "colleague"}[random.IntN(2)], pulls[random.IntN(len(pulls))]
			switch random.IntN(3) {
			case 0:
				pull.Comment(by, strings.Repeat("A remark. ", 50))
			case 1:
				pull.Push(by, "")
				report.Edit("coverage[bot]", fmt.Sprint(description, i))
				r.repo.PushBase(by)
			default:
				pull.Review(by, fake.Commented, "A review.", fake.Inline{Path: "a.go", Line: 1, Body: "A remark."})
			}
		}
	}()
	for range 11 {
		waits = append(waits, r.comment(issue))
		time.Sleep(5*time.Minute - 1700*time.Millisecond)
	}
	<-done
	return r.quota(), 24 * (r.ledgerMB() - before), waits
}

func TestPollingABusyRepository(t *testing.T) {
	var plain int
	runTrial(t, func(r *trial) {
		r.cfg.Poll.Quick.Duration = 0
		quota, mb, _ := busyHour(r)
		plain = quota
		r.figure("300 untracked pull requests with 1,200 comments, pushes and reviews an hour, with no quick look",
			fmt.Sprintf("%d quota an hour; %.0f MB of ledger a day", quota, mb), "5,000 is a user's quota", "at most 800 and 60 MB", quota <= 800 && mb <= 60)
	})
	runTrial(t, func(r *trial) {
		quota, _, waits := busyHour(r)
		r.figure("The same with the quick look", fmt.Sprintf("%d quota an hour; a comment waits %s, and %s at most", quota, median(waits), slices.Max(waits)),
			fmt.Sprint(plain, " without it"), "at most 500 more", quota <= plain+500)
	})
}

func TestPollingATalkativeItem(t *testing.T) {
	var plain int
	for _, quick := range []time.Duration{0, config.Default().Poll.Quick.Duration} {
		runTrial(t, func(r *trial) {
			r.cfg.Poll.Quick.Duration, r.cfg.Agent.MaxQueue, r.cfg.GitHub.Reactions = quick, 10_000, false
			issue := r.labelled(1)[0]
			r.start()
			time.Sleep(time.Minute)
			r.quota()
			time.Sleep(5 * time.Minute)
			idle := r.quota()
			for range 1200 {
				time.Sleep(3 * time.Second)
				issue.Comment(harness.User, "One more thing.")
			}
			if quick == 0 {
				plain = r.quota()
				return
			}
			quota := r.quota()
			r.figure("Quota with the quick look, on a running item", fmt.Sprintf("%d in five quiet minutes; %d in an hour with 1,200 comments", idle, quota),
				fmt.Sprint(plain, " for that hour without it"), "0, and at most 500 more", idle == 0 && quota <= plain+500)
		})
	}
}

func TestPollingTalkativePullRequests(t *testing.T) {
	var plain int
	for _, quick := range []time.Duration{0, config.Default().Poll.Quick.Duration} {
		runTrial(t, func(r *trial) {
			r.cfg.Poll.Quick.Duration, r.cfg.Agent.MaxQueue, r.cfg.GitHub.Reactions = quick, 10_000, false
			var pulls []*fake.Issue
			for _, issue := range r.labelled(5) {
				pulls = append(pulls, r.repo.OpenPull(harness.User, fake.Pull{Branch: issue.Ref().Branch()}))
			}
			r.start()
			time.Sleep(time.Minute)
			for _, pull := range pulls {
				pull.Review(harness.User, fake.Commented, "A review.", fake.Inline{Path: "a.go", Line: 1, Body: "A remark."})
			}
			time.Sleep(5 * time.Minute)
			r.quota()
			for i := range 360 {
				time.Sleep(10 * time.Second)
				pulls[i%len(pulls)].Comment(harness.User, "One more thing.")
			}
			if quick == 0 {
				plain = r.quota()
				return
			}
			quota := r.quota()
			r.figure("Quota with the quick look, on five reviewed pull requests", fmt.Sprint(quota, " in an hour with 360 comments"),
				fmt.Sprint(plain, " without it"), "at most 500 more", quota <= plain+500)
		})
	}
}

func TestPollingALongCatchUp(t *testing.T) {
	runTrial(t, func(r *trial) {
		issue, other := r.labelled(1)[0], r.repo.OpenIssue("colleague", "A debate", "")
		stop := r.start()
		time.Sleep(time.Minute)
		stop()
		for range 20_000 {
			time.Sleep(100 * time.Millisecond)
			other.Comment("colleague", "A remark.")
		}
		r.quota()
		r.failEvery = 100
		go func() { // the list shifts under the reader
			for range 5 {
				time.Sleep(7 * time.Second)
				other.Comment("colleague", "A remark.")
			}
		}()
		r.start()
		r.comment(issue)
		quota := r.quota()
		r.figure("Catching up on 20,000 comments, one read in 100 failing", fmt.Sprint("delivered after ", quota, " quota"), "200 pages", "at most 320", quota <= 320)
	})
}

func TestPollingAFirstRun(t *testing.T) {
	runTrial(t, func(r *trial) {
		r.labelled(1000)
		time.Sleep(time.Hour)
		r.failEvery = 200
		stop := r.start()
		r.await(func() bool { return len(r.Global().Slots) > 0 })
		first := r.requests.Load()
		r.await(func() bool { return len(r.Global().SlotQueue) >= 500 })
		stop()
		r.start()
		r.await(func() bool { return len(r.Global().SlotQueue) == 992 })
		quota := r.quota()
		r.figure("A first run with 1,000 labelled issues, one read in 200 failing, and a restart half way",
			fmt.Sprintf("the first agent after %d requests; all started after %d quota", first, quota), "one read for each issue",
			"the first within 50; progress is kept", first <= 50 && quota <= 1300) // starting over would take 1,500 and more
	})
}

func TestPollingALongLine(t *testing.T) {
	var unprovoked int
	for _, silent := range []bool{true, false} {
		runTrial(t, func(r *trial) {
			r.silent = silent
			r.start()
			time.Sleep(2 * time.Second) // for a label that is older than the daemon, loop first looks for a status comment
			r.labelled(200)
			r.await(func() bool { return len(r.Global().SlotQueue) == 192 })
			r.hub.TakeRequests()
			time.Sleep(time.Hour)
			posts, quota, ofIssues := 0, 0, 0
			for _, request := range r.hub.TakeRequests() {
				if request.Method == http.MethodPost {
					posts++
				} else if request.Status != http.StatusNotModified {
					quota++
				}
				if request.Method == http.MethodGet && oneIssue.MatchString(request.Path) {
					ofIssues++
				}
			}
			if silent {
				unprovoked = ofIssues
				return
			}
			r.figure("200 labelled issues, 192 of them waiting", fmt.Sprintf("%d quota in the first hour, with %d posts; %d reads of single issues", quota, posts, ofIssues),
				fmt.Sprint(unprovoked, " such reads if nothing is posted"), "loop's own posts cost no read of their own", posts >= 192 && ofIssues <= unprovoked)
		})
	}
}

var oneIssue = regexp.MustCompile(`/issues/\d+`)

func TestPollingDuringASweep(t *testing.T) {
	runTrial(t, func(r *trial) {
		issues := r.labelled(201)
		for _, issue := range issues[1:] {
			r.repo.OpenPull(harness.User, fake.Pull{Branch: issue.Ref().Branch()})
		}
		r.cfg.Poll.Sweep.Duration, r.cfg.GitHub.Reactions = 30*time.Minute, false
		r.start()
		time.Sleep(20 * time.Minute)
		var waits [2][]time.Duration
		for sweeping := range waits {
			for range 7 {
				time.Sleep(1300 * time.Millisecond)
				waits[sweeping] = append(waits[sweeping], r.comment(issues[0]))
			}
			if sweeping == 0 {
				r.hub.TakeRequests()
				r.await(func() bool {
					return len(r.hub.TakeRequests()) > 0 && time.Since(r.Global().Repos[0].Added) > 30*time.Minute+35*time.Second
				})
			}
		}
		during := 0
		for _, request := range r.hub.TakeRequests() {
			if strings.Contains(request.Path, "/commits/") || strings.HasSuffix(request.Path, "/reviews") {
				during++
			}
		}
		slowest, usual := slices.Max(waits[1]), slices.Max(waits[0])
		r.figure("A comment during a sweep of 200 tracked pull requests", fmt.Sprintf("waits %s at most, while the sweep makes %d reads", slowest, during),
			fmt.Sprint(usual, " at most with no sweep"), "it waits behind none: at most 6 s", during > 100 && slowest <= 6*time.Second)
	})
}

func TestPollingManyIdleRepositories(t *testing.T) {
	runTrial(t, func(r *trial) {
		for i := range 99 {
			r.cfg.Repos = append(r.cfg.Repos, fmt.Sprint("octo/app-", i))
			r.hub.AddRepo(r.cfg.Repos[i+1])
		}
		r.start()
		time.Sleep(15 * time.Minute)
		requests := r.hub.TakeRequests()
		most := func(span time.Duration) (n int) {
			for first, last := 0, 0; last < len(requests); last++ {
				for requests[last].At.Sub(requests[first].At) >= span {
					first++
				}
				n = max(n, 1+last-first)
			}
			return n
		}
		r.figure("100 idle repositories", fmt.Sprintf("at most %d requests in a second, and %d in a minute", most(time.Second), most(time.Minute)),
			"GitHub allows 100 at once, and 900 a minute", "at most 20 and 600", most(time.Second) <= 20 && most(time.Minute) <= 600)
	})
}

// BenchmarkQuickLook is the one trial that takes real time, since it ends in a real pane.
func BenchmarkQuickLook(b *testing.B) {
	w := harness.New(b, binary, fake.Options{})
	w.Config.Webhook, w.Config.Poll, w.Config.GitHub.WriteInterval = nil, config.Default().Poll, config.Default().GitHub.WriteInterval
	issue := w.Repo.OpenIssue(harness.User, "A task", "")
	issue.Label(harness.User, "loop")
	w.Start()
	w.WaitPrompt(issue.Ref(), "issues.labeled")
	const comments = 25
	var waits []time.Duration
	for i := range comments {
		time.Sleep(time.Duration(i) * w.Config.Poll.Quick.Duration / comments) // so that they meet every phase of the look
		start, text := time.Now(), fmt.Sprintf("[comment %d]", i)
		issue.Comment(harness.User, text)
		w.WaitPrompt(issue.Ref(), text)
		waits = append(waits, time.Since(start))
	}
	figure("A comment on a running item to its pane, by polling with the default settings",
		fmt.Sprintf("p50 %.1f s; the slowest of %d took %.1f s", median(waits).Seconds(), comments, slices.Max(waits).Seconds()),
		"15 s on average for poll.interval alone", "p50 at most 3 s, p99 at most 6 s", median(waits) <= 3*time.Second && slices.Max(waits) <= 6*time.Second)
}
