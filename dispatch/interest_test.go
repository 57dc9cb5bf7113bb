package dispatch_test

import (
	"testing"

	"loop/dispatch"
	"loop/spec"
)

func TestCommandIn(t *testing.T) {
	policy := &spec.Policy{AuthorizedUsers: []string{"octocat"}}
	for _, c := range []struct {
		author, body string
		want         spec.Command
	}{
		{"OctoCat", "Go on.\n/LOOP Start", spec.CommandStart},
		{"octocat", "the-loop resume", spec.CommandResume},
		{"stranger", "/loop start", ""},
		{"octocat", "Where does this loop start?", ""},
		{"octocat", "> /loop start", ""},
		{"octocat", "/loop start\n/loop stop", ""},
		{"octocat", spec.Marker + "\n/loop start", ""},
	} {
		if got := dispatch.CommandIn(policy, c.author, c.body); got != c.want {
			t.Errorf("%q by %s: got %q, want %q", c.body, c.author, got, c.want)
		}
	}
}
