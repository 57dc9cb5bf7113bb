package environ

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// minSecret is the shortest value that is treated as a secret wherever it
// appears. Shorter ones, such as "1" or "true", are everywhere.
const minSecret = 8

// githubToken finds a token that loop was never told of: an installation's in the form
// ghs_APPID_JWT, one of the older forms, or a JWT such as an App signs for each request.
var githubToken = regexp.MustCompile(`\bghs_\d+_[\w-]{8,}(\.[\w-]+){0,2}|\b(gh[pousr]|github_pat)_\w{16,}|\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+`)

// Secrets is every secret that the process has seen. It is safe for concurrent use.
type Secrets struct {
	mu     sync.Mutex
	values []string // longest first
}

// AddSecrets has Redact mask the values from now on.
func (s *Secrets) AddSecrets(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		for line := range strings.Lines(value) { // an error may quote one line of a key
			line = strings.TrimSpace(line)
			if len(line) >= minSecret && !slices.Contains(s.values, line) {
				s.values = append(s.values, line)
			}
		}
	}
	slices.SortFunc(s.values, func(x, y string) int { return len(y) - len(x) })
}

// Redact masks every secret in text, and anything shaped like a GitHub token.
func (s *Secrets) Redact(text string) string {
	const mark = "[redacted]"
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range s.values {
		text = strings.ReplaceAll(text, secret, mark)
	}
	return githubToken.ReplaceAllString(text, mark)
}
