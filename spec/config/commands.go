package config

import (
	"errors"
	"regexp"
	"strings"
)

// plainWord means the same to a shell and to every agent's permission rules.
var plainWord = regexp.MustCompile(`^[\pL\pN_./:@%+=-]+$`)

// commandPrefix cleans an entry of agent.allow.
func commandPrefix(text string) (string, error) {
	words := strings.Fields(text)
	if len(words) > 1 && words[len(words)-1] == "*" { // as agents' own rules are written
		words = words[:len(words)-1]
	}
	for _, word := range words {
		if !plainWord.MatchString(word) {
			return "", errors.New("must be the first words of one command, such as npm test, with no quotes, wildcards, brackets or operators")
		}
	}
	if len(words) == 0 || assignment.MatchString(words[0]) {
		return "", errors.New("must start with a program's name, as npm test does")
	}
	return strings.Join(words, " "), nil
}
