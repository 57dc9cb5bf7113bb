package config

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// plainWord matches a word that means the same to a shell and to every agent's permission rules.
var plainWord = regexp.MustCompile(`^[\pL\pN_./:@%+=-]+$`)

// commandPrefix is the rule for an entry of agent.allow.
func commandPrefix(text string) (string, error) {
	words := strings.Fields(text)
	if len(words) > 1 && words[len(words)-1] == "*" { // agents' own rules end that way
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

var assignment = regexp.MustCompile(`^\w+=`)

// defaultCommand is nil for the generic profile, which has none.
func defaultCommand(profile string) []string {
	if profile == "generic" {
		return nil
	}
	return []string{profile}
}

func (c *Config) applyToCommand(p *problems, key string, argv *[]string) {
	if len(*argv) == 0 {
		return
	}
	resolved, err := c.resolveCommand(slices.Clone(*argv))
	if err != nil {
		p.add(key, err.Error())
		return
	}
	*argv = resolved
}

// resolveCommand makes a command an argument list, with its program's path and each ~/ spelled out.
func (c *Config) resolveCommand(argv []string) (_ []string, err error) {
	program, _ := c.program(argv[0]) // its error is returned below
	if !filepath.IsAbs(program) || !exists(program) {
		// The first entry does not name a file, so its spaces separate arguments.
		words := strings.Fields(argv[0])
		switch {
		case len(words) == 0:
			return nil, errors.New("names no program: write it as [program, --flag, value]")
		case assignment.MatchString(words[0]):
			return nil, errors.New("runs without a shell, so it cannot set a variable: for an agent use env.file and env.sessionPassthrough, and otherwise start with env")
		case len(words) > 1 && strings.ContainsAny(argv[0], "\"'`\\$|&;<>()“”‘’"):
			return nil, errors.New("runs without a shell, so quotes, $ and operators mean nothing: write one list entry per argument, as [program, --flag, 'two words']")
		case len(argv) == 1:
			argv = words
		}
	}
	if argv[0], err = c.program(argv[0]); err != nil {
		return nil, err
	}
	for i, arg := range argv {
		if strings.HasPrefix(arg, "~/") {
			if argv[i], err = c.path(arg); err != nil {
				return nil, err
			}
		}
	}
	return argv, nil
}
