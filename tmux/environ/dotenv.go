package environ

import (
	"fmt"
	"regexp"
	"strings"

	"loop/spec/config"
)

var (
	assignment = regexp.MustCompile(`^(?:export[\t\pZ]+)?([A-Za-z_][A-Za-z0-9_.-]*)[\t\pZ]*(?:=|:[\t\pZ])`)
	bareExport = regexp.MustCompile(`^export[\t\pZ]+[A-Za-z_][A-Za-z0-9_]*\s*$`)
	quoted     = regexp.MustCompile(`(?s)^[\t\pZ]*(?:'([^']*)'|"((?:[^"\\]|\\.)*)")[\t\pZ]*;?[\t\pZ]*(?:#[^\n]*)?(?:\n|$)`)
	comment    = regexp.MustCompile(`[\t\pZ]#.*`)
	escapes    = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\"`, `"`, `\\`, `\`, `\$`, `$`)
)

// parseDotenv reads NAME=value lines. Unlike the dotenv libraries it expands no
// "$", which would corrupt a password or copy a credential into a passthrough,
// and its errors quote nothing from the file.
func parseDotenv(data []byte) (variables, error) {
	text, err := config.DecodeText(data)
	if err != nil {
		return nil, err
	}
	vars := variables{}
	for rest := text; ; {
		rest = strings.TrimLeft(rest, " \t\n\u00a0")
		if rest == "" {
			return vars, nil
		}
		number := 1 + strings.Count(text[:len(text)-len(rest)], "\n")
		line, next, _ := strings.Cut(rest, "\n")
		if line[0] == '#' || bareExport.MatchString(line) {
			rest = next
			continue
		}
		head := assignment.FindStringSubmatch(line)
		if head == nil {
			return nil, fmt.Errorf("line %d is not NAME=value: quote a value that spans lines, and start a comment with #", number)
		}
		name, value := head[1], line[len(head[0]):]
		if strings.IndexAny(strings.TrimSpace(value), "“‘") == 0 {
			return nil, fmt.Errorf("line %d has curly quotes: write straight ones", number)
		}
		isQuoted := strings.IndexAny(strings.TrimSpace(value), `"'`) == 0
		if !isQuoted {
			vars[name], rest = strings.TrimSpace(comment.ReplaceAllString(value, "")), next
			continue
		}
		rest = rest[len(head[0]):]
		match := quoted.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("line %d opens a quote that is not closed at the end of the value", number)
		}
		vars[name], rest = match[1]+escapes.Replace(match[2]), rest[len(match[0]):]
	}
}
