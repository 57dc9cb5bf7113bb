package config

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	// YAML does not indent with tabs. One stands for the file's first indentation.
	tabIndent   = regexp.MustCompile(`(?m)^\t+`)
	spaceIndent = regexp.MustCompile(`(?m)^ +\b`)
	// A label such as #go, which YAML reads as no label and a comment.
	hashLabel = regexp.MustCompile(`(?m)^label: +#[^\s#]`)
	// The key authorizedUsers with its value, in which YAML refuses an unquoted @login.
	userList = regexp.MustCompile(`(?m)^ *authorizedUsers *:.*(?:\n(?:[ \t#\]-].*)?$)*`)
	bareAt   = regexp.MustCompile(`([\s\[,])@`)
	// The parser quotes parts of the file, which may be secret.
	quotedText = regexp.MustCompile(`(?s)".{3,}"|: .*`)
)

// parseYAML returns the file's one document, or nil if it is empty.
func parseYAML(data []byte, p *problems) ast.Node {
	text := decodeText(data, p)
	if len(p.found) > 0 {
		return nil
	}
	text = tabIndent.ReplaceAllStringFunc(text, strings.NewReplacer("\t", cmp.Or(spaceIndent.FindString(text), "  ")).Replace)
	text = userList.ReplaceAllStringFunc(text, func(list string) string { return bareAt.ReplaceAllString(list, "$1") })
	if at := hashLabel.FindStringIndex(text); at != nil {
		p.at(1+strings.Count(text[:at[0]], "\n"), "label: a # starts a comment: put the label in 'single quotes'")
	}

	file, err := parser.ParseBytes([]byte(text), 0, parser.AllowDuplicateMapKey())
	if err != nil {
		line, cause := 1, "unreadable"
		if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
			line, cause = syntax.GetToken().Position.Line, quotedText.ReplaceAllString(syntax.GetMessage(), "")
		}
		p.at(line, "not valid YAML (%s): check the indentation, write `key: value` with the space, and put text with punctuation in 'single quotes'", cause)
		return nil
	}
	var root ast.Node
	for _, doc := range file.Docs {
		switch {
		case doc.Body == nil || doc.Body.Type() == ast.DirectiveType:
		case root != nil:
			p.at(lineOf(doc.Body), "a second YAML document starts here: remove the `---` above it")
		default:
			root = doc.Body
		}
	}
	return root
}

// decodeText returns UTF-8 with plain line ends, whichever way an editor saved it.
func decodeText(data []byte, p *problems) string {
	var fallback transform.Transformer = transform.Nop
	switch bytes.IndexByte(data, 0) { // UTF-16 without a byte order mark
	case 0:
		fallback = encoding.UTF16(encoding.BigEndian, encoding.IgnoreBOM).NewDecoder()
	case 1:
		fallback = encoding.UTF16(encoding.LittleEndian, encoding.IgnoreBOM).NewDecoder()
	}
	if decoded, _, err := transform.Bytes(encoding.BOMOverride(fallback), data); err == nil {
		data = decoded
	}
	// Ctrl-Z ends a file for some Windows tools; no-break spaces come from web pages.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(strings.TrimSuffix(string(data), "\x1a"))
	for i, line := range strings.Split(text, "\n") {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		if !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
			p.at(i+1, "this is not UTF-8 text: save the file as plain UTF-8")
			break
		}
	}
	return text
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }
