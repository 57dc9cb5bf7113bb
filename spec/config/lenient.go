package config

// This file holds the forms that loop accepts and the YAML library does not.

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

const noBreakSpace = "\u00a0"

var firstIndent = regexp.MustCompile(`(?m)^ +\b`)

// toStandardYAML mends tabs that indent, no-break spaces (which text copied from a web page has)
// and a bare @login in a list of logins. It keeps line numbers, and the text of quoted and block
// values. To learn where those are, it gives the library's lexer a copy that is mended throughout.
func toStandardYAML(text string) string {
	// A tab is as wide as the first indentation that the file makes with spaces.
	tabWidth := cmp.Or(len(firstIndent.FindString(strings.ReplaceAll(text, noBreakSpace, " "))), 2)
	mend := func(text string) string {
		return indentWithSpaces(strings.ReplaceAll(text, noBreakSpace, " "), tabWidth, maxFile, maxFile)
	}
	// The lexer refuses a bare @, and leaves an escape such as \u00e9 out of a token's Origin.
	tokens := lexer.Tokenize(strings.NewReplacer("@", "a", `\x`, `\n`, `\u`, `\n`, `\U`, `\n`).Replace(mend(text)))
	var out strings.Builder
	key, inBlock := newToken(""), false
	for _, t := range tokens {
		start, end := skipSpace(text, 0), skipToken(text, t)
		switch {
		case t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType:
			out.WriteString(mend(text[:start]) + indentWithSpaces(text[start:end], tabWidth, key.Position.Column, maxFile))
		case inBlock && t.Type != token.CommentType && end > start:
			// A block runs to the end of a line. Its first line sets its indentation, and any beyond that is text.
			end += strings.LastIndex(text[end:skipSpace(text, end)], "\n") + 1
			indent := text[strings.LastIndex(text[:start], "\n")+1 : start]
			out.WriteString(indentWithSpaces(text[:end], tabWidth, key.Position.Column, len(mend(indent))))
		case (key.Value == "authorizedUsers" || key.Value == "reviewers") && end > start:
			out.WriteString(mend(text[:start] + strings.TrimPrefix(text[start:end], "@")))
		default:
			out.WriteString(mend(text[:end]))
		}
		text = text[end:]
		if t.NextType() == token.MappingValueType {
			key = t
		}
		inBlock = t.Type == token.LiteralType || t.Type == token.FoldedType || (inBlock && t.Type == token.CommentType)
	}
	return out.String() + mend(text)
}

func skipSpace(text string, from int) int {
	return len(text) - len(strings.TrimLeftFunc(text[from:], unicode.IsSpace))
}

// skipToken returns where the token that text starts with ends. It counts
// the characters that are not white space, since mending keeps their number.
func skipToken(text string, t *token.Token) (end int) {
	for range strings.Join(strings.Fields(t.Origin), "") {
		end = skipSpace(text, end)
		_, size := utf8.DecodeRuneInString(text[end:])
		end += size
	}
	return end
}

// indentWithSpaces turns each line's indentation into spaces, until it is limit columns wide. It leaves
// a line that starts with enough spaces already, since what follows them is text, and any tab after a space.
func indentWithSpaces(text string, tabWidth, enough, limit int) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		var width int
		if len(line)-len(strings.TrimLeft(line, " ")) < enough {
			for width < limit && strings.HasPrefix(line, "\t") {
				width, line = width+tabWidth, line[1:]
			}
			for width < limit && strings.IndexAny(line, " "+noBreakSpace) == 0 {
				_, size := utf8.DecodeRuneInString(line)
				width, line = width+1, line[size:]
			}
		}
		out.WriteString(strings.Repeat(" ", width) + line)
	}
	return out.String()
}

func readSwitch(value *bool, text []byte) error {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "true", "yes", "y", "on", "1":
		*value = true
	case "false", "no", "n", "off", "0":
		*value = false
	default:
		return errors.New("must be true or false")
	}
	return nil
}

// readInt reads decimal digits. The library would take 2.5 for 2.
func readInt(value *int, text []byte) error {
	digits := strings.ReplaceAll(strings.TrimSpace(string(text)), "_", "")
	number, err := strconv.ParseInt(strings.TrimSuffix(digits, ".0"), 10, 32)
	if err != nil {
		return errors.New("must be a whole number in plain digits, such as 5")
	}
	*value = int(number)
	return nil
}

// offAtZero matches the keys for which zero means off, also in a repository's overrides.
var offAtZero = regexp.MustCompile(`^(overrides\..*\.)?(poll\.interval|agent\.stalledAfter|budget\.\w+)$`)

// expandShorthand spells out `webhook:`, `webhook: on`, `webhook: off` and `interval: off`.
func expandShorthand(key string, node ast.Node) ast.Node {
	var on bool
	text, _ := scalarText(node)
	isSwitch := readSwitch(&on, []byte(text)) == nil
	switch {
	case key == "webhook" && (node == nil || on):
		return sectionNode()
	case key == "webhook" && isSwitch:
		return nil
	case offAtZero.MatchString(key) && isSwitch && !on:
		return textNode("0")
	}
	return node
}
