package markdown

import (
	"regexp"
	"slices"
	"strings"

	"loop/spec"
)

// A regular expression is slow, so only the words that may name a ticket are
// given to one, each once, and only so many of them.
const (
	maxReferences     = 1000
	maxReferenceBytes = 48 << 10 // of them all
	maxAddress        = 2 << 10  // of one such word, or of an image with its description
)

var (
	closingKeywords = setOf("close, closes, closed, fix, fixes, fixed, resolve, resolves, resolved")
	closedIssue     = regexp.MustCompile(`(?i)^(?:(?:[\w.-]+/[\w.-]+)?#\d+|https?://[^\s/]+/[\w.-]+/[\w.-]+/issues/\d+)\b`)
	// mention takes a whole word, so that no part of "#70", "#7a7a7a" or "other/repo#7" passes for "#7".
	mention = regexp.MustCompile(`(?i)https?://[^\s<>()\[\]"']+|[\w./&-]*#[a-z0-9]+`)
)

// Closes returns the issues that a pull request's description says it closes.
func Closes(body, repo string) []spec.Ref {
	return references(body, repo, endsInClosingKeyword, func(word string) []string { return closedIssue.FindAllString(word, 1) })
}

func endsInClosingKeyword(word string) bool {
	word = strings.TrimSuffix(word, ":")
	start := len(word)
	for start > 0 && (isLetter(word[start-1]) || isDigit(word[start-1]) || word[start-1] == '_') {
		start--
	}
	return closingKeywords[strings.ToLower(word[start:])]
}

// Mentions returns the tickets that body names in its own words: by number in
// repo, as owner/repo#7, or by a URL on host.
func Mentions(body, repo, host string) []spec.Ref {
	return references(body, repo, func(string) bool { return true }, func(word string) (names []string) {
		for _, match := range mention.FindAllString(word, -1) {
			name := strings.Trim(match, "_*~./,;:!?-")
			_, address, isURL := strings.Cut(strings.ToLower(name), "://")
			if !isURL || strings.HasPrefix(strings.TrimPrefix(address, "www."), strings.ToLower(host)+"/") {
				names = append(names, name)
			}
		}
		return names
	})
}

// references returns the different tickets that body's words name. A word counts if
// mayFollow accepts the one before it in its line.
func references(body, repo string, mayFollow func(previous string) bool, namesIn func(word string) []string) (refs []spec.Ref) {
	seen, count, size := map[string]bool{}, 0, 0
	for line := range strings.Lines(parse(body).words(prose)) {
		previous := ""
		for word := range strings.FieldsSeq(line) {
			counts := mayNameTicket(word) && mayFollow(previous) && !seen[word]
			previous = word
			if !counts {
				continue
			}
			seen[word], size = true, size+len(word)
			if size > maxReferenceBytes {
				return refs
			}
			for _, name := range namesIn(word) {
				count++
				if count > maxReferences {
					return refs
				}
				if ref, err := spec.ParseRef(name, []string{repo}); err == nil && !slices.Contains(refs, ref) {
					refs = append(refs, ref)
				}
			}
		}
	}
	return refs
}

func mayNameTicket(word string) bool {
	for at := 1; at < len(word) && len(word) <= maxAddress; at++ {
		if isDigit(word[at]) && (word[at-1] == '#' || strings.HasSuffix(word[:at], "/issues/") || strings.HasSuffix(word[:at], "/pull/")) {
			return true
		}
	}
	return false
}

// imageStart matches an image up to its address.
var imageStart = regexp.MustCompile(`(?is)^(?:!\[(?:[^\[\]]|\[[^\[\]]*\])*\]\(\s*<?|<img\s(?:[^>]*?\s)?src\s*=\s*["']?)(https?://)`)

// Images returns the addresses of the images that body shows, in order. Those
// in a quote are left out, since they are somebody else's.
func Images(body string) (addresses []string) {
	words := parse(body).words(prose)
	seen := map[string]bool{}
	// Each is read only as far as the next one's start, so that no text is read twice.
	for start, size := nextImage(words, 0), 0; start < len(words) && size < maxReferenceBytes; {
		end := nextImage(words, start+1)
		image := words[start:end]
		start = end
		head := image[:min(len(image), maxAddress)]
		if !strings.Contains(head, "://") {
			continue
		}
		match := imageStart.FindStringSubmatchIndex(head)
		if match == nil {
			size += len(head)
			continue
		}
		size += match[1]
		address, ends := image[match[2]:], " \t\n<>()"
		if image[0] == '<' {
			ends = " \t\n<>\"'"
		}
		if n := strings.IndexAny(address, ends); n >= 0 {
			address = address[:n]
		}
		if address = strings.ReplaceAll(address, "&amp;", "&"); !seen[address] && !strings.HasSuffix(address, "://") {
			seen[address], addresses = true, append(addresses, address)
		}
	}
	return addresses
}

func nextImage(words string, from int) int {
	for from < len(words) && !strings.HasPrefix(words[from:], "![") && (words[from] != '<' || !hasPrefixFold(words[from:], "<img")) {
		from++
	}
	return from
}
