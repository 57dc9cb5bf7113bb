package main

import (
	"os"
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/harness"
)

var binary string

func TestMain(m *testing.M) {
	mimic.Main()
	os.Exit(harness.Main(m, &binary))
}

func TestTheDemoShowsWhatItSays(t *testing.T) {
	var out strings.Builder
	w := harness.New(t, binary, fake.Options{})
	play(w, &out)
	showPage(w, &out)
	rest := out.String()
	for _, want := range []string{
		"the status comment", "Working", "asks for permission", "git push", "(unauthorized)", "waiting for a review", "CI has passed",
		"Done", "merged", "loop report", "Merged (1)", "Replay agrees", "/?key=",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of place in:\n%s", want, &out)
		}
	}
}
