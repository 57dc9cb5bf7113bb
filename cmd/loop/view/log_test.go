package view

import "testing"

func TestGist(t *testing.T) {
	const heading = `Update from loop, delivery "69": issue_comment.created on octo/app#3.`
	const wording = "\nNobody watches this terminal.\nA maintainer's instruction:\n"
	for prompt, want := range map[string]string{
		heading + wording + `{"comment":{"body":"Use semicolons.\r\nThanks","author":"octocat"}}` + "\nEnd of update from loop.": heading + "\n> octocat: Use semicolons.\n> Thanks",
		"The rules.\n" + heading + wording + `{"actor":"octocat","issue":{"title":"Fix it"}}`:                                    heading + "\n> Fix it",
		heading + "\nSee " + `{"review":{"body":"No.","author":"bob"}} now` + "\n" + heading + "\n{}":                            heading + "\n> bob: No.\n" + heading,
		"Typed at\nthe terminal": "Typed at\nthe terminal",
	} {
		if got := gist(prompt); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
