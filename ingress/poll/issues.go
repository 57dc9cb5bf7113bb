package poll

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loop/dispatch"
	"loop/ingress"
	"loop/ingress/github"
	"loop/spec"
)

// missingOnce stands in for the ETag of an issue that was answered 404, which can be a passing fault.
const missingOnce = `"missing"`

// activeIssues returns the repository's active items that are issues.
func (c *cycle) activeIssues() []*spec.Item {
	return slices.DeleteFunc(c.Ledger.OpenItems(), func(it *spec.Item) bool {
		return !it.Active() || it.Ref.Repo() != c.ledgerName || it.Via == it.Ref || it.Pull.Head != ""
	})
}

// readIssues finds what became of the active issues themselves: an edit, a deletion or a transfer. No list
// shows the last two, so each cycle reads one issue that has an agent, and one that has none, in turn.
func (c *cycle) readIssues(ctx context.Context) error {
	active := c.activeIssues()
	known := c.cursor.Issues
	c.cursor.Issues = map[int]string{}
	for _, it := range active {
		if etag, seen := known[it.Ref.Number()]; seen {
			c.cursor.Issues[it.Ref.Number()] = etag
		}
	}
	if len(active) == 0 || c.issuesOff {
		c.cursor.IssueList = feed{Newest: c.cutoff}
		return nil
	}
	rows, err := c.readFeed(ctx, &c.cursor.IssueList, c.path("issues?state=open&%s", newestFirst), "updated_at")
	if err != nil {
		return c.ignoreIfIssuesOff(err)
	}
	for _, row := range rows {
		number := int(row.Get("number").Int())
		if i := slices.IndexFunc(active, func(it *spec.Item) bool { return it.Ref.Number() == number }); i >= 0 {
			c.compareIssue(active[i], row)
		}
	}
	for _, hasAgent := range []bool{true, false} {
		group := slices.DeleteFunc(slices.Clone(active), func(it *spec.Item) bool { return it.Session.HoldsSlot() != hasAgent })
		if len(group) == 0 {
			continue
		}
		if err := c.readIssue(ctx, group[c.cursor.Cycles%len(group)]); err != nil {
			return err
		}
	}
	return nil
}

// compareIssue adds an edit, if the issue shows one. REST does not say who edited, so the author is given as the sender.
func (c *cycle) compareIssue(it *spec.Item, issue gjson.Result) {
	c.noteIssueExists(it.Ref.Number())
	if t := ingress.Ticket([]byte(issue.Raw)); dispatch.IsEdited(it, &t) {
		e := entry{at: earlier(t.Updated, c.cutoff), rank: rankPush, number: t.Number}
		c.add(e, c.newPayload("issues.edited", issue.Get("user"), fields{"issue": raw(issue)}))
	}
}

// noteIssueExists records that the token could see an issue, which gives a later 404 its meaning.
func (c *cycle) noteIssueExists(number int) {
	if _, seen := c.cursor.Issues[number]; !seen {
		c.cursor.Issues[number] = ""
	}
}

func (c *cycle) readIssue(ctx context.Context, it *spec.Item) error {
	number := it.Ref.Number()
	etag, seen := c.cursor.Issues[number]
	page, err := c.get(ctx, c.path("issues/%d", number), etag)
	issue := gjson.ParseBytes(page.Body)
	ref, unreadable := spec.ParseRef(issue.Get("html_url").Str, nil)
	switch status := github.Status(err); {
	case status == http.StatusGone:
		return c.addIfGone(ctx, "issues.deleted", number)
	case status == http.StatusNotFound && seen && etag != missingOnce:
		c.cursor.Issues[number] = missingOnce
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
	c.cursor.Issues[number] = page.ETag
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
