package main

import (
	"io"
	"strings"
	"testing"
)

func TestTextThatStartsWithAHyphenIsNotAFlag(t *testing.T) {
	root, _, err := parse([]string{"comment", "- fixed\n- tested", "--json"}, io.Discard, io.Discard)
	if err != nil || root.Comment.Text != "- fixed\n- tested" {
		t.Errorf("got %+v, %v", root.Comment, err)
	}
	if _, _, err := parse([]string{"comment", "--jsno"}, io.Discard, io.Discard); err == nil {
		t.Error("a misspelt flag was taken for text")
	}
}

func TestAWrongCommandLineLeadsSomewhere(t *testing.T) {
	for line, want := range map[string]string{
		"ledger show":             "See `loop ledger show --help`.",
		"sessions":                "See `loop sessions --help`.",
		"run octo/app":            "See `loop run --help`.",
		"attach 7":                "See `loop sessions attach --help`.",
		"show 7":                  "See `loop --help`.",
		"help stauts":             `did you mean "status"?`,
		"--version":               "loop " + version,
		"\x1b[2J":                 `unexpected argument \x1b[2J`,
		"status --config /\x1b[H": `/\x1b[H: no such file`,
	} {
		var out strings.Builder
		if run(strings.Fields(line), nil, &out, &out); !strings.Contains(out.String(), want) {
			t.Errorf("loop %q printed %q, want %q in it", line, &out, want)
		}
	}
}
