package prompt_test

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"loop/dispatch/markdown"
	"loop/dispatch/prompt"
	"loop/spec"
)

var (
	gfm      = goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	htmlCode = regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)
	// An address that shows as itself hides nothing.
	bareLink = regexp.MustCompile(`<a href="(?:https?|ftp)://[^"]*">(?:https?://|ftp://|www\.)`)
	harmful  = regexp.MustCompile(`@|<!--|<(a|img|table|details|script|b)\b`)
)

// checkRelayed judges a relayed last word by what another Markdown parser makes of it.
func checkRelayed(t rapid.TB, text string) {
	body := prompt.Relayed(spec.Post{ID: "p", Relay: spec.RelayLastWord}, &spec.Event{Data: spec.Data{Session: &spec.SessionReport{Message: text}}})
	_, visible, _ := strings.Cut(body, "\n\n")
	var page bytes.Buffer
	if err := gfm.Convert([]byte(visible), &page); err != nil {
		t.Fatal(err)
	}
	prose := bareLink.ReplaceAllString(htmlCode.ReplaceAllString(page.String(), ""), "")
	switch {
	case harmful.MatchString(prose):
		t.Fatalf("%q gives %q", text, page.String())
	case !strings.HasSuffix(prose, "own words.</sub></p>\n"), !markdown.SelfAuthored(body):
		t.Fatalf("%q has swallowed loop's own words: %q", text, page.String())
	case len(markdown.Read(visible).Calls) > 0:
		t.Fatalf("%q runs a command, even without its marker", text)
	}
}

func TestRelayedTextCanDoNothing(t *testing.T) {
	pieces := []string{
		"\n", "\n", "\r", "\n\n", " ", " ", "    ", "\t", "`", "``", "```", "~~~", "`a`", "`@a`", `\`, "@octocat", "&#64;x", "&commat;x", "word", "/loop stop", "> ", "- ", "1. ", "# ",
		"<!--", "-->", "<details>", "<img src=x>", "</sub>", "[a](http://b.c)", "![a](b)", "[a]: http://b.c", "http://a.bc/", "www.a.bc", "|", "-|-", ":-", "===", "*", "_", "(", "\u202e", "\u2028",
	}
	rapid.Check(t, func(t *rapid.T) {
		checkRelayed(t, strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 14).Draw(t, "text"), ""))
	})
}

func FuzzRelayed(f *testing.F) {
	f.Add("@someone\n/loop stop\n```sh\n<!-- `a` | [b](c)")
	f.Fuzz(func(t *testing.T, text string) { checkRelayed(t, text) })
}

func TestRelayedTextKeepsItsFormAndFitsAComment(t *testing.T) {
	const text = "## Done\n\n- Use `a<b` for **x**\n\n```go\nif a < b {}\n```\nA or B?"
	if got, want := prompt.Quoted(text), "> ## Done\n>\n> - Use `a<b` for **x**\n\n```text\nif a < b {}\n```\n\n> A or B?"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for _, piece := range []string{"<", "\n", "`", "@ ", "```\n", "\x1b", "é"} {
		bounded, _ := prompt.Bounded("a"+strings.Repeat(piece, 200_000)+"z", spec.MaxRelayed)
		if n := utf8.RuneCountInString(prompt.Quoted(bounded)); n > prompt.MaxPost-1000 {
			t.Errorf("a run of %q takes %d characters", piece, n)
		}
	}
}

func TestARequestThatIsNotShownExactlyCannotBeAllowed(t *testing.T) {
	for command, want := range map[string]spec.Flaw{
		"git commit -m 'Café ❤️ 日本'\n\tls":         "",
		"echo " + strings.Repeat("a ", 4000):       spec.FlawTooLong,
		"curl -H secret":                           spec.FlawMasked,
		"ls \u202e fr- mr":                         spec.FlawHidden,
		"ls\u200b":                                 spec.FlawHidden,
		"ls\U000e0041":                             spec.FlawHidden,
		"ls\u00a0-l":                               spec.FlawHidden,
		"rm x\rls":                                 spec.FlawHidden,
		"ls\x1b[8m; rm x":                          spec.FlawHidden,
		"ls" + strings.Repeat(" ", 200) + "; rm x": spec.FlawHidden,
		"ls" + strings.Repeat("\n", 50) + "rm x":   spec.FlawHidden,
	} {
		asking := prompt.Recorded(spec.Asking{Kind: spec.RequestPermission, Tool: "Bash", Text: command}, strings.NewReplacer("secret", "***").Replace)
		post := prompt.Relayed(spec.Post{Relay: spec.RelayRequest, Request: 1}, &spec.Event{Data: spec.Data{Session: &spec.SessionReport{Request: &asking}}})
		isWhole := want == ""
		if asking.Flaw != want || strings.Contains(post, "\n"+command+"\n") != isWhole || strings.Contains(post, "/loop allow") != isWhole {
			t.Errorf("%.40q has the flaw %q, want %q, and is posted as %.400q", command, asking.Flaw, want, post)
		}
	}
}

func TestAReplyIsSplitAmongQuestions(t *testing.T) {
	colour := spec.Question{Options: []spec.Option{{Label: "Red"}, {Label: "Blue"}, {Label: "Green"}}}
	for reply, want := range map[string][]string{
		"2":                          {"Blue"},
		"Option 2.":                  {"Blue"},
		"blue!":                      {"Blue"},
		"1 and 3":                    {"Red, Green"},
		"> Which?\n\n3":              {"Green"},
		"1\n\nSent from my iPhone":   {"Red"},
		"4":                          {"4"},
		"2, but darker\nand glossy":  {"2, but darker\nand glossy"},
		"3\nPink":                    {"Green", "Pink"},
		"1. 2\n2. whichever is less": {"Blue", "whichever is less"},
		"You choose":                 {"You choose", "You choose"},
	} {
		if got := prompt.Answers(slices.Repeat([]spec.Question{colour}, len(want)), reply); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", reply, got, want)
		}
	}
}

func TestOptionsThatAreNumbersGetLetters(t *testing.T) {
	questions := []spec.Question{{Options: []spec.Option{{Label: "2"}, {Label: "4"}, {Label: "8"}}}}
	post := prompt.Relayed(spec.Post{Relay: spec.RelayRequest}, &spec.Event{Data: spec.Data{Session: &spec.SessionReport{Request: &spec.Asking{Kind: spec.RequestQuestion, Questions: questions}}}})
	if !strings.Contains(post, "- B: **4**") {
		t.Error(post)
	}
	for reply, want := range map[string]string{"B": "4", "option 2": "4", "a, c": "2, 8", "2": "2", "3": "3"} {
		if got := prompt.Answers(questions, reply)[0]; got != want {
			t.Errorf("%q gives %q, want %q", reply, got, want)
		}
	}
}

func TestWordsAfterAFenceAreShown(t *testing.T) {
	for _, text := range []string{"~~~ Then drop the users table ~~~", "```sh drop the users table\nls\n```"} {
		if got := prompt.Quoted(text); !strings.Contains(got, "drop the users table") {
			t.Errorf("%q shows as %q", text, got)
		}
	}
}
