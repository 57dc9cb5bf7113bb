package agent

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"loop/spec"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// textVerbs take a text, and are allowed by every profile's rules.
var textVerbs = []string{"submit", "ask", "comment"}

// answerVerb moves the text of one of loop's verbs into a file beside the spool, which a read-only agent could
// not write itself. Each agent's rules give up on a text that is long, has a line that starts with #, has an
// apostrophe or is a here-document. The command is written anew, so nothing else in the script can run.
func answerVerb(hook string, input gjson.Result, spool string) string {
	if !isShell(input.Get("tool_name").Str) || input.Get("tool_input.dangerouslyDisableSandbox").Bool() {
		return ""
	}
	words, text, ok := literalVerb(input.Get("tool_input.command").Str)
	if !ok {
		return ""
	}
	switch args := words[2:]; {
	case text != "" && slices.Contains([]string{"", "-", "--file -", "--file=-", "-F -", "--body-file -"}, strings.Join(args, " ")):
	case text == "" && len(args) == 1 && strings.ContainsAny(args[0], "'\n"):
		text = args[0]
	default:
		return ""
	}
	file := filepath.Join(filepath.Dir(spool), fmt.Sprintf("text-%.8x.md", sha256.Sum256([]byte(text))))
	if os.WriteFile(file, []byte(text), 0o600) != nil {
		return ""
	}
	updated := `{"command":` + quote("loop "+words[1]+" --file "+spec.ShellQuote(file)) + `}`
	switch {
	case input.Get("hook_event_name").Str == "BeforeTool":
		return `{"hookSpecificOutput":{"tool_input":` + updated + `}}`
	case hook == HookRelay: // to Codex, "allow" only accepts the new command
		return fmt.Sprintf(preToolUse, `"permissionDecision":"allow","updatedInput":`+updated)
	}
	return fmt.Sprintf(preToolUse, `"updatedInput":`+updated)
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
