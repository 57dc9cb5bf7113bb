package poll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
)

// minSkew is the smallest difference from GitHub's clock that counts. Less may be only rounding and latency.
const minSkew = 2 * time.Second

// cycle is one reading of one repository. It changes its own copy of the cursor.
type cycle struct {
	*Poller
	repo          string // as configured
	ledgerName    string // the name that its items keep in the ledger
	waitOutLimits bool
	cursor        *cursor
	policy        *spec.Policy // as the ledger had it when the cycle began

	// cutoff is GitHub's time at the start. Anything later waits for the next
	// cycle, because a list that was read earlier may lack the events that led to it.
	cutoff time.Time
	sweep  bool

	repoEvents       []spec.Event
	batch            []entry
	pullObjects      map[int]gjson.Result // the pull requests that were read
	mayBecomeTracked map[int]bool         // the pull requests that may be tracked after this batch
	issuesOff        bool                 // the repository has issues turned off
	pullsOff         bool                 // the repository has pull requests turned off
	releasing        map[int]bool         // the tickets on which this batch may release comments that wait
}

// read fills the batch. Comments are read first, so that the label and the
// pull request that came before a comment are sure to be in the lists read after it.
func (c *cycle) read(ctx context.Context) error {
	if err := c.readRepo(ctx); err != nil {
		return err
	}
	every := c.Config.Poll.Sweep.Duration
	c.sweep = every > 0 && spec.WaitFor(c.cursor.LastSweep, every).Left(c.cutoff) == 0
	if c.sweep {
		clear(c.cursor.Refused)
	}
	for _, source := range []func(context.Context) error{
		c.readComments, c.readInlineComments, c.readPulls, c.readIssues, c.readEvents, c.readExisting, c.followPulls, c.readDeletions,
	} {
		if err := source(ctx); err != nil {
			return err
		}
	}
	if c.sweep {
		c.cursor.LastSweep = c.cutoff
	}
	c.cursor.Cutoff = c.cutoff
	c.cursor.Cycles++
	return nil
}

// readRepo learns the repository's name and GitHub's time.
func (c *cycle) readRepo(ctx context.Context) error {
	global := c.Ledger.Global()
	known := global.FindRepo(c.repo)
	if known == nil {
		return errors.New("the ledger's policy does not list it yet")
	}
	c.ledgerName = known.Name
	last := cmp.Or(c.cursor.Name, global.Remote(c.repo))
	page, err := c.repoPage(ctx, last)
	if isGone(err) && last != c.repo { // it is gone from its new name, and the configured one may be in use again
		page, err = c.repoPage(ctx, c.repo)
	}
	if err != nil {
		return err
	}
	if id := c.cursor.ID; !page.Unchanged && id != 0 && id != gjson.GetBytes(page.Body, "id").Int() {
		// Another repository has taken the name. Ours was renamed, or deleted and created again.
		switch moved, err := c.get(ctx, fmt.Sprintf("repositories/%d", id), ""); {
		case err == nil:
			page = moved
		case isGone(err):
			c.cursor = newCursor()
		default:
			return err
		}
	}
	now := c.Now()
	gitHubNow := cmp.Or(page.Date, now)
	c.cutoff = gitHubNow.UTC().Truncate(time.Second)
	if page.Unchanged {
		return nil
	}
	id, name := gjson.GetBytes(page.Body, "id").Int(), strings.ToLower(gjson.GetBytes(page.Body, "full_name").Str)
	if id <= 0 || !spec.ValidRepo(name) {
		return errors.New("the answer is not a repository: check github.baseURL")
	}
	if c.cursor.Since.IsZero() {
		skew := gitHubNow.Sub(now)
		if skew.Abs() < minSkew {
			skew = 0
		}
		added := known.Added.Add(skew)
		if added.After(c.cutoff.Add(minSkew)) { // the clock has been set back since, and nothing would ever be new
			added = earlier(known.Added, c.cutoff)
		}
		c.cursor.Since = cmp.Or(known.Since, added).UTC().Truncate(time.Second)
		c.cursor.LastSweep = c.cutoff
	}
	if name != c.cursor.Name {
		c.repoEvents = []spec.Event{{Source: spec.SourcePoll, Kind: spec.RepoWatched, Data: spec.Data{
			Repo: c.repo, RepoID: id, Watch: &spec.Watch{Name: name, Since: c.cursor.Since},
		}}}
	}
	c.cursor.ID, c.cursor.Name, c.cursor.ETag = id, name, page.ETag
	return nil
}

// unreadSources says what a cycle that succeeded could not read.
func (c *cycle) unreadSources() string {
	var parts []string
	if c.issuesOff {
		parts = append(parts, "issues are turned off, so only pull requests are followed")
	}
	if c.pullsOff {
		parts = append(parts, "pull requests are turned off, so only issues are followed")
	}
	for _, source := range []ciSource{workflowRuns, statuses} {
		if why := c.cursor.Refused[source.list]; why != "" {
			parts = append(parts, fmt.Sprintf("%s cannot be read: %s", source.words, why))
		}
	}
	return strings.Join(parts, "; ")
}
