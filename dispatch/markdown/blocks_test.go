package markdown

import (
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"pgregory.net/rapid"
)

var fullParser = parser.NewParser(
	parser.WithBlockParsers(parser.DefaultBlockParsers()...),
	parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 100)),
)

// proseByGoldmark says of each byte whether a full parser finds it outside quotes and code.
func proseByGoldmark(source []byte) []bool {
	isProse := make([]bool, len(source))
	set := func(segment text.Segment, to bool) {
		for at := segment.Start; at < segment.Stop; at++ {
			isProse[at] = to
		}
	}
	_ = ast.Walk(fullParser.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Blockquote:
			return ast.WalkSkipChildren, nil
		case *ast.Paragraph, *ast.TextBlock, *ast.Heading, *ast.HTMLBlock:
			for i := range node.Lines().Len() {
				set(node.Lines().At(i), true)
			}
			if html, ok := node.(*ast.HTMLBlock); ok && html.HasClosure() {
				set(html.ClosureLine, true)
			}
		case *ast.Text:
			set(node.Segment, node.Parent().Kind() != ast.KindCodeSpan)
		}
		return ast.WalkContinue, nil
	})
	return isProse
}

// agreesWithGoldmark compares the two by the letters of a text, since they divide the marks differently.
func agreesWithGoldmark(t rapid.TB, body string) {
	d := scanBlocks(body)
	if goldmarkDeparts.MatchString(d.text) {
		return
	}
	for at, want := range proseByGoldmark([]byte(d.text)) {
		if got := d.roles[at] == prose; isLetter(d.text[at]) && got != want {
			t.Fatalf("%q: byte %d is prose: %v, but for goldmark %v", d.text, at, got, want)
		}
	}
}

// goldmarkDeparts matches where goldmark departs from CommonMark: it miscounts a tab that is
// not at the start of a line, and lets a blank line under an empty item end the outer item too.
var goldmarkDeparts = regexp.MustCompile(`[^\t\n]\t|\t+ *[-+*\d<]|[-+*.)] *\n[ >]*\n`)

var blockPieces = []string{
	"a", "a", "a\n", "\n", "\n", "\n\n", " ", "  ", "    ", "\t", ">", "> ", "-", "- ", "* ", "+ ", "1. ", "2) ", "10. ", "#", "# ", "===", "---", "***",
	"`", "``", "```", "````", "~~~", `\`, "<pre>", "</pre>", "<div>", "<a>", "</a>", "<a b='c' d=e>", "<!--", "-->", "<?", "?>", "<!A", "<![CDATA[", "]]>",
}

func TestTheScannerAgreesWithAFullParser(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		agreesWithGoldmark(t, strings.Join(rapid.SliceOfN(rapid.SampledFrom(blockPieces), 5, 60).Draw(t, "body"), ""))
	})
}

// FuzzScanner takes each byte for a piece of Markdown, so that most inputs have some structure.
func FuzzScanner(f *testing.F) {
	f.Add([]byte{13, 26, 3, 7, 2, 11, 24, 0, 3, 0, 24})
	f.Fuzz(func(t *testing.T, choices []byte) {
		var body strings.Builder
		for _, choice := range choices[:min(len(choices), maxNesting-1)] {
			body.WriteString(blockPieces[int(choice)%len(blockPieces)])
		}
		agreesWithGoldmark(t, body.String())
	})
}
