package agent

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// simpleCommand is one program with its arguments, somewhere in a script.
type simpleCommand struct {
	words  []string // without their quotes; never empty
	offset uint     // of the first word
}

// simpleCommands lists a script's commands in the order of its text. A script that
// does not parse has none: no agent's rules allow it either.
func simpleCommands(script, home string) (commands []simpleCommand) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			continue
		}
		command := simpleCommand{offset: call.Args[0].Pos().Offset()}
		for _, word := range call.Args {
			// A word that only the running shell can know stays as it is written.
			fields, err := expand.Fields(&expand.Config{Env: expand.ListEnviron("HOME=" + home), NoUnset: true}, word)
			if err != nil || len(fields) == 0 {
				fields = []string{script[word.Pos().Offset():word.End().Offset()]}
			}
			command.words = append(command.words, fields...)
		}
		commands = append(commands, command)
	}
	slices.SortFunc(commands, func(a, b simpleCommand) int { return cmp.Compare(a.offset, b.offset) })
	return commands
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
