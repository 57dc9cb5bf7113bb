package poll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loop/ingress/github"
	"loop/spec"
)

// minSkew is the smallest difference from GitHub's clock that counts. Less may be only rounding and latency.
const minSkew = 2 * time.Second

// readRepo learns the repository's name and GitHub's time.
func (c *cycle) readRepo(ctx context.Context) error {
	global := c.Ledger.Global()
	known := global.FindRepo(c.repo)
	last := cmp.Or(c.cursor.Name, global.Remote(c.repo))
	page, err := c.repoPage(ctx, last)
	if github.Gone(err) && last != c.repo { // it is gone from its new name, and the configured one may be in use again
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
		case github.Gone(err):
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
