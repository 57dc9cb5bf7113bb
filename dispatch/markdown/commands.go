package markdown

import (
	"slices"
	"strings"

	"loop/spec"
)

// A Call is a command as a comment gives it.
type Call struct {
	Command spec.Command
	Args    string      // the rest of its line, trimmed; "" if that has no word in it
	Target  spec.Target // of a verdict; Args is what follows that

	// Word is the one of Args, in lower case, that could be a name. WordIsAll says that Args say nothing else.
	Word      string
	WordIsAll bool
}

// A Reading is what a comment asks of loop.
type Reading struct {
	Calls    []Call       // the different commands, in order
	Mistyped bool         // a line is plainly meant as a command, but is not run
	Guess    spec.Command // with Mistyped: the command probably meant, or ""
	HasText  bool         // it says something besides its commands and mistyped lines; their arguments count

	HasOtherLines bool // it says something on a line with no command

	Addressee string // the login, in lower case, that it begins by mentioning
	Assent    bool   // it says little more than yes
}

var commands = []spec.Command{
	spec.CommandStart, spec.CommandStop, spec.CommandPause, spec.CommandResume, spec.CommandRetry, spec.CommandCleanup,
	spec.CommandHelp, spec.CommandStatus, spec.CommandRestart, spec.CommandInterrupt, spec.CommandApprove, allow, spec.CommandDeny,
}

// maxSignature is how many lines under a mail's "-- " are taken for its signature.
const maxSignature = 4

// Read finds the commands in a comment, and the lines that were meant as commands.
func Read(body string) Reading {
	var (
		reading   Reading
		d         = parseReply(body)
		said, own []line // the first two lines that say something, and the first two of those that are no quote
		signature int    // lines of it that may still come
	)
	for l, ok := d.lineFrom(0); ok; l, ok = d.lineFrom(l.end) {
		if l.role == original || reading.HasText && len(own) == 2 && len(l.text) < len("/loop") {
			continue
		}
		switch folded := fold(l.text); {
		case d.text[l.start:l.end] == "-- \n":
			signature = maxSignature
			continue
		case reading.readLine(l, folded, len(said) == 0):
		case l.role != mark && (folded == "" || l.role == prose && isSignature(folded)):
			continue
		case signature > 0:
			signature--
			continue
		default:
			reading.HasText, reading.HasOtherLines = true, true
		}
		if l.role == mark || l.text == "<pre>" || l.text == "</pre>" {
			continue
		}
		if len(said) < 2 {
			said = append(said, l)
		}
		if len(own) < 2 && l.role != quote {
			own = append(own, l)
		}
	}
	if len(reading.Calls) > 0 || reading.Mistyped {
		return reading
	}
	// Code or a list is an example in a longer comment. Alone, it is a command that was copied with its formatting.
	if len(said) == 1 && (said[0].role == prose || said[0].role == code) {
		if try, ok := attemptIn(fold(said[0].text)); ok && !try.bare {
			return Reading{Mistyped: true, Guess: try.guess(), HasText: try.hasText}
		}
	}
	return readProse(body, own)
}

// readLine adds a line to the reading if it is a command or is meant as one, and reports whether it did.
func (r *Reading) readLine(l line, folded string, isFirst bool) bool {
	isHeading := l.marks != ""
	if l.role != prose && l.role != underQuote && l.role != doubtful || strings.Trim(l.marks, "# \t") != "" {
		return false
	}
	if command, args, ok := callIn(folded, isHeading); ok && l.role == prose {
		if isVerdict(command) {
			r.readVerdict(l, folded, command, args, isFirst)
			return true
		}
		hasArgs := hasWord(args)
		onlyAsks := command == spec.CommandHelp || command == spec.CommandStatus
		namesTopic := onlyAsks && (onlyCourtesy(args) || !strings.Contains(args, " "))
		r.HasText = r.HasText || hasArgs && !namesTopic
		if mayBeSentence(folded, command, args) {
			r.Mistyped, r.Guess = true, command
			return true
		}
		if !slices.ContainsFunc(r.Calls, func(call Call) bool { return call.Command == command }) {
			call := Call{Command: command}
			if hasArgs {
				call.Args = unfoldEnd(l.text, args)
			}
			if command == spec.CommandStart && !onlyCourtesy(args) {
				call.Word, call.WordIsAll = nameIn(args)
			}
			r.Calls = append(r.Calls, call)
		}
		return true
	}
	try, ok := attemptIn(folded)
	if !ok || try.inCode || try.bare && (isHeading || l.role != prose) {
		return false
	}
	if !r.Mistyped {
		r.Mistyped, r.Guess = true, try.guess()
	}
	r.HasText = r.HasText || try.hasText
	return true
}

// maxName is above the length of any workflow's name.
const maxName = 100

var aroundName = setOf("with, using, use, in, the, a, workflow, mode, first")

// nameIn returns the word of folded arguments that could name a workflow, without the quotes or the
// punctuation around it. That is the first, or the only one in such as "with the plan workflow".
func nameIn(args string) (name string, isAll bool) {
	var names []string
	saysWorkflow := false
	for word := range strings.FieldsSeq(args[:min(len(args), 2*maxName)]) {
		if word = strings.TrimFunc(word, func(c rune) bool { return !inWord(c) }); !aroundName[word] && !onlyCourtesy(word) {
			names = append(names, word)
		}
		saysWorkflow = saysWorkflow || word == "workflow"
	}
	name, rest, _ := strings.Cut(strings.TrimLeft(args, "- "), " ")
	name, isAll = strings.TrimFunc(name, func(c rune) bool { return !inWord(c) }), onlyCourtesy(rest)
	if len(names) == 1 && len(args) <= 2*maxName {
		name, isAll = names[0], isAll || saysWorkflow
	}
	if len(name) > maxName {
		return "", false
	}
	return name, isAll
}

// callIn reads a folded line that leaves no doubt about its command.
func callIn(line string, isHeading bool) (command spec.Command, args string, ok bool) {
	name := strings.TrimLeft(line, "*_")
	afterName, slashed := strings.CutPrefix(name, "/")
	if slashed {
		afterName, ok = strings.CutPrefix(strings.TrimLeft(afterName, " "), "loop")
	} else {
		afterName, ok = strings.CutPrefix(name, "the-loop")
	}
	if !ok {
		return "", "", false
	}
	gap, word, rest := cutWord(afterName)
	command = spec.Command(word)
	if !isCommand(word) || strings.Trim(gap, " :*_") != "" || !strings.ContainsAny(gap, " :") {
		return "", "", false
	}
	ending, args, _ := strings.Cut(rest, " ")
	if strings.ContainsFunc(ending, func(c rune) bool { return !endsCommand(c, command) }) {
		return "", "", false
	}
	// In bold or as a heading, a command with words after it may be a title, or an entry in a list of commands.
	decorated := isHeading || name != line || strings.HasPrefix(name, "/ ") || !isBlank(gap) || strings.ContainsAny(ending, "*_")
	switch {
	case onlyCourtesy(args):
		if name != line {
			args = strings.TrimRight(args, "*_")
		}
	case decorated:
		return "", "", false
	case !slashed:
		// "the-loop stop button is broken" is a sentence, and so is "the-loop stop, pause and resume are slow".
		_, next, _ := cutWord(args)
		if ending == "" && !strings.HasPrefix(args, "- ") || ending == "," && isCommand(next) {
			return "", "", false
		}
	}
	return command, args, true
}

// mayBeSentence reports a line that may only speak of its command, as "/loop stop does nothing" does.
// It is delivered and answered, since running it could end an agent or remove a checkout.
func mayBeSentence(line string, command spec.Command, args string) bool {
	_, next, rest := cutWord(args)
	_, third, _ := cutWord(rest)
	switch {
	case onlyCourtesy(args):
		return false
	case command == spec.CommandCleanup:
		return true
	case !strings.HasPrefix(line, "/"):
		return command != spec.CommandStart // which loses no text
	}
	asks := third == "you" || third == "we" || command == spec.CommandInterrupt // a brake must work, whatever is shouted after it
	return strings.HasSuffix(line, string(command)+" "+args) && (linkingWords[next] && !asks || next == "button" || next == "command")
}

// endsCommand reports whether a character may follow a command with no space between.
func endsCommand(c rune, command spec.Command) bool {
	if c == '?' { // "/loop stop?" asks whether to
		return command == spec.CommandHelp || command == spec.CommandStatus
	}
	return strings.ContainsRune(".!,:;*_", c) || isEmoji(c)
}
