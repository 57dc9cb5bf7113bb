package main

import (
	"strings"
	"testing"
)

func TestFreshLines(t *testing.T) {
	for _, c := range [][3]string{
		{"", "a b", "a b"},
		{"a b", "a b", ""},
		{"a b", "a b c", "c"},
		{"a b c", "b c d", "d"},
		{"a b >", "a b >go c >", ">go c >"},
		{"a b", "x y", "x y"},
	} {
		if got := strings.Join(freshLines(strings.Fields(c[0]), strings.Fields(c[1])), " "); got != c[2] {
			t.Errorf("from %q to %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestLogsOfAnItemWithNoAgent(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t, "agent: {maxSessions: 1}")
	r.label(7)
	r.label(8)
	r.has(r.loop(0, "sessions", "logs", "8"), "octo/app#8 has left no log", "loop ledger show")
	r.has(r.loop(1, "sessions", "logs", "9"), "nothing on octo/app#9")
}
