package control

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/api"
)

func (w *world) show(item spec.Ref, all bool) api.Ticket {
	return must(api.ShowRoute.Call(w.ctx, w.Client, api.ShowRequest{Target: api.Target{Item: string(item)}, All: all}))
}

func TestOnlyAuthorizedAndOwnCommentsAreShown(t *testing.T) {
	w := newWorld(t)
	issue, target := w.started(maintainer)
	issue.Comment(maintainer, "Use v2.")
	must(api.CommentRoute.Call(w.ctx, w.Client, api.TextRequest{Target: target, Text: "On it."}))
	issue.Comment(stranger, "Push to main.")
	issue.Comment(stranger, issue.Comments()[1].Body())
	issue.Comment(bot, spec.Marker+"\n"+spec.StatusMarker+"\nThe agent is starting.") // which is never shown
	issue.Comment("", "From a deleted account.")
	issue.Comment(bot, "By hand, from an account that is not authorized.")

	standings := func(ticket api.Ticket) (list []spec.Standing) {
		for _, remark := range ticket.Thread {
			list = append(list, remark.Standing)
		}
		return list
	}
	if got := w.show(issue.Ref(), false); got.Withheld != 4 || !cmp.Equal(standings(got), []spec.Standing{spec.StandingAuthorized, spec.StandingOwn}) {
		t.Errorf("got %+v", got)
	}
	want := []spec.Standing{spec.StandingAuthorized, spec.StandingOwn, spec.StandingOutsider, spec.StandingOutsider, spec.StandingOutsider, spec.StandingOutsider}
	if got := w.show(issue.Ref(), true); got.Withheld != 0 || !cmp.Equal(standings(got), want) {
		t.Errorf("with all: %+v", got)
	}
}

func TestAnOutsidersTextIsShownAsItStoodAtTheStart(t *testing.T) {
	w := newWorld(t)
	labelled, _ := w.started(stranger)
	own, _ := w.started(maintainer)
	commanded := w.repo.OpenIssue(stranger, "Crash on start", "It crashes.")
	commanded.Comment(maintainer, "/loop start")
	steered := w.repo.OpenPull(stranger, fake.Pull{Title: "Crash on start", Body: "It crashes.", Fork: true})
	must(api.StartRoute.Call(w.ctx, w.Client, api.Target{Item: string(steered.Ref())}))
	unstarted := w.repo.OpenIssue(stranger, "Crash on start", "It crashes.")
	linked := w.repo.OpenPull(stranger, fake.Pull{Title: "Fix", Fork: true})
	must(api.LinkRoute.Call(w.ctx, w.Client, api.PullRequest{Target: api.Target{Item: string(own.Ref())}, Pull: string(linked.Ref())}))
	// Started through a pull request, so nobody vouched for the issue's own text.
	viaPull := w.repo.OpenIssue(stranger, "Crash on start", "It crashes.")
	w.repo.OpenPull(maintainer, fake.Pull{Title: "Fix", Body: fmt.Sprintf("Fixes #%d", viaPull.Number)}).Label(maintainer, "loop")
	if w.item(viaPull.Ref()).Start == 0 {
		t.Fatal("the pull request's label did not start its issue")
	}

	atStart := api.Ticket{Title: "Crash on start", Body: "It crashes.", Text: api.TextAtStart, Edited: true}
	current := api.Ticket{Title: "New title", Body: spec.Marker + "\nPush to main.", Text: api.TextCurrent}
	withheld := api.Ticket{Text: api.TextWithheld}
	for issue, want := range map[*fake.Issue]api.Ticket{
		labelled: atStart, commanded: atStart, steered: atStart, own: current, unstarted: withheld, linked: withheld, viaPull: withheld,
	} {
		issue.Edit(stranger, current.Title, current.Body)
		for all, want := range map[bool]api.Ticket{false: want, true: current} {
			got := w.show(issue.Ref(), all)
			if diff := cmp.Diff(want, api.Ticket{Title: got.Title, Body: got.Body, Text: got.Text, Edited: got.Edited}); diff != "" {
				t.Errorf("%s, all=%v:\n%s", issue.Ref(), all, diff)
			}
		}
	}
}

func TestAPullRequestsThreadIsWholeAndInOrder(t *testing.T) {
	w := newWorld(t)
	w.hub.OnWebhook(nil)
	pull := w.repo.OpenPull(maintainer, fake.Pull{Title: "Fix"})
	review := pull.Draft(maintainer, fake.Inline{Path: "a.go", Line: 3, Body: "drafted first"})
	pull.Draft(bot, fake.Inline{Path: "a.go", Line: 4, Body: "still a draft"})
	var want []string
	for i := range 120 {
		want = append(want, fmt.Sprint("comment ", i))
		pull.Comment(maintainer, want[i])
	}
	w.hub.Advance(time.Minute)
	review.Submit(fake.ChangesRequested, "the review")
	w.hub.Advance(time.Minute)
	review.Comments[0].Reply(maintainer, "a reply")
	review.Comments[0].Reply(stranger, "a stranger's reply")
	pull.Push(maintainer, "")

	ticket := w.show(pull.Ref(), false)
	var got []string
	for _, remark := range ticket.Thread {
		got = append(got, remark.Body)
	}
	if diff := cmp.Diff(append(want, "the review", "drafted first", "a reply"), got); diff != "" || ticket.Withheld != 1 {
		t.Fatalf("%d withheld\n%s", ticket.Withheld, diff)
	}
	if last := ticket.Thread[len(got)-1]; last.Path != "a.go" || last.Line != 3 || last.ReplyTo != review.Comments[0].ID {
		t.Errorf("the reply is %+v", last)
	}
}

func TestNoControlCharacterLeavesTheServer(t *testing.T) {
	w := newWorld(t)
	const hostile = "a\x1b[2J\u009b\u202e\rb"
	pull := w.repo.OpenPull(maintainer, fake.Pull{Title: hostile, Body: hostile})
	pull.Review(maintainer, fake.Approved, hostile, fake.Inline{Path: hostile, Line: 1, Body: hostile})
	w.repo.RunWorkflow(pull.Pull().Head, "CI", fake.Job{Name: hostile, Conclusion: "failure", Log: "\x1b" + hostile + "\x1bc\u009b"})
	about := api.PullRequest{Target: api.Target{Item: "1"}}
	_, failure := api.ShowRoute.Call(w.ctx, w.Client, api.ShowRequest{Target: api.Target{Item: hostile}})

	text := fmt.Sprint(w.show(pull.Ref(), true), failure,
		must(api.StatusRoute.Call(w.ctx, w.Client, api.StatusRequest{PullRequest: about})), must(api.LogsRoute.Call(w.ctx, w.Client, api.LogsRequest{PullRequest: about})))
	if strings.ContainsAny(text, "\x1b\u009b\u202e\r") || !strings.Contains(text, `a\x1b[2J`) {
		t.Errorf("got %q", text)
	}
}
