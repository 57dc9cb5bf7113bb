package poll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"loop/dispatch"
	"loop/ingress"
	"loop/ingress/github"
	"loop/spec"
)

// An inquiry asks GitHub what no event says, and so runs even if polling is off: why a job was
// cancelled, whether a pull request conflicts, and which issues still block an item.

const (
	// inquireEvery is how often pull requests and blockers are looked at if polling is off.
	inquireEvery = 10 * time.Second
	// inquiryGap keeps a burst of changes in the ledger from becoming a burst of inquiries.
	inquiryGap = 500 * time.Millisecond
	// pullsPerInquiry is how many tracked pull requests are read in their turn.
	pullsPerInquiry = 2
	// After maxCostly reads in a row have spent quota for nothing, pull requests get only every third turn.
	maxCostly = 6
)

// inquiries is what the poller remembers between inquiries. It can do without any of it after a restart.
type inquiries struct {
	turn      int
	etags     map[question]string
	costly    int        // how many pull requests in a row had changed, and had nothing to say
	undecided []spec.Ref // pull requests whose mergeability GitHub was still working out
}

// question is about a pull request's conflict or an issue's blockers. GitHub's answer is only as good as what the ledger knew then.
type question struct {
	about spec.Ref
	known spec.Conflict
}

// keepInquiring answers the ledger's open questions as they come, and takes a turn at the rest at intervals.
func (p *Poller) keepInquiring(ctx context.Context) {
	changed := make(spec.Wakeup, 1)
	defer p.Ledger.Subscribe(func(spec.Change) { changed.Send() })()
	turns := time.NewTicker(cmp.Or(p.Config.Poll.Interval.Duration, inquireEvery))
	defer turns.Stop()
	var err error
	for changed.Send(); ; {
		wake := changed
		if err != nil {
			wake = nil // GitHub is asked again only at the next turn
		}
		select {
		case <-ctx.Done():
			return
		case <-turns.C:
			err = p.Inquire(ctx)
		case <-wake:
			err = errors.Join(p.answerOpenQuestions(ctx), spec.Sleep(ctx, inquiryGap))
		}
		if err != nil && ctx.Err() == nil {
			p.Log.Debug("an inquiry failed, and is made again later", "why", err)
		}
	}
}

// Inquire makes one inquiry, on the caller's goroutine. It must not run beside Run.
func (p *Poller) Inquire(ctx context.Context) error {
	p.turn++
	failures := []error{p.answerOpenQuestions(ctx)}
	if blocked := p.Ledger.Global().Blocked; len(blocked) > 0 {
		failures = append(failures, p.readBlockersIfChanged(ctx, blocked[p.turn%len(blocked)]))
	}
	// In a busy repository every push changes every pull request's answer.
	turn := p.turn
	if p.costly > maxCostly && p.Config.Poll.Interval.Duration > 0 {
		if turn%3 != 0 {
			return errors.Join(failures...)
		}
		turn /= 3
	}
	pulls, err := p.activePulls(ctx)
	due := p.undecided
	p.undecided = nil
	for i, pull := range pulls {
		if inTurn := (i+turn*pullsPerInquiry)%len(pulls) < pullsPerInquiry; inTurn || slices.Contains(due, pull.Ref) {
			failures = append(failures, p.readMergeability(ctx, pull, inTurn))
		}
	}
	return errors.Join(append(failures, err)...)
}

func (p *Poller) answerOpenQuestions(ctx context.Context) error {
	var failures []error
	for _, it := range p.Ledger.OpenItems() {
		if it.Blockers.Waiting && len(it.Blockers.Open) == 0 {
			failures = append(failures, p.readBlockers(ctx, it))
		}
		for _, job := range it.Cancelled {
			if err := p.explainCancelled(ctx, it.Ref, job); err != nil {
				failures = append(failures, err)
				break
			}
		}
	}
	return errors.Join(failures...)
}

// explainCancelled reports whether a cancelled job ran out of time, which only its annotations say.
func (p *Poller) explainCancelled(ctx context.Context, item spec.Ref, job spec.CancelledJob) error {
	events, err := p.Ledger.Events(ctx, job.Event)
	if err != nil {
		return err
	}
	result, check := events[0], *events[0].Data.CheckRun
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	message, err := p.Client.JobTimeout(limited, p.Ledger.Global().Remote(result.Data.Repo), job.ID)
	if err != nil && !github.Permanent(err) { // a token that may not read annotations will never know
		return err
	}
	if message != "" {
		check.Conclusion, check.Summary = "timed_out", message
	}
	_, err = p.Ledger.Submit(ctx, spec.Event{
		Source: spec.SourceLoop, Kind: spec.CheckExplained, Item: item, URL: result.URL,
		Data: spec.Data{Repo: result.Data.Repo, Time: result.Data.Time, CheckRun: &check},
	})
	return err
}

// readIfChanged reads an address under a ticket's repository, unless it is as it was when remember was last called.
func (p *Poller) readIfChanged(ctx context.Context, it *spec.Item, format string) (page github.Page, remember func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ref, q := it.Ref, question{it.Ref, it.Pull.Conflict}
	page, err = p.Client.Get(ctx, "repos/"+p.Ledger.Global().Remote(ref.Repo())+"/"+fmt.Sprintf(format, ref.Number()), p.etags[q])
	return page, func() { p.etags[q] = page.ETag }, err
}

// readBlockersIfChanged finds what no event that loop gets may show: a blocker that was removed, or closed in another repository.
func (p *Poller) readBlockersIfChanged(ctx context.Context, ref spec.Ref) error {
	it, err := p.Ledger.Item(ctx, ref)
	if err != nil {
		return err
	}
	page, remember, err := p.readIfChanged(ctx, it, "issues/%d/dependencies/blocked_by?per_page=100")
	if page.Unchanged || err != nil && !github.Permanent(err) {
		return err
	}
	if err = p.readBlockers(ctx, it); err == nil {
		remember()
	}
	return err
}

func (p *Poller) readBlockers(ctx context.Context, it *spec.Item) error {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	global := p.Ledger.Global()
	open, err := p.Client.OpenBlockers(limited, global.RemoteRef(it.Ref))
	same := slices.EqualFunc(open, it.Blockers.Open, func(a, b spec.Ref) bool { return global.Canonical(a) == b })
	if err != nil || same && len(open) > 0 {
		return err
	}
	_, err = p.Ledger.Submit(ctx, spec.Event{Source: spec.SourceLoop, Kind: spec.BlockersRead, Item: it.Ref, Data: spec.Data{Blockers: open}})
	return err
}

// readMergeability reports a conflict, or its end. GitHub starts to work that out
// when it is asked, so a pull request that is undecided in its turn is read once more.
func (p *Poller) readMergeability(ctx context.Context, pull *spec.Item, inTurn bool) error {
	page, remember, err := p.readIfChanged(ctx, pull, "pulls/%d")
	if err != nil || page.Unchanged {
		p.costly = 0
		return err
	}
	ticket, mergeable := ingress.Ticket(page.Body), gjson.GetBytes(page.Body, "mergeable")
	ticket.Body = ""
	e := spec.Event{Source: spec.SourceLoop, Item: pull.Ref, URL: ticket.URL, Data: spec.Data{PullRequest: &ticket}}
	switch conflicts := mergeable.Type == gjson.False || gjson.GetBytes(page.Body, "mergeable_state").Str == "dirty"; {
	case ticket.State != "open":
	case conflicts && dispatch.IsNewConflict(pull, &ticket):
		e.Kind = spec.PullConflicted
	case !conflicts && mergeable.Bool() && pull.Pull.Conflict != spec.Conflict{}:
		e.Kind = spec.PullMergeable
	case !mergeable.IsBool() && inTurn:
		p.undecided = append(p.undecided, pull.Ref)
	}
	if e.Kind == "" {
		if p.etags[question{pull.Ref, pull.Pull.Conflict}] != "" {
			p.costly++
		}
		remember()
		return nil
	}
	_, err = p.Ledger.Submit(ctx, e)
	return err
}

// activePulls returns the open pull requests of the active items.
func (p *Poller) activePulls(ctx context.Context) (pulls []*spec.Item, err error) {
	for _, it := range p.Ledger.OpenItems() {
		refs := it.Pulls
		if isPullRequest(it) {
			refs = append(slices.Clip(refs), it.Ref)
		}
		for _, ref := range refs {
			pull, err := p.Ledger.Item(ctx, ref)
			if err != nil {
				return nil, err
			}
			if it.Active() && pull.Closed.IsZero() && p.Ledger.Global().Watches(ref.Repo()) {
				pulls = append(pulls, pull)
			}
		}
	}
	return pulls, nil
}
