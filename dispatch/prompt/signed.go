package prompt

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"loop/dispatch/markdown"
	"loop/spec"
)

// MaxPost is the most characters that GitHub takes in a comment or a description.
const MaxPost = 65536

const agentAttribution = "<sub>Posted by a coding agent through loop.</sub>"

// Signed is an agent's text as it is posted: the marker first, the attribution last.
func Signed(body string) string {
	signed := spec.Marker + "\n" + strings.TrimRight(body, " \t\r\n") + "\n"
	return signed + markdown.ClosingLine(signed) + "\n" + agentAttribution
}

// PostTag is the hidden line by which an agent's comment is found again.
func PostTag(id string) string { return "<!-- the-loop:post " + id + " -->" }

// Tagged is an agent's comment as it is posted: signed, and with its PostTag.
func Tagged(id, text string) string { return Signed(PostTag(id) + "\n" + text) }

// WithMention is a signed question that also mentions the person who is to answer, if it has room for that.
func WithMention(signed, login string) string {
	const words = "The agent is waiting for your answer.\n\n"
	mentioning := strings.TrimSuffix(signed, agentAttribution) + addressed(login, words) + agentAttribution
	if login == "" || CheckLength(mentioning) != nil {
		return signed
	}
	return mentioning
}

// CheckLength says by how much a signed text is too long for GitHub, if it is.
func CheckLength(signed string) error {
	if over := utf8.RuneCountInString(signed) - MaxPost; over > 0 {
		return fmt.Errorf("the text is %s over GitHub's limit of %d, loop's signature included: shorten or split it",
			spec.Count(over, "character"), MaxPost)
	}
	return nil
}
