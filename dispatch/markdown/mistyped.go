package markdown

import (
	"slices"
	"strings"

	"loop/spec"
)

// An attempt is a line that is meant as a command.
type attempt struct {
	word    string // what stands in the command's place
	hasText bool   // more than a courtesy follows it
	bare    bool   // it is a mere "loop start", which could also be the program's own command line
	inCode  bool   // it is between backticks
}

// enclosers open or close a quotation, an aside or inline code.
const enclosers = "\"'`“”„‘’‚«»‹›「」()[]"

var (
	// linkingWords make a sentence of "/loop is slow" and of "**/loop stop** does nothing".
	linkingWords = setOf("is, isn, was, wasn, are, aren, has, hasn, does, doesn, did, didn, seems, should, will, won, can, cannot, fails, works")

	synonyms = map[string]spec.Command{
		"begin": spec.CommandStart, "go": spec.CommandStart, "run": spec.CommandStart,
		"abort": spec.CommandStop, "cancel": spec.CommandStop, "end": spec.CommandStop, "halt": spec.CommandStop,
		"kill": spec.CommandStop, "quit": spec.CommandStop,
		"hold": spec.CommandPause, "suspend": spec.CommandPause, "wait": spec.CommandPause,
		"continue": spec.CommandResume, "unpause": spec.CommandResume,
		"again": spec.CommandRetry, "rerun": spec.CommandRetry,
		"reboot": spec.CommandRestart, "reset": spec.CommandRestart,
		"accept": spec.CommandApprove, "grant": allow, "lgtm": spec.CommandApprove, "ok": spec.CommandApprove, "permit": allow, "yes": spec.CommandApprove,
		"decline": spec.CommandDeny, "no": spec.CommandDeny, "refuse": spec.CommandDeny, "reject": spec.CommandDeny, "denied": spec.CommandDeny,
		"info": spec.CommandStatus, "state": spec.CommandStatus,
		"commands": spec.CommandHelp, "usage": spec.CommandHelp,
	}

	markup = strings.NewReplacer("&nbsp;", " ", "&#160;", " ", "&#47;", "/", "&#x2f;", "/", "&quot;", `"`, "<br>", " ", "<br/>", " ", "<br />", " ",
		"<b>", "", "</b>", "", "<strong>", "", "</strong>", "", "<i>", "", "</i>", "", "<em>", "", "</em>", "", "<p>", "", "</p>", "",
		"<div>", "", "</div>", "", "<kbd>", "", "</kbd>", "", "<code>", "`", "</code>", "`", "<pre>", "`", "</pre>", "`")
)

// maxAttempt bounds how much of a line is looked at to tell whether it is meant as a command.
const maxAttempt = 200

// attemptIn reports whether a folded line is plainly meant as a command. The further
// its start is from "/loop", the closer the rest must be to a command.
func attemptIn(line string) (try attempt, ok bool) {
	line = line[:min(len(line), maxAttempt)]
	if len(line) < len("/loop") {
		return try, false
	}
	if strings.Contains(line, ">") || strings.Contains(line, ";") {
		line = markup.Replace(line)
	}
	lead, name, rest := cutWord(line)
	addressed := (courtesies[name] || lead == "@") && strings.HasPrefix(strings.TrimLeft(rest, ","), " /loop ")
	if addressed { // "please /loop stop"
		lead, name, rest = cutWord(rest)
	}
	hyphenated := name == "the" && strings.HasPrefix(rest, "-")
	if name == "the" && len(rest) > 1 && strings.HasPrefix(rest[1:], "loop") {
		_, name, rest = cutWord(rest)
	}
	if joined, ok := strings.CutPrefix(strings.TrimPrefix(name, "the"), "loop"); ok && (joined == "" || isCommand(joined)) {
		name, rest = "loop", joined+rest
	}
	// A table's row, a quote, struck-out text and a shell's prompt only show a command.
	if !oneSlipApart(name, "loop") || strings.ContainsAny(lead, "|>~$") || strings.HasSuffix(lead, "./") {
		return try, false
	}
	sign := strings.TrimRight(lead, " *_")
	sign = sign[max(len(sign)-1, 0):]
	signed := sign != "" && strings.Contains(`/\@!`, sign)
	enclosed := strings.ContainsAny(lead, enclosers)

	gap, word, rest := cutWord(rest)
	if word == "re" || courtesies[word] && hasWord(rest) { // "re-start", "please stop"
		var next string
		_, next, rest = cutWord(rest)
		if word != "re" {
			word = ""
		}
		word += next
	}
	if word == "clean" && len(rest) > 1 && strings.HasPrefix(rest[1:], "up") {
		word, rest = "cleanup", rest[len(" up"):]
	}
	try = attempt{word: word, hasText: !onlyCourtesy(rest), bare: !signed && !hyphenated, inCode: strings.Contains(lead, "`")}
	spaced := strings.Contains(gap, " ")
	if !spaced && (strings.ContainsAny(gap, "/.") && word != "" || try.hasText && gap != ":") { // a path
		return try, false
	}
	if try.hasText {
		_, next, after := cutWord(rest)
		if next == "up" {
			_, next, _ = cutWord(after)
		}
		closing := strings.IndexAny(rest, enclosers)
		if !signed || addressed || linkingWords[word] || linkingWords[next] || enclosed && (closing < 0 || hasWord(rest[closing:])) {
			return try, false
		}
	}
	named := enclosed && strings.ContainsAny(gap, enclosers) // as in "`/loop` rocks"
	switch {
	case name == "loop" && sign == "/" && (word == "" && !strings.Contains(gap, "/") || spaced && !named): // any word will do
		return try, true
	case isCommand(word):
		return try, signed || name == "loop"
	}
	return try, !try.bare && !try.hasText && slices.ContainsFunc(commands, func(command spec.Command) bool {
		return oneSlipApart(word, string(command)) && !strings.HasPrefix(word, string(command)) // "the-loop stops" is a sentence
	})
}

func isCommand(word string) bool { return slices.Contains(commands, spec.Command(word)) }

// guess returns the command that was probably meant, or "".
func (try attempt) guess() spec.Command {
	if command, ok := synonyms[try.word]; ok {
		return command
	}
	for _, resembles := range []func(command string) bool{
		func(command string) bool { return try.word == command },
		func(command string) bool { return oneSlipApart(try.word, command) },
		func(command string) bool { return strings.HasPrefix(try.word, strings.TrimSuffix(command, "e")) },
		func(command string) bool { return len(try.word) >= 3 && strings.HasPrefix(command, try.word) },
	} {
		for _, command := range commands {
			if resembles(string(command)) {
				return command
			}
		}
	}
	return ""
}
