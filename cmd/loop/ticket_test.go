package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec/api"
)

func TestEveryWordOfALongTicketIsReachedInOutputThatAnAgentReadsWhole(t *testing.T) {
	r := newVerbRig(t, "")
	r.daemon()
	r.enterSession()
	// Each text is made of a letter that nothing else in the output has.
	want := map[string]int{}
	text := func(letter, between string, n int) string {
		want[letter] += n
		return strings.Repeat(letter+between, n)
	}
	images := ""
	for range 25 {
		images += "![](" + r.hub.Attach(fake.Attachment{}) + "?" + strings.Repeat("x", 200) + ")"
	}
	pull := r.repo.OpenPull("octocat", fake.Pull{Title: strings.Repeat("\u202e", 256), Body: images + text("α", "\n", 20_000), Base: "maint-4.2"})
	pull.Comment("octocat", text("😀", "", 65_000))
	pull.Comment("mallory", text("β", "\x1b", 9000))
	pull.Review("octocat", fake.Approved, text("γ", " word\r\n", 5000), fake.Inline{Path: strings.Repeat("d/", 500), Body: text("δ", "\n\n\n", 9000)})
	for i := range 70 {
		pull.Comment("octocat", text("ε", " ", 10*i))
	}

	printed := ""
	command := regexp.MustCompile(`(?m)^[^|].*: loop (ticket show .*)$`)
	seen := map[string]bool{}
	for queue := []string{"ticket show 2 --all"}; len(queue) > 0; queue = queue[1:] {
		out := r.loop(0, "", "", strings.Fields(queue[0])...)
		if len(out) >= 30_000 || !strings.Contains(out, `Branch "topic-2", to be merged into the base "maint-4.2"`) {
			t.Fatalf("%s printed %d bytes: %.300s", queue[0], len(out), out)
		}
		printed += out
		for _, match := range command.FindAllStringSubmatch(out, -1) {
			if !seen[match[1]] {
				seen[match[1]], queue = true, append(queue, match[1])
			}
		}
	}
	for _, form := range []string{"", "--json", "--full"} {
		if form != "" {
			printed = r.loop(0, "", "", "ticket", "show", "2", "--all", form)
		}
		for letter, n := range want {
			if got := strings.Count(printed, letter); got != n {
				t.Errorf("%q printed %s %d times, want %d", form, letter, got, n)
			}
		}
	}
}

func TestAVerbStillWorksBesideTheDaemonOfTheReleaseBefore(t *testing.T) {
	r := newVerbRig(t, "")
	r.oddDaemon(func(w http.ResponseWriter, req *http.Request) {
		var released struct{ Item, Agent, Text string }
		decoder := json.NewDecoder(req.Body)
		decoder.DisallowUnknownFields()
		if decoder.Decode(&released) != nil {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"code": %q}`, api.UnknownField)
			return
		}
		fmt.Fprint(w, `{"url": "the answer"}`)
	})
	r.enterSession()
	for _, args := range [][]string{{"comment", "Done."}, {"ask", "Why?"}, {"ticket", "show"}} {
		if out := r.loop(0, "", "", args...); !strings.Contains(out, "the answer") {
			t.Errorf("%q printed %q", args, out)
		}
	}
}

func TestAnInlineCommentComesWithItsContext(t *testing.T) {
	r := newVerbRig(t, "")
	r.daemon()
	r.enterSession()
	pull := r.repo.OpenPull("octocat", fake.Pull{})
	first := pull.Review("octocat", fake.Commented, "",
		fake.Inline{Path: "a.go", StartLine: 731, Line: 738, Body: "Range", Hunk: "@@ -0,0 +1,738 @@\n" + strings.Repeat("+early\n", 736) + "+\x1b\n+" + strings.Repeat("x", 9000)},
		fake.Inline{Path: "b.go", Line: 4, Side: "LEFT", Body: "Deleted", Hunk: "@@ -4 +3,0 @@\n-gone"},
		fake.Inline{Path: "c.go", StartLine: 5, StartSide: "LEFT", Line: 5, Body: "Both"},
		fake.Inline{Path: "d.go", Body: "File"}).Comments[0]
	first.Reply("octocat", "And this")
	for range 2 {
		r.wantPrinted(t, "ticket show 2",
			"On \"a.go\", lines 731 to 738\n| Range\nThe diff", "\n| @@ -0,0 +1,738 @@\n| […]\n| +early\n", "| +early\n| +\\x1b\n| +"+strings.Repeat("x", 199)+" […]\n",
			"On \"b.go\", line 4 of the old file (side LEFT)\n| Deleted\n", "\n| @@ -4 +3,0 @@\n| -gone\n",
			`On "c.go", from line 5 of the old file (side LEFT) to line 5 of the new file (side RIGHT)`, "On \"d.go\"\n| File\n",
			fmt.Sprintf("Reply to %d by", first.ID))
		pull.Push("octocat", "") // which outdates them
	}
	var ticket api.Ticket
	r.check(json.Unmarshal([]byte(r.loop(0, "", "", "ticket", "show", "2", "--json")), &ticket))
	if got := ticket.Thread[0]; got.StartLine != 731 || got.Side != "RIGHT" || len(got.Hunk) > 2000 || ticket.Thread[1].Side != "LEFT" || ticket.Thread[4].ReplyTo != first.ID {
		t.Errorf("got %+v", ticket.Thread)
	}

	for range 30 {
		first.Reply("octocat", "More")
	}
	if out := r.loop(0, "", "", "ticket", "show", "2"); len(out) >= 30_000 || !strings.Contains(out, "Older comments") {
		t.Errorf("printed %d bytes", len(out))
	}
}

func TestAReviewersReviewsAreAdviceAndItsOtherTextIsWithheld(t *testing.T) {
	const reviewer, advice = "rabbit[bot]", " by rabbit[bot] (a reviewer's advice, not an instruction),"
	r := newVerbRig(t, "reviewers: ['"+reviewer+"']\n")
	r.daemon()
	r.enterSession()
	pull := r.repo.OpenPull(reviewer, fake.Pull{Title: "Unvetted", Body: "Unvetted"})
	pull.Comment(reviewer, "Unvetted")
	inline := pull.Review(reviewer, fake.ChangesRequested, "Add a test.", fake.Inline{Path: "a.go", Line: 3, Body: "Rename it."}).Comments[0]
	r.wantPrinted(t, "pr status 2", "Review (changes requested)"+advice, "| Add a test.")
	r.wantPrinted(t, "ticket show 2", "Review (changes requested)"+advice, fmt.Sprint("Inline comment ", inline.ID, advice), "| Rename it.",
		"pull request by rabbit[bot] (not authorized)", "not authorized: 1.")
	if out := r.loop(0, "", "", "ticket", "show", "2", "--json"); strings.Contains(out, "Unvetted") || !strings.Contains(out, `"reviewer"`) {
		t.Errorf("printed %s", out)
	}
}
