package main

import (
	"os"
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/harness"
)

var binary string

func TestMain(m *testing.M) { os.Exit(harness.Main(m, &binary)) }

func TestTheDemoShowsWhatItSays(t *testing.T) {
	var out strings.Builder
	play(harness.New(t, binary, fake.Options{}), &out)
	rest := out.String()
	for _, want := range []string{
		"(unauthorized)", "the agent's pane", "changelog", "the notice on GitHub", "Could not deliver", "after 3 attempts",
		"loop ledger show", "gaveUp", "Replay agrees",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of place in:\n%s", want, &out)
		}
	}
}
