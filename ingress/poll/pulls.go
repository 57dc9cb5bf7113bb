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

// recently is how long after a change a pull request is read again: a second
// change in the same second moves no time, and its lists can lag.
const recently = time.Minute

func (c *cycle) pull(number int) *pull {
	if c.cursor.Pulls[number] == nil {
		c.cursor.Pulls[number] = new(pull)
	}
	return c.cursor.Pulls[number]
}

func (p *pull) stir(at time.Time) { p.Busy = later(p.Busy, at.Add(recently)) }
func (p *pull) busy() bool        { return !p.Busy.IsZero() }

// readPulls reads the pull requests that changed.
func (c *cycle) readPulls(ctx context.Context) error {
	rows, err := c.advance(ctx, &c.cursor.PullList, c.path("pulls?state=all&%s", newestFirst), "updated_at")
	for _, row := range rows {
		c.see(row)
	}
	return c.unlessPullsOff(ctx, err)
}

// unlessPullsOff drops the error of a repository-wide list if it only says that pull requests are turned off.
func (c *cycle) unlessPullsOff(ctx context.Context, err error) error {
	if !gone(err) {
		return err
	}
	c.pullsGone = true
	return c.stillReadable(ctx)
}

// pullObject returns a pull request as it stands; one that is gone does not exist.
func (c *cycle) pullObject(ctx context.Context, number int) (gjson.Result, error) {
	if object, ok := c.objects[number]; ok {
		return object, nil
	}
	object, err := c.object(ctx, c.path("pulls/%d", number))
	if c.objects[number] = object; object.Exists() {
		c.see(object)
	}
	return object, err
}

// see compares a pull request with what was last seen of it. REST does not say
// who pushed or edited, so the author stands as the sender.
func (c *cycle) see(object gjson.Result) {
	t := ingress.Ticket([]byte(object.Raw))
	c.objects[t.Number] = object
	if t.Created.After(c.cut) {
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
			c.candidates[t.Number] = true
			c.addChange("pull_request.edited", object, fields{})
		}
	case t.State == "open" || !object.Get("closed_at").Time().Before(c.cursor.Since):
		c.add(entry{at: t.Created, rank: rankOpened, id: int64(t.Number), number: t.Number},
			c.wrap("pull_request.opened", object.Get("user"), fields{"pull_request": raw(object), "created_at": t.Created}))
		c.candidates[t.Number] = c.candidates[t.Number] || !t.Created.Before(c.cursor.Since)
	}
	if t.Updated.After(p.Updated) && !t.Updated.Before(c.cursor.Since) {
		p.stir(t.Updated)
	}
	p.Head, p.Text, p.Updated, p.Closed = t.Head, text, t.Updated, t.State != "open"
}

func (c *cycle) addChange(kind spec.Kind, object gjson.Result, body fields) {
	body["pull_request"] = raw(object)
	e := entry{at: earlier(object.Get("updated_at").Time(), c.cut), rank: rankPush, number: int(object.Get("number").Int())}
	c.add(e, c.wrap(kind, object.Get("user"), body))
}

// tracked returns, in order, the numbers of the repository's open pull requests that have a session to reach.
func (c *cycle) tracked(ctx context.Context) ([]int, error) {
	var numbers []int
	for _, it := range c.Ledger.OpenItems() {
		refs := it.Pulls
		if it.Via == it.Ref || it.Pull.Head != "" || c.cursor.Pulls[it.Ref.Number()] != nil && it.Ref.Repo() == c.home {
			refs = append(slices.Clip(refs), it.Ref)
		}
		for _, ref := range refs {
			if ref.Repo() != c.home {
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
		if !c.pull(number).Followed {
			if err := c.introduce(ctx, number); err != nil {
				return err
			}
		}
	}
	// A re-run, and perhaps a review, moves no list. One pull request a cycle is
	// looked at regardless, its CI too if deletions leave the requests to spare.
	turn, spare := 0, len(c.held()) == 0
	if len(tracked) > 0 {
		turn = tracked[c.cursor.Turn%len(tracked)]
	}
	for _, number := range slices.Sorted(maps.Keys(c.cursor.Pulls)) {
		p := c.cursor.Pulls[number]
		_, isTracked := slices.BinarySearch(tracked, number)
		inFull := isTracked && (c.sweep || !p.Followed)
		if c.issuesGone && (inFull || p.busy()) {
			err = c.readConversation(ctx, number)
		}
		if err == nil && (inFull || p.busy() || isTracked && number == turn) {
			err = c.readReviews(ctx, number)
		}
		// A candidate's CI is read now, to take its place in the order of this batch.
		unsettled := p.busy() || p.CI.Head != p.Head || !p.CI.Settled
		if err == nil && (inFull || c.candidates[number] && !p.Closed || isTracked && (unsettled || number == turn && spare)) {
			err = c.readCI(ctx, number)
		}
		if err != nil {
			return err
		}
		if p.Followed = isTracked; c.cut.After(p.Busy) {
			p.Busy = time.Time{}
		}
		if (p.Closed || p.Head == "") && !isTracked && !p.busy() {
			delete(c.cursor.Pulls, number)
		}
	}
	return nil
}

// introduce makes sure that the ledger has the head of a pull request that has just become tracked.
func (c *cycle) introduce(ctx context.Context, number int) error {
	item, err := c.Ledger.Item(ctx, spec.NewRef(c.home, number))
	if head := c.pull(number).Head; err != nil || head != "" && head == item.Pull.Head {
		return err
	}
	object, err := c.pullObject(ctx, number)
	if head := object.Get("head.sha").Str; head != "" && head != item.Pull.Head {
		c.addChange("pull_request.synchronize", object, fields{"before": item.Pull.Head, "after": head})
	}
	return err
}
