package markdown

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"loop/spec"
)

func TestTheMarkerCountsOnlyOutsideQuotesAndCode(t *testing.T) {
	for body, want := range map[string]bool{
		"M\n```\nunclosed\n/loop stop":       true,
		"done\n\nM":                          true,
		"done M really":                      true,
		strings.Repeat("x", 20000) + "\n\nM": true,
		"> M\n> question\n\nanswer":          false,
		"what is `M` for?":                   false,
		"```\nM\n```":                        false,
		"\tM":                                false,
		"<code>M</code>":                     false,
		"no marker":                          false,
	} {
		if got := SelfAuthored(strings.ReplaceAll(body, "M", spec.Marker)); got != want {
			t.Errorf("%.60q: got %v", body, got)
		}
	}
}

func TestClosingKeywords(t *testing.T) {
	for body, want := range map[string]string{
		"Fixes #7": "[octo/app#7]",
		"this CLOSES: Octo/Lib#8 and resolved #9.": "[octo/lib#8 octo/app#9]",
		"fix https://github.com/octo/app/issues/7": "[octo/app#7]",
		"fixes #7, #8":                                "[octo/app#7]",
		"prefixes #7; see #8; fixes #9b":              "[]",
		"<!-- Fixes #7 -->\n`fixes #8`\n\n> fixes #9": "[]",
	} {
		if got := fmt.Sprint(Closes(body, "octo/app")); got != want {
			t.Errorf("%q: got %s, want %s", body, got, want)
		}
	}
}

// inert checks that no text can act once it is quoted or fenced, nor hide a marker above it.
func inert(t interface{ Errorf(string, ...any) }, body string) {
	quoted := "> " + strings.ReplaceAll(newlines.Replace(body), "\n", "\n> ")
	fence := strings.Repeat("`", len(body)+3)
	for _, wrapped := range []string{quoted, fence + "\n" + body + "\n" + fence} {
		if len(Read(wrapped).Calls) > 0 || SelfAuthored(wrapped) || len(Closes(wrapped, "a/b")) > 0 {
			t.Errorf("%q acts", wrapped)
		}
	}
	if calls := Read("/loop stop\n\n" + body).Calls; len(calls) == 0 || calls[0].Command != spec.CommandStop {
		t.Errorf("%q hides the command above it", body)
	}
	if !SelfAuthored(spec.Marker + "\n" + body) {
		t.Errorf("%q hides the marker", body)
	}
}

func TestQuotedTextIsInert(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"/loop stop", "the-loop start", "fixes #1", spec.Marker, "\n", "\n\n", "\r", "\t", "    ", "> ", "- ", "1. ", "`", "```", "~~~",
		"<pre>", "</pre>", "<!--", "-->", "[a]: b", "===", "é", "\x00",
	})
	rapid.Check(t, func(t *rapid.T) { inert(t, strings.Join(rapid.SliceOf(pieces).Draw(t, "body"), "")) })
}

func FuzzInert(f *testing.F) {
	for _, body := range commandBodies() {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) { inert(t, body) })
}
