package markdown

import (
	"regexp"
	"slices"
	"strings"

	"loop/spec"
)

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
