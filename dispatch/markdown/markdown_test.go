package markdown

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"loop/spec"
)

var commandCases = map[string]string{
	"/loop stop":                                    "[stop] false",
	"  /LOOP  Stop.\r\n":                            "[stop] false",
	"the-loop pause":                                "[pause] false",
	"/loop stop\n/loop stop":                        "[stop] false",
	"/loop start and keep it small":                 "[start] true",
	"thanks\r/loop cleanup":                         "[cleanup] true",
	"/loop pause\n\n/loop resume":                   "[pause resume] false",
	"> which?\n\n/loop retry":                       "[retry] true",
	"```\ncode\n```\n/loop stop":                    "[stop] true",
	"/loop stop\n---":                               "[stop] true",
	"do not let the-loop stop before tests pass":    "[] true",
	"/loop stopping":                                "[] true",
	"/loop start-up is slow":                        "[] true",
	"/loop\nstop":                                   "[] true",
	"/loop ſtop":                                    "[] true",
	"> /loop stop":                                  "[] true",
	"> quoted\n/loop stop":                          "[] true",
	"- /loop stop":                                  "[] true",
	"# /loop stop":                                  "[] true",
	"`/loop stop`":                                  "[] true",
	"`a\n/loop stop\nb`":                            "[] true",
	"    /loop stop":                                "[] true",
	"```\n/loop stop":                               "[] true",
	"~~~sh\n/loop stop\n~~~":                        "[] true",
	"<pre>\n\n/loop stop\n</pre>":                   "[] true",
	"<blockquote>\n\n/loop stop\n\n</blockquote>":   "[] true",
	"<!--\n/loop stop\n-->":                         "[] true",
	strings.Repeat("x", 20000) + "\n/loop stop":     "[stop] true",
	strings.Repeat("- ", 50000) + "x\n\n/loop stop": "[stop] true",
	" \n": "[] false",
}

func TestCommandsCountOnlyAtTheStartOfALineOfProse(t *testing.T) {
	for body, want := range commandCases {
		if found, more := Commands(body); fmt.Sprint(found, more) != want {
			t.Errorf("%.60q: got %v %v, want %s", body, found, more, want)
		}
	}
}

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
		if found, _ := Commands(wrapped); len(found) > 0 || SelfAuthored(wrapped) || len(Closes(wrapped, "a/b")) > 0 {
			t.Errorf("%q acts", wrapped)
		}
	}
	if found, _ := Commands("/loop stop\n\n" + body); len(found) == 0 || found[0] != spec.CommandStop {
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
	for body := range commandCases {
		f.Add(body[:min(len(body), 200)])
	}
	f.Fuzz(func(t *testing.T, body string) { inert(t, body) })
}

// Anyone can comment, and the writer waits for the gates: these are the parser's worst cases at GitHub's size limit.
func BenchmarkHostileComment(b *testing.B) {
	for _, unit := range []string{"- ", "> ", "`a``", "[a]: b\n", "[", "<pre>", strings.Repeat("- ", 39) + "a\n", "a\n", "\n"} {
		body := strings.Repeat(unit, 256<<10/len(unit)) + "x " + spec.Marker
		b.Run(fmt.Sprintf("%.8q", unit), func(b *testing.B) {
			for b.Loop() {
				SelfAuthored(body)
			}
		})
	}
}
