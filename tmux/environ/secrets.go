package environ

import (
	"slices"
	"strings"
	"sync"
)

// minSecret is the shortest value that is treated as a secret wherever it
// appears. Shorter ones, such as "1" or "true", are everywhere.
const minSecret = 8

// Secrets is every secret that the process has seen. It is safe for concurrent use.
type Secrets struct {
	mu     sync.Mutex
	values []string // it only grows
}

// AddSecrets has Redact mask the values from now on.
func (s *Secrets) AddSecrets(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		for line := range strings.Lines(value) { // an error may quote one line of a key
			line = strings.TrimSpace(line)
			if len(line) >= minSecret && !isArmour(line) && !slices.Contains(s.values, line) {
				s.values = append(s.values, line)
			}
		}
	}
}

// isArmour reports the first or last line of a key or a certificate, which is the same in all of them.
func isArmour(line string) bool {
	return strings.HasPrefix(line, "-----") && strings.HasSuffix(line, "-----") && strings.Count(line, "-") == 10
}

// span is a part of a text, by its offsets.
type span struct{ start, end int }

// Redact masks every secret in text, and anything shaped like a common token.
// It finds them all before it masks any, so that none can cut another in two.
func (s *Secrets) Redact(text string) string {
	s.mu.Lock()
	values := s.values
	s.mu.Unlock()
	found := findTokens(text)
	for _, secret := range values {
		for from := 0; ; {
			i := strings.Index(text[from:], secret)
			if i < 0 {
				break
			}
			found = append(found, span{from + i, from + i + len(secret)})
			from += i + len(secret)
		}
	}
	if len(found) == 0 {
		return text
	}
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	var masked strings.Builder
	done := 0
	for _, secret := range found {
		if secret.start >= done {
			masked.WriteString(text[done:secret.start] + "[redacted]")
		}
		done = max(done, secret.end)
	}
	return masked.String() + text[done:]
}
