package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// textVerbs take a text, and are allowed by every profile's rules.
var textVerbs = []string{"submit", "ask", "comment"}

// maxArgument is below the longest argument that Linux passes to a program, even once its quotes are doubled up.
const maxArgument = 100 << 10

// answerVerb lets one of loop's verbs run however its text is quoted. Each agent's rules give
// up on other forms: a long text, a line that starts with #, an apostrophe or a here-document.
func answerVerb(hook string, input gjson.Result) string {
	if !isShell(input.Get("tool_name").Str) {
		return ""
	}
	words, stdin, ok := literalVerb(input.Get("tool_input.command").Str)
	isGemini := input.Get("hook_event_name").Str == "BeforeTool"
	switch {
	case !ok:
		return ""
	case hook == HookGuard && !isGemini:
		return fmt.Sprintf(preToolUse, `"permissionDecision":"allow"`)
	case stdin != "" && !slices.Contains([]string{"", "-", "--file -", "--file=-", "-F -", "--body-file -"}, strings.Join(words[2:], " ")):
		return ""
	case stdin != "":
		words = append(words[:2], "--body", stdin)
	}
	command := "loop " + words[1]
	for _, word := range words[2:] {
		command += " '" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
	}
	switch {
	case len(command) > maxArgument:
		return ""
	case isGemini:
		return `{"hookSpecificOutput":{"tool_input":{"command":` + quote(command) + `}}}`
	}
	return fmt.Sprintf(preToolUse, `"permissionDecision":"allow","updatedInput":{"command":`+quote(command)+`}`)
}

// literalVerb reads a script that is one of textVerbs and nothing else, with nothing for the shell to expand.
func literalVerb(script string) (words []string, stdin string, ok bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || len(file.Stmts) != 1 || strings.ContainsAny(script, "\x00\r") { // the parser drops these, and a shell does not
		return nil, "", false
	}
	statement := file.Stmts[0]
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Assigns) > 0 || len(statement.Redirs) > 1 || statement.Background || statement.Negated || statement.Coprocess {
		return nil, "", false
	}
	for _, word := range call.Args {
		if !isLiteral(word) {
			return nil, "", false
		}
		fields, err := expand.Fields(nil, word)
		if err != nil || len(fields) != 1 {
			return nil, "", false
		}
		words = append(words, fields[0])
	}
	for _, redirect := range statement.Redirs {
		// Only a quoted delimiter keeps the shell from expanding the document.
		isQuoted := len(redirect.Word.Parts) == 1 && redirect.Word.Lit() == "" && isLiteral(redirect.Word)
		if redirect.Op != syntax.Hdoc || redirect.N != nil || !isQuoted || redirect.Hdoc == nil {
			return nil, "", false
		}
		stdin = redirect.Hdoc.Lit()
	}
	return words, stdin, len(words) >= 2 && words[0] == "loop" && slices.Contains(textVerbs, words[1])
}

func isLiteral(word *syntax.Word) bool {
	return !slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.Lit:
			return strings.ContainsAny(part.Value, "*?[{~(")
		case *syntax.SglQuoted:
			return part.Dollar
		case *syntax.DblQuoted:
			return part.Dollar || slices.ContainsFunc(part.Parts, func(inner syntax.WordPart) bool { _, plain := inner.(*syntax.Lit); return !plain })
		}
		return true
	})
}
