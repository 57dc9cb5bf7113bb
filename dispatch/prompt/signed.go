package prompt

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"loop/spec"
)

// MaxPost is the most characters that GitHub takes in a comment or a description.
const MaxPost = 65536

const agentAttribution = "<sub>Posted by a coding agent through loop.</sub>"

// Signed is an agent's text as it is posted: the marker first, the attribution last.
func Signed(body string) string {
	signed := spec.Marker + "\n" + strings.TrimRight(body, " \t\r\n") + "\n"
	return signed + closingLine(signed) + "\n" + agentAttribution
}

// PostTag is the hidden line by which an agent's comment is found again.
func PostTag(id string) string { return "<!-- the-loop:post " + id + " -->" }

// Tagged is an agent's comment as it is posted: signed, and with its PostTag.
func Tagged(id, text string) string { return Signed(PostTag(id) + "\n" + text) }

// CheckLength says by how much a signed text is too long for GitHub, if it is.
func CheckLength(signed string) error {
	if over := utf8.RuneCountInString(signed) - MaxPost; over > 0 {
		return fmt.Errorf("the text is %s over GitHub's limit of %d, loop's signature included: shorten or split it",
			spec.Count(over, "character"), MaxPost)
	}
	return nil
}

// htmlClosers end the kinds of HTML block that a blank line does not.
var htmlClosers = map[ast.HTMLBlockType]string{
	ast.HTMLBlockType1: "</pre>\n", // the end tag need not match the start
	ast.HTMLBlockType2: "-->\n",
	ast.HTMLBlockType3: "?>\n",
	ast.HTMLBlockType4: ">\n",
	ast.HTMLBlockType5: "]]>\n",
}

// closingLine returns the line that ends a fence or HTML block which markdown leaves open,
// and which would swallow what follows. A block inside a quote or a list needs none.
func closingLine(markdown string) string {
	// GitHub takes a lone CR for a line end; goldmark does not.
	markdown = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(markdown)
	source := []byte(markdown + "\nnext\n")
	switch last := goldmark.DefaultParser().Parse(text.NewReader(source)).LastChild().(type) {
	case *ast.FencedCodeBlock:
		// The opening fence is the line before the content, which holds at least the line "next".
		before := source[:bytes.LastIndexByte(source[:last.Lines().At(0).Start], '\n')]
		fence := bytes.TrimLeft(before[bytes.LastIndexByte(before, '\n')+1:], " \t")
		return string(fence[:len(fence)-len(bytes.TrimLeft(fence, string(fence[:1])))]) + "\n"
	case *ast.HTMLBlock:
		return htmlClosers[last.HTMLBlockType]
	}
	return ""
}
