package poll

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loop/dispatch"
	"loop/ingress"
	"loop/ingress/github"
	"loop/spec"
)

// missingOnce stands in for the ETag of an issue that was answered 404, which can be a passing fault.
const missingOnce = `"missing"`

// waitingGap is the least time between reads of issues that have no agent. There can be thousands, and one that is gone takes no slot.
const waitingGap = 2 * time.Second

// activeIssues returns the repository's active items that are issues.
func (c *cycle) activeIssues() []*spec.Item {
	return slices.DeleteFunc(c.Ledger.OpenItems(), func(it *spec.Item) bool {
		return !it.Active() || it.Ref.Repo() != c.ledgerName || isPullRequest(it)
	})
}

// readIssueList finds the edits of active issues. In a busy repository it is read in every other cycle, and with a comment.
func (c *cycle) readIssueList(ctx context.Context) error {
	active, list := c.activeIssues(), &c.cursor.IssueList
	if len(active) == 0 || c.issuesOff {
		*list = feed{Newest: c.cutoff}
		return nil
	}
	if list.Busy && c.cursor.Turns%2 == 1 && !slices.ContainsFunc(c.batch, func(e entry) bool { return e.steers && c.owners[e.number] != "" }) {
		return nil
	}
	rows, err := c.readFeed(ctx, list, c.path("issues?state=open&%s", newestFirst), "updated_at")
	if err != nil {
		return c.ignoreIfIssuesOff(err)
	}
	others := 0
	for _, row := range rows {
		number := int(row.Get("number").Int())
		if i := slices.IndexFunc(active, func(it *spec.Item) bool { return it.Ref.Number() == number }); i >= 0 {
			c.cursor.Exists[number] = true
			c.compareIssue(active[i], row)
		} else if c.owners[number] == "" {
			others++
		}
	}
	list.Busy = others > maxQuietChanges
	return nil
}

// readIssuesInTurn finds a deletion or a transfer, which no list shows. It reads one active issue that has an agent, and one that has none.
func (c *cycle) readIssuesInTurn(ctx context.Context) error {
	d := &c.cursor.Details
	maps.DeleteFunc(d.Issues, func(number int, _ string) bool { return c.owners[number] == "" })
	for _, hasAgent := range []bool{true, false} {
		group := slices.DeleteFunc(c.activeIssues(), func(it *spec.Item) bool { return it.Session.HoldsSlot() != hasAgent })
		if len(group) == 0 || c.issuesOff || !hasAgent && spec.WaitFor(d.WaitingRead, waitingGap).Left(c.cutoff) > 0 {
			continue
		}
		turn := c.cursor.Turns
		if !hasAgent {
			d.WaitingRead, d.WaitingTurn = c.cutoff, d.WaitingTurn+1
			turn = d.WaitingTurn
		}
		it := group[turn%len(group)]
		if err := c.tryTicket(ctx, it.Ref.Number(), func() error { return c.readIssue(ctx, it) }); err != nil {
			return err
		}
	}
	return nil
}

// compareIssue adds an edit, if the issue shows one. REST does not say who edited, so the author is given as the sender.
func (c *cycle) compareIssue(it *spec.Item, issue gjson.Result) {
	if t := ingress.Ticket([]byte(issue.Raw)); dispatch.IsEdited(it, &t) {
		e := entry{at: earlier(t.Updated, c.cutoff), rank: rankPush, number: t.Number}
		c.add(e, c.newPayload("issues.edited", issue.Get("user"), fields{"issue": raw(issue)}))
	}
}

func (c *cycle) readIssue(ctx context.Context, it *spec.Item) error {
	number := it.Ref.Number()
	etag := c.cursor.Details.Issues[number]
	seen := etag != "" || c.cursor.Exists[number]
	page, err := c.get(ctx, c.path("issues/%d", number), etag)
	issue := gjson.ParseBytes(page.Body)
	ref, unreadable := spec.ParseRef(issue.Get("html_url").Str, nil)
	switch status := github.Status(err); {
	case status == http.StatusGone:
		return c.addIfGone(ctx, "issues.deleted", number)
	case status == http.StatusNotFound && seen && etag != missingOnce:
		c.cursor.Details.Issues[number] = missingOnce
		return nil
	case status == http.StatusNotFound && seen: // it has moved to where the token cannot see it
		return c.addIfGone(ctx, "issues.transferred", number)
	case github.Permanent(err):
		return nil
	case err != nil || page.Unchanged:
		return err
	case unreadable == nil && ref != spec.NewRef(c.cursor.Name, number): // GitHub has redirected to its new place
		return c.addIfGone(ctx, "issues.transferred", number)
	}
	c.cursor.Details.Issues[number] = page.ETag
	c.compareIssue(it, issue)
	return nil
}

// addIfGone adds an issue's end, unless the cause may be the repository: renamed, out of reach, or with its issues turned off.
func (c *cycle) addIfGone(ctx context.Context, kind spec.Kind, number int) error {
	page, err := c.get(ctx, "repos/"+c.cursor.Name, "")
	repo := gjson.ParseBytes(page.Body)
	if err == nil && repo.Get("has_issues").Type != gjson.False && strings.EqualFold(repo.Get("full_name").Str, c.cursor.Name) {
		c.add(entry{at: c.cutoff, rank: rankStop, number: number}, c.newPayload(kind, gjson.Result{}, fields{"issue": fields{"number": number}, "created_at": c.cutoff}))
	}
	return err
}
