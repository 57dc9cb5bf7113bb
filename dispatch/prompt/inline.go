package prompt

import "loop/spec"

// Inline returns somebody's text, such as a title, as Markdown that shows it and can do nothing else. It has to end its paragraph.
func Inline(text string) string {
	return proseToken.ReplaceAllStringFunc(spec.PrintableLine(text), harmless)
}
