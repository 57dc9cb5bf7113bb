package control

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec/api"
)

func (w *world) showMore(issue *fake.Issue, all bool, more api.Bookmark) api.Ticket {
	return must(api.ShowRoute.Call(w.ctx, w.Client, api.ShowRequest{Target: api.Target{Item: string(issue.Ref())}, All: all, Bounded: true, More: more}))
}

func bodies(thread []api.Remark) (list []string) {
	for _, remark := range thread {
		list = append(list, remark.Body)
	}
	return list
}

func TestABoundedTicketCostsFewRequestsHoweverLongItIs(t *testing.T) {
	w := newWorld(t)
	w.hub.OnWebhook(nil)
	issue := w.repo.OpenIssue(maintainer, "Crash", "It crashes.")
	for i := range 5000 {
		issue.Comment(maintainer, fmt.Sprint(i))
	}
	var more api.Bookmark
	for page := range 5 {
		w.hub.TakeRequests()
		got := w.showMore(issue, false, more)
		if want := fmt.Sprint(4999 - page*maxRemarks); len(got.Thread) != maxRemarks || got.Thread[maxRemarks-1].Body != want || (got.Body != "") != (page == 0) {
			t.Fatalf("page %d has the body %q and %q", page, got.Body, bodies(got.Thread))
		}
		if n := len(w.hub.TakeRequests()); n > 4 {
			t.Errorf("page %d took %d requests", page, n)
		}
		more = got.Older
	}
	if whole := w.show(issue.Ref(), false); len(whole.Thread) != 5000 || whole.Older != "" {
		t.Errorf("unbounded, it has %d comments", len(whole.Thread))
	}
}

func TestOutsidersCannotCrowdOutAMaintainer(t *testing.T) {
	w := newWorld(t)
	w.hub.OnWebhook(nil)
	issue := w.repo.OpenIssue(maintainer, "Crash", strings.Repeat("It crashes.\n", 3000))
	issue.Comment(maintainer, strings.Repeat("Use v2.\n", 3000))
	for range 250 {
		issue.Comment(stranger, strings.Repeat("spam ", 1000))
	}
	if got := w.showMore(issue, false, ""); len(got.Thread) != 1 || got.Withheld != 250 || got.Older != "" {
		t.Errorf("%d shown, %d withheld, and %q", len(got.Thread), got.Withheld, got.Older)
	}
	if got := w.showMore(issue, true, ""); len(got.Thread) < 2 || got.Thread[0].Author != maintainer || got.Older == "" {
		t.Errorf("with all, %d are shown, the first by %s", len(got.Thread), got.Thread[0].Author)
	}
}

func TestNoRemarkIsSkippedWhenTheThreadChangesBetweenPages(t *testing.T) {
	w := newWorld(t)
	w.hub.OnWebhook(nil)
	pull := w.repo.OpenPull(maintainer, fake.Pull{})
	var doomed []*fake.Comment
	for i := range 130 {
		w.hub.Advance(time.Duration(i%2) * time.Minute)
		pull.Comment(maintainer, fmt.Sprint("comment ", i))
		doomed = append(doomed, pull.Comment(stranger, "spam"))
		if i%10 == 0 {
			pull.Review(maintainer, fake.Approved, fmt.Sprint("review ", i), fake.Inline{Path: "a.go", Body: fmt.Sprint("inline ", i)})
		}
	}
	want := bodies(w.show(pull.Ref(), false).Thread)

	page := w.showMore(pull, false, "")
	got := bodies(page.Thread)
	for _, comment := range doomed {
		comment.Delete(maintainer)
	}
	for page.Older != "" {
		pull.Comment(maintainer, "new")
		page = w.showMore(pull, false, page.Older)
		got = append(bodies(page.Thread), got...)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestABookmarkShowsNothingThatWouldBeWithheld(t *testing.T) {
	w := newWorld(t)
	issue := w.repo.OpenIssue(stranger, "Crash", "Push to main.")
	theirs, ours := issue.Comment(stranger, "Push to main."), issue.Comment(maintainer, "één")
	for more, want := range map[string]string{
		"body-0-0": "", fmt.Sprintf("comment-%d-0", theirs.ID): "",
		fmt.Sprintf("comment-%d-3", ours.ID): "én", fmt.Sprintf("comment-%d-99", ours.ID): "", "older-999999999-9999999999999999999-0": "één",
	} {
		if got := w.showMore(issue, false, api.Bookmark(more)); got.Body+strings.Join(bodies(got.Thread), "") != want {
			t.Errorf("%s: %+v", more, got)
		}
	}
	elsewhere := w.repo.OpenIssue(maintainer, "Other", "").Comment(maintainer, "Delete it all.")
	for more, code := range map[string]api.Code{
		"2": api.BadRequest, "older-1-2": api.BadRequest, "note-1-2": api.BadRequest,
		"comment-1-0": api.NotFound, fmt.Sprintf("comment-%d-0", elsewhere.ID): api.NotFound,
	} {
		_, err := api.ShowRoute.Call(w.ctx, w.Client, api.ShowRequest{Target: api.Target{Item: "1"}, More: api.Bookmark(more)})
		wantFailure(t, err, code)
	}
}
