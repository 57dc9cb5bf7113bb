package github

import (
	"context"
	"encoding/json"
	"fmt"
	"path"

	"loop/spec"
)

// OpenBlockers returns the open issues that block an issue, which may be in
// other repositories. A server without issue dependencies has none.
func (c *Client) OpenBlockers(ctx context.Context, issue spec.Ref) ([]spec.Ref, error) {
	var open []spec.Ref
	for address := fmt.Sprintf("repos/%s/issues/%d/dependencies/blocked_by?per_page=100", issue.Repo(), issue.Number()); address != ""; {
		page, err := c.Get(ctx, address, "")
		if Gone(err) {
			return nil, nil
		}
		var blockers []struct {
			Number  int
			State   string
			RepoURL string `json:"repository_url"`
		}
		if err == nil {
			err = json.Unmarshal(page.Body, &blockers)
		}
		if err != nil {
			return nil, fmt.Errorf("read what blocks %s: %w", issue, err)
		}
		for _, blocker := range blockers {
			repo := path.Base(path.Dir(blocker.RepoURL)) + "/" + path.Base(blocker.RepoURL)
			if !spec.ValidRepo(repo) {
				return nil, fmt.Errorf("GitHub did not say which repository has the issue that blocks %s", issue)
			}
			if blocker.State == "open" {
				open = append(open, spec.NewRef(repo, blocker.Number))
			}
		}
		address = page.Next
	}
	return open, nil
}
