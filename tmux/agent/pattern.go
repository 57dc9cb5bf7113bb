package agent

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"runtime"
	"slices"
	"strings"
	"unicode"
)

// pattern is a regular expression on one line, in the two forms that must
// agree: Go's for a captured screen, and POSIX's for a tmux guard.
type pattern struct {
	re    *regexp.Regexp
	posix string // escaped for use inside a format
}

// compile returns nil for the empty expression.
func compile(expr string) (*pattern, error) {
	if expr == "" {
		return nil, nil
	}
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return &pattern{re: re, posix: formatEscaper.Replace(posix(tree))}, nil
}

func mustCompile(expr string) *pattern {
	p, err := compile(expr)
	if err != nil {
		panic(err)
	}
	return p
}

func (p *pattern) matches(line string) bool { return p != nil && p.re.MatchString(line) }

func (p *pattern) matchesAny(lines []string) bool { return slices.ContainsFunc(lines, p.matches) }

// onScreen is a format that is the number of the first matching line, or 0.
func (p *pattern) onScreen() string { return "#{C/r:" + p.posix + "}" }

// inTitle is a format that is 1 if the pane's title matches.
func (p *pattern) inTitle() string { return "#{m/r:" + p.posix + ",#{pane_title}}" }

var formatEscaper = strings.NewReplacer("#", "##", ",", "#,", "}", "#}")

func equal(format string, n int) string { return fmt.Sprintf("#{==:%s,%d}", format, n) }

// posix writes a parsed expression as a POSIX extended one.
func posix(re *syntax.Regexp) string {
	subs := make([]string, len(re.Sub))
	for i, sub := range re.Sub {
		subs[i] = posix(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		var b strings.Builder
		for _, r := range re.Rune {
			b.WriteString(posixLiteral(r, re.Flags&syntax.FoldCase != 0))
		}
		return b.String()
	case syntax.OpCharClass:
		return posixClass(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "."
	case syntax.OpBeginLine, syntax.OpBeginText:
		return "^"
	case syntax.OpEndLine, syntax.OpEndText:
		return "$"
	case syntax.OpWordBoundary:
		if runtime.GOOS == "darwin" {
			return "([[:<:]]|[[:>:]])"
		}
		return `\b`
	case syntax.OpNoWordBoundary:
		return `\B`
	case syntax.OpCapture:
		return subs[0]
	case syntax.OpStar:
		return "(" + subs[0] + ")*"
	case syntax.OpPlus:
		return "(" + subs[0] + ")+"
	case syntax.OpQuest:
		return "(" + subs[0] + ")?"
	case syntax.OpRepeat:
		if re.Max < 0 {
			return fmt.Sprintf("(%s){%d,}", subs[0], re.Min)
		}
		return fmt.Sprintf("(%s){%d,%d}", subs[0], re.Min, re.Max)
	case syntax.OpConcat:
		return strings.Join(subs, "")
	case syntax.OpAlternate:
		return "(" + strings.Join(subs, "|") + ")"
	case syntax.OpEmptyMatch:
		return ".{0}"
	}
	return matchesNothing
}

const matchesNothing = "(.^)"

func posixLiteral(r rune, fold bool) string {
	switch {
	case unicode.IsControl(r): // a screen holds none
		return matchesNothing
	case fold && unicode.ToLower(r) != unicode.ToUpper(r):
		return "[" + string(unicode.ToLower(r)) + string(unicode.ToUpper(r)) + "]"
	case r == '#': // tmux would take "#[" for a style
		return "[#]"
	}
	return regexp.QuoteMeta(string(r))
}

// maxClass bounds the characters listed for one range, since a tmux command is
// limited to about 16 KB and POSIX ranges depend on the locale. Box drawing,
// the largest block that a screen pattern is likely to name, has 128.
const maxClass = 256

// posixClass lists a class's printable members, or those of its complement if that is the small one.
func posixClass(ranges []rune) string {
	open := "["
	if len(ranges) > 0 && ranges[len(ranges)-1] == unicode.MaxRune {
		open, ranges = "[^", slices.Concat([]rune{-1}, ranges[:len(ranges)-1])
		for i := 0; i < len(ranges); i += 2 {
			ranges[i], ranges[i+1] = ranges[i]+1, ranges[i+1]-1
		}
	}
	var first, middle, last string // some members are literal only at one end
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= min(ranges[i+1], ranges[i]+maxClass); r++ {
			switch {
			case r == ']':
				first = "]"
			case r == '-':
				last += "-"
			case r == '[' || r == '^':
				last = string(r) + last
			case !unicode.IsControl(r):
				middle += string(r)
			}
		}
	}
	// DEL is on no screen: it keeps the list from being empty or starting with ^.
	return open + first + middle + "\x7f" + last + "]"
}
