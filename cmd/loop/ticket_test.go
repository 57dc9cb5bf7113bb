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
