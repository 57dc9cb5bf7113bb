package poll

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loop/dispatch"
	"loop/ingress"
	"loop/ingress/github"
	"loop/spec"
)

// activeFor is how long after a change a pull request is read again: a second
// change in the same second leaves updated_at as it is, and its lists can lag.
const activeFor = time.Minute

// maxCaughtUp is how many pull requests' reviews are searched for a command after downtime.
const maxCaughtUp = 50

func (c *cycle) pull(number int) *pull {
	if c.cursor.Pulls[number] == nil {
		c.cursor.Pulls[number] = new(pull)
	}
	return c.cursor.Pulls[number]
}

func (p *pull) markActive(at time.Time) { p.ActiveUntil = later(p.ActiveUntil, at.Add(activeFor)) }

func (p *pull) isActive(now time.Time) bool { return !now.After(p.ActiveUntil) }

func (c *cycle) pullsAddress() string { return c.path("pulls?state=all&%s", newestFirst) }

func (c *cycle) readPulls(ctx context.Context) error {
	rows, err := c.readFeed(ctx, &c.cursor.PullList, c.pullsAddress(), "updated_at")
	var changed []*pull
	for _, row := range rows {
		if p := c.pull(int(row.Get("number").Int())); row.Get("updated_at").Time().After(p.Updated) {
			changed = append(changed, p)
		}
		c.comparePull(row)
	}
	// After downtime all changes show at once, though the repository may have been quiet throughout.
	if spans := int(c.cutoff.Sub(later(c.cursor.Cutoff, c.cursor.Since)) / activeFor); spans > 1 && len(changed) <= spans*maxQuietChanges {
		for _, p := range changed[:min(len(changed), maxCaughtUp)] {
			p.CommandAt = c.cutoff
		}
	}
	return c.ignoreIfPullsOff(ctx, err)
}

// ignoreIfPullsOff drops the error of a repository-wide list if it only says that pull requests are turned off.
func (c *cycle) ignoreIfPullsOff(ctx context.Context, err error) error {
	if !github.Gone(err) {
		return err
	}
	c.pullsOff = true
	return c.checkAccess(ctx)
}

// pullObject returns a pull request as it stands; the result is empty if it is gone.
func (c *cycle) pullObject(ctx context.Context, number int) (gjson.Result, error) {
	if object, ok := c.pullObjects[number]; ok {
		return object, nil
	}
	object, err := c.object(ctx, c.path("pulls/%d", number))
	if err == nil {
		c.pullObjects[number] = object
	}
	if object.Exists() && !c.forDetails {
		c.comparePull(object)
	}
	return object, err
}

// comparePull compares a pull request with what was last seen of it. REST does not say
// who pushed or edited, so the author is given as the sender.
func (c *cycle) comparePull(object gjson.Result) {
	t := ingress.Ticket([]byte(object.Raw))
	c.pullObjects[t.Number] = object
	if t.Created.After(c.cutoff) {
		return
	}
	p := c.pull(t.Number)
	if t.Updated.Before(p.Updated) {
		return // from a server that lags
	}
	text := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q%q", t.Title, t.Body)))
	changed := t.Head != p.Head || text != p.Text
	mayLink := changed && !c.isTracked(t.Number) && dispatch.MayLink(c.policy, c.ledgerName, &t, c.branches[t.Branch] || c.isNewBranch(t.Branch))
	switch {
	case p.Head != "" && (mayLink || c.owners[t.Number] != ""): // what happens to any other is of no use
		if t.Head != p.Head {
			c.addChange("pull_request.synchronize", object, fields{"before": p.Head, "after": t.Head})
		}
		if text != p.Text {
			c.mayBecomeTracked[t.Number] = mayLink
			c.addChange("pull_request.edited", object, fields{})
		}
	case p.Head == "" && (t.State == "open" || !object.Get("closed_at").Time().Before(c.cursor.Since)):
		c.add(entry{at: t.Created, rank: rankOpened, id: int64(t.Number), number: t.Number},
			c.newPayload("pull_request.opened", object.Get("user"), fields{"pull_request": raw(object), "created_at": t.Created}))
		c.mayBecomeTracked[t.Number] = c.mayBecomeTracked[t.Number] || mayLink && !t.Created.Before(c.cursor.Since)
	}
	if t.Updated.After(p.Updated) && !t.Updated.Before(c.cursor.Since) {
		p.markActive(later(t.Updated, c.cutoff.Add(-activeFor))) // however old the change is, its reviews are read once
	}
	p.Head, p.Text, p.Updated, p.Closed = t.Head, text, t.Updated, t.State != "open"
}

// isNewBranch reports whether a branch is named as an item's would be, though the ledger has no such item open yet.
func (c *cycle) isNewBranch(branch string) bool {
	before, after, _ := strings.Cut(c.Config.For(c.repo).Workspace.Branch, "{number}")
	_, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(branch, before), after))
	return err == nil
}

func (c *cycle) addChange(kind spec.Kind, object gjson.Result, body fields) {
	body["pull_request"] = raw(object)
	e := entry{at: earlier(object.Get("updated_at").Time(), c.cutoff), rank: rankPush, number: int(object.Get("number").Int())}
	c.add(e, c.newPayload(kind, object.Get("user"), body))
}

// forgetFinished drops from the cursor the pull requests that are closed and the issues that are not active.
func (c *cycle) forgetFinished() {
	maps.DeleteFunc(c.cursor.Pulls, func(number int, p *pull) bool {
		if p.isActive(c.cutoff) || c.isOwedARead(number) {
			return false
		}
		p.CommandAt = time.Time{}
		return (p.Closed || p.Head == "") && !c.isTracked(number)
	})
	maps.DeleteFunc(c.cursor.Exists, func(number int, _ bool) bool { return c.owners[number] == "" && !c.mayBecomeTracked[number] })
}
