package markdown

import (
	"cmp"
	"strings"
)

const endOfVerbatim = "</pre>" // the end tag of any verbatim element ends them all

var (
	verbatimTags = setOf("pre, script, style, textarea")
	blockTags    = setOf(`address, article, aside, base, basefont, blockquote, body, caption, center, col, colgroup, dd, details,
		dialog, dir, div, dl, dt, fieldset, figcaption, figure, footer, form, frame, frameset, h1, h2, h3, h4, h5, h6, head, header,
		hr, html, iframe, legend, li, link, main, menu, menuitem, nav, noframes, ol, optgroup, option, p, param, search, section,
		summary, table, tbody, td, tfoot, th, thead, title, tr, track, ul`)
)

// cutTag reads the name of the tag that s starts with, in lower case. It is "" if there is no tag.
func cutTag(s string) (name string, isEnd bool, rest string) {
	s, isEnd = strings.CutPrefix(s[1:], "/")
	n := 0
	for n < len(s) && (isLetter(s[n]) || n > 0 && (isDigit(s[n]) || s[n] == '-')) {
		n++
	}
	rest = s[n:]
	if rest != "" && !isSpace(rest[0]) && rest[0] != '>' && !strings.HasPrefix(rest, "/>") {
		return "", false, ""
	}
	return strings.ToLower(s[:n]), isEnd, rest
}

// opensHTML reports whether a line that starts with "<" opens an HTML block, and what ends that: "" for a blank line.
func opensHTML(line string, inParagraph bool) (closer string, ok bool) {
	switch {
	case strings.HasPrefix(line, "<!--"):
		return "-->", true
	case strings.HasPrefix(line, "<?"):
		return "?>", true
	case strings.HasPrefix(line, "<![CDATA["):
		return "]]>", true
	case len(line) > 2 && line[1] == '!' && 'A' <= line[2] && line[2] <= 'Z':
		return ">", true
	}
	name, isEnd, rest := cutTag(line)
	if verbatimTags[name] {
		return endOfVerbatim, !isEnd
	}
	return "", blockTags[name] || name != "" && !inParagraph && endsLoneTag(rest, isEnd)
}

// endsLoneTag reports whether the rest of a line, after a tag's name, is only the rest of that tag.
func endsLoneTag(rest string, isEnd bool) bool {
	for {
		attribute := strings.TrimLeft(rest, " \t")
		n := 0
		for n < len(attribute) && (isLetter(attribute[n]) || strings.IndexByte("_:", attribute[n]) >= 0 ||
			n > 0 && (isDigit(attribute[n]) || strings.IndexByte(".-", attribute[n]) >= 0)) {
			n++
		}
		if n == 0 || isEnd || len(attribute) == len(rest) {
			end := strings.TrimRight(attribute, " \t")
			return end == ">" || end == "/>"
		}
		rest = attribute[n:]
		value, hasValue := strings.CutPrefix(strings.TrimLeft(rest, " \t"), "=")
		if !hasValue {
			continue
		}
		value = strings.TrimLeft(value, " \t")
		switch n := strings.IndexAny(value, " \t\"'=<>`"); {
		case n > 0:
			rest = value[n:]
		case n == 0 && (value[0] == '"' || value[0] == '\''):
			_, rest, _ = strings.Cut(value[1:], value[:1])
		default:
			return false
		}
	}
}

func closesHTML(line, closer string) bool {
	switch closer {
	case "":
		return line == ""
	case endOfVerbatim:
		for at := range len(line) {
			if line[at] != '<' {
				continue
			}
			if name, isEnd, rest := cutTag(line[at:]); isEnd && verbatimTags[name] && strings.HasPrefix(rest, ">") {
				return true
			}
		}
		return false
	}
	return strings.Contains(line, closer)
}

var quotingTags = map[string]role{"pre": code, "code": code, "blockquote": quote}

// findHTML finds the comments, code and quotes that are written in HTML. One that is left open lasts to the end.
func (d document) findHTML() {
	if !strings.Contains(d.text, "<") {
		return
	}
	words := d.words(prose)
	element, depth, start := "", 0, 0
	for at := 0; at < len(words); at++ {
		if words[at] != '<' {
			continue
		}
		if depth == 0 && strings.HasPrefix(words[at:], "<!--") {
			_, after, _ := strings.Cut(words[at+2:], "-->")
			end := len(words) - len(after)
			for ; at < end; at++ {
				d.roles[at] = cmp.Or(d.roles[at], hidden) // a marker in code stays in code
			}
			at--
			continue
		}
		switch name, isEnd, _ := cutTag(words[at:]); {
		case depth == 0 && !isEnd && quotingTags[name] != prose:
			element, depth, start = name, 1, at
		case depth == 0 || name != element:
		case !isEnd && name == "blockquote":
			depth++
		case isEnd:
			depth--
			if depth == 0 {
				d.set(start, at+len("</>")+len(name), quotingTags[name])
			}
		}
	}
	if depth > 0 {
		d.set(start, len(words), quotingTags[element])
	}
}
