package poll

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"loop/ingress"
	"loop/spec"
)

// activeFor is how long after a change a pull request is read again: a second
// change in the same second leaves updated_at as it is, and its lists can lag.
const activeFor = time.Minute

func (c *cycle) pull(number int) *pull {
	if c.cursor.Pulls[number] == nil {
		c.cursor.Pulls[number] = new(pull)
	}
	return c.cursor.Pulls[number]
}

func (p *pull) markActive(at time.Time) { p.ActiveUntil = later(p.ActiveUntil, at.Add(activeFor)) }
func (p *pull) isActive() bool          { return !p.ActiveUntil.IsZero() }

func (c *cycle) readPulls(ctx context.Context) error {
	rows, err := c.readFeed(ctx, &c.cursor.PullList, c.path("pulls?state=all&%s", newestFirst), "updated_at")
	for _, row := range rows {
		c.comparePull(row)
	}
	return c.ignoreIfPullsOff(ctx, err)
}

// ignoreIfPullsOff drops the error of a repository-wide list if it only says that pull requests are turned off.
func (c *cycle) ignoreIfPullsOff(ctx context.Context, err error) error {
	if !isGone(err) {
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
	c.pullObjects[number] = object
	if object.Exists() {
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
	switch {
	case p.Head != "":
		if t.Head != p.Head {
			c.addChange("pull_request.synchronize", object, fields{"before": p.Head, "after": t.Head})
		}
		if text != p.Text {
			c.mayBecomeTracked[t.Number] = true
			c.addChange("pull_request.edited", object, fields{})
		}
	case t.State == "open" || !object.Get("closed_at").Time().Before(c.cursor.Since):
		c.add(entry{at: t.Created, rank: rankOpened, id: int64(t.Number), number: t.Number},
			c.newPayload("pull_request.opened", object.Get("user"), fields{"pull_request": raw(object), "created_at": t.Created}))
		c.mayBecomeTracked[t.Number] = c.mayBecomeTracked[t.Number] || !t.Created.Before(c.cursor.Since)
	}
	if t.Updated.After(p.Updated) && !t.Updated.Before(c.cursor.Since) {
		p.markActive(t.Updated)
	}
	p.Head, p.Text, p.Updated, p.Closed = t.Head, text, t.Updated, t.State != "open"
}

func (c *cycle) addChange(kind spec.Kind, object gjson.Result, body fields) {
	body["pull_request"] = raw(object)
	e := entry{at: earlier(object.Get("updated_at").Time(), c.cutoff), rank: rankPush, number: int(object.Get("number").Int())}
	c.add(e, c.newPayload(kind, object.Get("user"), body))
}

// tracked returns, in order, the numbers of the repository's tracked pull requests.
func (c *cycle) tracked(ctx context.Context) ([]int, error) {
	var numbers []int
	for _, it := range c.Ledger.OpenItems() {
		refs := it.Pulls
		isPull := it.Via == it.Ref || it.Pull.Head != "" || c.cursor.Pulls[it.Ref.Number()] != nil
		if isPull {
			refs = append(slices.Clip(refs), it.Ref)
		}
		for _, ref := range refs {
			if ref.Repo() != c.ledgerName {
				continue
			}
			item, err := c.Ledger.Item(ctx, ref)
			if err != nil {
				return nil, err
			}
			if item.Closed.IsZero() {
				numbers = append(numbers, ref.Number())
			}
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

// followPulls reads what no repository-wide list shows: reviews and CI.
func (c *cycle) followPulls(ctx context.Context) error {
	tracked, err := c.tracked(ctx)
	if err != nil {
		return err
	}
	for _, number := range tracked {
		if !c.pull(number).ReadInFull {
			if err := c.recordHead(ctx, number); err != nil {
				return err
			}
		}
	}
	// A CI re-run, and sometimes a review, shows in no repository-wide list. So each cycle reads
	// the reviews of one pull request in turn, and its CI too if no held comment needs the requests.
	inTurn, requestsToSpare := 0, len(c.held()) == 0
	if len(tracked) > 0 {
		inTurn = tracked[c.cursor.Cycles%len(tracked)]
	}
	for _, number := range slices.Sorted(maps.Keys(c.cursor.Pulls)) {
		p := c.cursor.Pulls[number]
		isTracked := slices.Contains(tracked, number)
		inFull := isTracked && (c.sweep || !p.ReadInFull)
		if c.issuesOff && (inFull || p.isActive()) {
			err = c.readConversation(ctx, number)
		}
		if err == nil && (inFull || p.isActive() || isTracked && number == inTurn) {
			err = c.readReviews(ctx, number)
		}
		unsettled := p.isActive() || p.CI.Head != p.Head || !p.CI.Settled
		ciDue := isTracked && (unsettled || number == inTurn && requestsToSpare)
		mayJoin := c.mayBecomeTracked[number] && !p.Closed // its CI is read now, to be in order with the rest of this batch
		if err == nil && (inFull || ciDue || mayJoin) {
			err = c.readCI(ctx, number)
		}
		if err != nil {
			return err
		}
		p.ReadInFull = isTracked
		if c.cutoff.After(p.ActiveUntil) {
			p.ActiveUntil = time.Time{}
		}
		if (p.Closed || p.Head == "") && !isTracked && !p.isActive() {
			delete(c.cursor.Pulls, number)
		}
	}
	return nil
}

// recordHead makes sure that the ledger has the head of a pull request that has just become tracked.
func (c *cycle) recordHead(ctx context.Context, number int) error {
	item, err := c.Ledger.Item(ctx, spec.NewRef(c.ledgerName, number))
	if head := c.pull(number).Head; err != nil || head != "" && head == item.Pull.Head {
		return err
	}
	object, err := c.pullObject(ctx, number)
	if head := object.Get("head.sha").Str; head != "" && head != item.Pull.Head {
		c.addChange("pull_request.synchronize", object, fields{"before": item.Pull.Head, "after": head})
	}
	return err
}
