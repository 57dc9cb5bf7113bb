package main

import (
	"strings"
	"testing"

	"loop/ingress/github/fake"
)

func TestAnAgentEditsReadiesAndResolves(t *testing.T) {
	r := newVerbRig(t, "")
	r.daemon()
	r.enterSession()
	url := r.loop(0, "only on a merge into the default branch", "", "pr", "create", "-t", "Fix", "--draft", "--base", "maint-4.2")
	pull := r.repo.Issue(2)
	if out := r.loop(0, "", "", "pr", "status"); !strings.Contains(out, `Branch "loop/1", to be merged into the base "maint-4.2"`) {
		t.Errorf("printed %s", out)
	}
	r.loop(0, "", "not the body", "pr", "edit", "--title", "Better", "--base", "main")
	if got := pull.Pull(); got.Title != "Better" || got.Base != "main" || strings.Contains(got.Body, "not the body") {
		t.Errorf("it is %+v", got)
	}
	if out := r.loop(0, "", "From stdin.", "pr", "edit"); out != url || !strings.Contains(pull.Pull().Body, "From stdin.\n\nCloses #1\n") {
		t.Errorf("printed %q, and it is %+v", out, pull.Pull())
	}
	r.loop(0, "", "", "pr", "edit", "2", "--no-close", "--file", r.write("pr.md", "From a file."))
	r.loop(2, "--file", "", "pr", "edit", "A body in the wrong place")
	r.loop(0, "", "", "pr", "ready")
	if got := pull.Pull(); got.Draft || !strings.Contains(got.Body, "From a file.") || strings.Contains(got.Body, "Closes") {
		t.Errorf("it is %+v", got)
	}

	inline := pull.Review("octocat", fake.Commented, "", fake.Inline{Path: "a.go", Body: "Why?"}).Comments[0]
	r.hub.Fail(fake.Fault{Path: "graphql", Status: 502})
	r.loop(0, "give --resolve and no text", "", "pr", "reply", inline.URL(), "--resolve", "Done.")
	r.loop(0, "", "", "pr", "reply", inline.URL(), "--resolve")
	if !inline.Resolved() || len(pull.InlineComments()) != 2 {
		t.Errorf("resolved: %v, with %d comments", inline.Resolved(), len(pull.InlineComments()))
	}

	r.loop(0, "", "", "pr", "create", "-t", "More", "--head", "more", "--no-close")
	if body := r.repo.Issue(3).Pull().Body; strings.Contains(body, "Closes") {
		t.Errorf("with --no-close: %q", body)
	}
	r.loop(0, "is itself a pull request", "", "pr", "create", "-t", "Fix", "--item", "2")
	r.repo.OpenPull("mallory", fake.Pull{Draft: true})
	r.loop(1, "octo/app#4 is not a pull request of octo/app#1", "", "pr", "ready", "4")
	r.recorded()
}

func TestAnArgumentWithEscapedNewlinesIsPostedWithAWarning(t *testing.T) {
	r := newVerbRig(t, "")
	r.daemon()
	r.enterSession()
	const warning = "--file .loop/NAME.md"
	for text, says := range map[string]string{
		`## Summary\n\nIt works.`: warning, `Done:\n- one\n- two`: warning, `One.\r\n\r\nTwo.`: warning, `> Why?\n\nBecause.`: warning,
		"## Summary\n\nIt works.": "", `It ends in \n now.`: "", `See C:\new\notes`: "", "Split on `\\n\\n`.": "", "```\nprint(\"a\\n\\n\")\n```": "",
	} {
		r.loop(0, says, "", "comment", text)
		if comments := r.issue.Comments(); !strings.Contains(comments[len(comments)-1].Body(), text) {
			t.Errorf("%q was not posted as typed", text)
		}
	}
	r.loop(0, warning, "", "pr", "create", "-t", "Fix", "--body", `One.\n\nTwo.`)
	r.loop(0, "", `One.\n\nTwo.`, "comment")
}
