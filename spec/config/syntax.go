package config

import (
	"bytes"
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

// DecodeText returns the text of a file that a person saved, with "\n" for every
// line end. The file is UTF-8 unless a byte order mark says that it is UTF-16.
func DecodeText(data []byte) (string, error) {
	data, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), data)
	if err != nil || bytes.Contains(data, []byte{0}) {
		return "", errors.New("this is not text, or is UTF-16 without a byte order mark: save the file as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

var (
	// hashValue finds a label such as #go or an issue such as #7, which YAML reads as no value and a comment.
	hashValue = regexp.MustCompile(`(?m)^(?:(label)|report:(?:\s+#.*)*\s+issue):\pZ+#[^\s\pZ#]`)
	// quotedInError finds the parts of the file that the parser's errors repeat, which may be secret.
	quotedInError = regexp.MustCompile(`(?s)".{3,}"|: .*`)
)

// parseYAML returns the file's one document, or nil if it is empty or unreadable.
func parseYAML(data []byte, p *problems) (root ast.Node) {
	text, err := DecodeText(data)
	if err != nil {
		p.addAt(1, err.Error())
		return nil
	}
	text = strings.TrimSuffix(text, "\x1a") // some Windows tools end a file with Ctrl-Z
	for i, line := range strings.Split(text, "\n") {
		isComment := strings.HasPrefix(strings.TrimSpace(line), "#")
		hasControl := strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && unicode.IsControl(r) })
		if !isComment && (hasControl || !utf8.ValidString(line)) {
			p.addAt(i+1, "this is not UTF-8 text: save the file as plain UTF-8")
			return nil
		}
	}
	for _, at := range hashValue.FindAllStringSubmatchIndex(text, -1) {
		key := "label"
		if at[2] < 0 {
			key = "report.issue"
		}
		p.addAt(1+strings.Count(text[:at[1]], "\n"), key+": a # starts a comment: put the value in 'single quotes'")
	}

	// Repeated keys are reported later, together with the other problems.
	file, err := parser.ParseBytes([]byte(toStandardYAML(text)), 0, parser.AllowDuplicateMapKey())
	if err != nil {
		line, cause := 1, "unreadable"
		if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
			line, cause = syntax.GetToken().Position.Line, quotedInError.ReplaceAllString(syntax.GetMessage(), "")
		}
		p.addAt(line, "not valid YAML ("+cause+"): check the indentation, write `key: value` with the space, and put text with punctuation in 'single quotes'")
		return nil
	}
	for _, doc := range file.Docs {
		switch {
		case doc.Body == nil || doc.Body.Type() == ast.DirectiveType:
		case root != nil:
			p.addAt(lineOf(doc.Body), "a second YAML document starts here: remove the `---` above it")
		default:
			root = doc.Body
		}
	}
	return root
}
