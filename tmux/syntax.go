package tmux

import (
	"fmt"
	"regexp"
	"strings"
)

// command is one tmux command with its arguments, unquoted.
type command []string

// argv writes commands as a tmux client's arguments.
func argv(commands []command) []string {
	var args []string
	for i, c := range commands {
		if i > 0 {
			args = append(args, ";")
		}
		for _, arg := range c {
			if rest, ok := strings.CutSuffix(arg, ";"); ok {
				arg = rest + `\;`
			}
			args = append(args, arg)
		}
	}
	return args
}

// script writes commands as one line for tmux to parse. If one of them fails,
// tmux skips the rest of the line.
func script(commands ...command) string {
	parts := make([]string, len(commands))
	for i, c := range commands {
		words := make([]string, len(c))
		for j, word := range c {
			words[j] = quote(word)
		}
		parts[i] = strings.Join(words, " ")
	}
	return strings.Join(parts, " ; ")
}

var bareWord = regexp.MustCompile(`^([A-Za-z0-9@/_-]+|%[0-9]+)$`)

func quote(word string) string {
	if bareWord.MatchString(word) {
		return word
	}
	var b strings.Builder
	b.WriteByte('"')
	for _, c := range []byte(word) {
		switch {
		case c < ' ' || c > '~':
			fmt.Fprintf(&b, `\%03o`, c)
		case strings.IndexByte(`"\$~`, c) >= 0:
			b.WriteByte('\\')
			fallthrough
		default:
			b.WriteByte(c)
		}
	}
	b.WriteByte('"')
	return b.String()
}

var (
	// escapeFormat protects text from format expansion. tmux leaves "##[" as it is,
	// taking it for a style, so an empty format goes in between.
	escapeFormat = strings.NewReplacer("#[", "###{l:}[", "#", "##").Replace
	// escapeGlob protects a path from source-file, which would expand its wildcards.
	escapeGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace
)

// AllOf returns a format that is true if every condition is. Before tmux 3.6, && takes only two.
func AllOf(conditions ...string) string {
	if len(conditions) == 0 {
		return "1"
	}
	format := conditions[0]
	for _, condition := range conditions[1:] {
		format = "#{&&:" + format + "," + condition + "}"
	}
	return format
}

func equals(variable, value string) string { return "#{==:#{" + variable + "}," + value + "}" }

func lessThan(variable, number string) string { return "#{e|<:#{" + variable + "}," + number + "}" }
