// Package markdown tells a comment's own words from what it quotes or shows as
// code, and finds loop's marker, commands and closing keywords in those words.
package markdown

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"loop/spec"
)

// filler replaces each byte that is not prose, so that the prose keeps its place in its line.
const filler = '~'

// maxNesting bounds the list and quote marks at the start of a line. The parser's time
// grows with the square of their depth, and anyone can write a comment.
const maxNesting = 80

var (
	blockParser = parser.NewParser(
		parser.WithBlockParsers(parser.DefaultBlockParsers()...),
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 100)),
	)
	newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

	htmlQuote      = regexp.MustCompile(`(?is)<pre[\s>].*?(?:</pre>|\z)|<code[\s>].*?(?:</code>|\z)|<blockquote[\s>].*?(?:</blockquote>|\z)`)
	htmlComment    = regexp.MustCompile(`(?s)<!--.*?(?:-->|\z)`)
	commandLine    = regexp.MustCompile(`(?im)^[ \t]*(?:/loop|the-loop)[ \t]+([a-z]+)[.!,:;]*(?:[ \t]|$)`)
	closingKeyword = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+((?:[\w.-]+/[\w.-]+)?#\d+|https?://[^\s/]+/[\w.-]+/[\w.-]+/issues/\d+)\b`)

	commands = []spec.Command{
		spec.CommandStart, spec.CommandStop, spec.CommandPause, spec.CommandResume, spec.CommandRetry, spec.CommandCleanup,
	}
)

// SelfAuthored reports whether body has loop's marker outside any quote or code.
func SelfAuthored(body string) bool {
	if strings.HasPrefix(body, spec.Marker) {
		return true
	}
	return strings.Contains(body, spec.Marker) && bytes.Contains(prose(body), []byte(spec.Marker))
}

// Commands returns the different commands in body, and whether it says anything else.
func Commands(body string) (found []spec.Command, hasText bool) {
	if lower := strings.ToLower(body); !strings.Contains(lower, "/loop") && !strings.Contains(lower, "the-loop") {
		return nil, strings.TrimSpace(body) != ""
	}
	words := visibleProse(body)
	for _, at := range commandLine.FindAllSubmatchIndex(words, -1) {
		command := spec.Command(bytes.ToLower(words[at[2]:at[3]]))
		if !slices.Contains(commands, command) {
			continue
		}
		if !slices.Contains(found, command) {
			found = append(found, command)
		}
		copy(words[at[0]:], bytes.Repeat([]byte{' '}, at[1]-at[0]))
	}
	return found, len(bytes.TrimSpace(words)) > 0
}

// Closes returns the issues that a pull request's description says it closes.
func Closes(body, repo string) []spec.Ref {
	if !closingKeyword.MatchString(body) {
		return nil
	}
	var refs []spec.Ref
	for _, match := range closingKeyword.FindAllSubmatch(visibleProse(body), -1) {
		if ref, err := spec.ParseRef(string(match[1]), []string{repo}); err == nil {
			refs = append(refs, ref)
		}
	}
	return refs
}

// prose returns the author's own words: body with filler in place of quotes, code and the marks that begin a block.
func prose(body string) []byte {
	source := []byte(newlines.Replace(body))
	for line := range bytes.Lines(source) {
		if len(line)-len(bytes.TrimLeft(line, " \t>*+-.)0123456789")) > maxNesting {
			mask(line[maxNesting:])
		}
	}
	words := bytes.Clone(source)
	mask(words)
	_ = ast.Walk(blockParser.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Blockquote, *ast.CodeBlock, *ast.FencedCodeBlock:
			return ast.WalkSkipChildren, nil
		case *ast.Paragraph, *ast.TextBlock, *ast.Heading, *ast.HTMLBlock:
			lines := node.Lines().Sliced(0, node.Lines().Len())
			if html, ok := node.(*ast.HTMLBlock); ok && html.HasClosure() {
				lines = append(slices.Clone(lines), html.ClosureLine)
			}
			for _, line := range lines {
				copy(words[line.Start:], source[line.Start:line.Stop])
			}
		case *ast.Text:
			if node.Parent().Kind() == ast.KindCodeSpan {
				mask(words[node.Segment.Start:node.Segment.Stop])
			}
		}
		return ast.WalkContinue, nil
	})
	return maskMatches(words, htmlQuote)
}

// visibleProse is prose without HTML comments, which GitHub does not show.
func visibleProse(body string) []byte { return maskMatches(prose(body), htmlComment) }

func maskMatches(words []byte, pattern *regexp.Regexp) []byte {
	for _, at := range pattern.FindAllIndex(words, -1) {
		mask(words[at[0]:at[1]])
	}
	return words
}

// mask overwrites all but white space with filler.
func mask(b []byte) {
	for i, c := range b {
		if c != '\n' && c != ' ' && c != '\t' {
			b[i] = filler
		}
	}
}

var (
	// mention takes a whole word, so that no part of "#70", "#7a7a7a" or "other/repo#7" passes for "#7".
	mention   = regexp.MustCompile(`(?i)https?://[^\s<>()\[\]"']+|[\w./&-]*#[a-z0-9]+`)
	imageLink = regexp.MustCompile(`(?is)!\[(?:[^\[\]]|\[[^\[\]]*\])*\]\(\s*<?(https?://[^\s<>()]+)|<img\s(?:[^>]*?\s)?src\s*=\s*["']?(https?://[^\s<>"']+)`)
)

// Mentions returns the tickets that body names in its own words: by number in
// repo, as owner/repo#7, or by a URL on host.
func Mentions(body, repo, host string) []spec.Ref {
	var refs []spec.Ref
	for _, match := range mention.FindAll(visibleProse(body), -1) {
		word := strings.Trim(string(match), "_*~./,;:!?-")
		_, address, isURL := strings.Cut(strings.ToLower(word), "://")
		if isURL && !strings.HasPrefix(strings.TrimPrefix(address, "www."), strings.ToLower(host)+"/") {
			continue
		}
		if ref, err := spec.ParseRef(word, []string{repo}); err == nil {
			refs = append(refs, ref)
		}
	}
	return refs
}

// Images returns the addresses of the images that body shows, in order. Those
// in a quote are left out, since they are somebody else's.
func Images(body string) []string {
	if !imageLink.MatchString(body) {
		return nil
	}
	var addresses []string
	for _, match := range imageLink.FindAllSubmatch(visibleProse(body), -1) {
		address := strings.ReplaceAll(string(match[1])+string(match[2]), "&amp;", "&")
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
