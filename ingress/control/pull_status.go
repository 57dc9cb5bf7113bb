package control

import (
	"context"
	"slices"

	"loop/spec"
	"loop/spec/api"
)

// pullStatus reads the checks on a pull request's head, and its reviews.
func (c *call) pullStatus(ctx context.Context, req api.StatusRequest) (api.PullStatus, error) {
	ref, pull, err := c.pullOf(ctx, req.PullRequest)
	if err != nil {
		return api.PullStatus{}, err
	}
	status := api.PullStatus{
		Pull: ref, URL: spec.PrintableLine(pull.URL), State: stateOf(pull), Head: spec.PrintableLine(pull.Head),
		Checks: []api.Check{}, Reviews: []api.Remark{}, Branches: pullBranches(pull),
	}
	checks, err := c.opts.GitHub.HeadChecks(ctx, c.global.Remote(ref.Repo()), pull.Head)
	if err != nil {
		return api.PullStatus{}, githubFailure("read the checks of "+string(ref), err)
	}
	for _, check := range checks {
		status.Checks = append(status.Checks, api.Check{
			Name: spec.PrintableLine(check.Name), State: spec.PrintableLine(check.State), URL: spec.PrintableLine(check.URL),
		})
	}
	if pull.State == "open" {
		if status.Mergeability, err = c.mergeability(ctx, ref); err != nil {
			return api.PullStatus{}, err
		}
	}
	reviews, err := c.opts.GitHub.Reviews(ctx, c.global.RemoteRef(ref))
	if err != nil {
		return api.PullStatus{}, githubFailure("read the reviews of "+string(ref), err)
	}
	for _, review := range slices.DeleteFunc(reviews, isEmptyReview) {
		review = c.withStanding(review)
		if review.Standing == spec.StandingOutsider && !req.All && review.Body != "" {
			review.Body = ""
			status.Withheld++
		}
		status.Reviews = append(status.Reviews, review)
	}
	return status, nil
}

// mergeability says whether an open pull request conflicts with its base.
func (c *call) mergeability(ctx context.Context, ref spec.Ref) (api.Mergeability, error) {
	switch mergeable, err := c.opts.GitHub.Mergeable(ctx, c.global.RemoteRef(ref)); {
	case err != nil:
		return "", githubFailure("read "+string(ref), err)
	case mergeable == nil:
		return api.MergeUnknown, nil
	case *mergeable:
		return api.MergeNoConflict, nil
	}
	return api.MergeConflict, nil
}
