package markdown

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"loop/spec"
)

// This file reads the comments that answer a request.

// allow is another word for spec.CommandApprove.
const allow spec.Command = "allow"

func isVerdict(command spec.Command) bool {
	return command == spec.CommandApprove || command == allow || command == spec.CommandDeny
}

// readVerdict adds a line that gives a verdict. One that does not open its comment
// may be an example, or part of a question about it, so it is answered and not run.
func (r *Reading) readVerdict(l line, folded string, command spec.Command, args string, isFirst bool) {
	call := Call{Command: command}
	if command == allow {
		call.Command = spec.CommandApprove
	}
	var note string
	call.Target, note = targetIn(args, call.Command)
	approves := call.Command == spec.CommandApprove // a denial's reason can say anything
	isSentence := approves && (mayBeSentence(folded, command, args) || hesitates(command, note) || !targetInNote(&call.Target, note))
	if !onlyCourtesy(note) {
		call.Args, r.HasText = unfoldEnd(l.text, note), true
	}
	isKnown := slices.ContainsFunc(r.Calls, func(other Call) bool { return other.Command == call.Command && other.Target == call.Target })
	switch {
	case isKnown:
	case len(r.Calls) > 0, isFirst && !isSentence:
		r.Calls = append(r.Calls[:min(len(r.Calls), len(commands))], call)
	default:
		r.Mistyped, r.Guess = true, command
	}
}

var (
	doubts       = setOf("or, not, never, would, wouldn, could, might, means, what, why, which, how")
	conditions   = setOf("no, if, only, unless, when, after, once")
	restrictions = setOf("but, not, just, except, until")
)

// hesitates reports a note that asks about its approval, or takes it back. A permission
// is used at once, before the agent reads any note, so `allow` also takes no condition.
func hesitates(command spec.Command, note string) bool {
	_, first, rest := cutWord(note)
	_, second, _ := cutWord(rest)
	sentence, _, _ := strings.Cut(strings.ReplaceAll(note, "! ", ". "), ". ")
	asksAgent := slices.ContainsFunc([]string{"can you", "could you", "would you", "will you", "can we", "could we"}, func(words string) bool {
		return strings.Contains(sentence, words+" ")
	})
	switch {
	case strings.Contains(note, "/loop"), doubts[first] && second != "you" && second != "we":
		return true
	case command == allow:
		return conditions[first] || strings.Contains(note, "?")
	}
	return first == "no" && second == "" || strings.Contains(sentence, "?") && !asksAgent
}

// targetInNote notes the request that an approval's note speaks of, and the version that it begins with, so that it
// opens no other. It reports false if the line names two requests, or restricts its "always".
func targetInNote(target *spec.Target, note string) bool {
	_, word, after := cutWord(note)
	if number, rest := versionIn(word, after); number > 0 && !strings.HasPrefix(rest, " of ") {
		target.Version = number
	}
	for ; word != ""; _, word, after = cutWord(after) {
		number, named := numberAfter("r", word), cmp.Or(target.Request, target.Mentioned)
		if number > 0 && named != 0 && named != number || target.Always && (conditions[word] || restrictions[word]) {
			return false
		}
		target.Mentioned = cmp.Or(number, target.Mentioned)
	}
	return true
}

// targetIn reads "R2" or "v2", and "always", in either order, from the start of a verdict's folded arguments.
// All but "R2" can also begin a note, so they count only at the end of a clause.
func targetIn(args string, command spec.Command) (target spec.Target, rest string) {
	rest = args
	for range 2 {
		_, word, after := cutWord(rest)
		_, next, afterNext := cutWord(after)
		isNumbered := numberAfter("r", next) > 0 || numberAfter("", next) > 0 && onlyCourtesy(afterNext)
		version, afterVersion := versionIn(word, after)
		switch {
		case numberAfter("r", word) > 0 && target.Request == 0:
			target.Request = numberAfter("r", word)
		case numberAfter("", word) > 0 && target.Request == 0 && (onlyCourtesy(after) || next == "always"):
			target.Request, target.Unprefixed = numberAfter("", word), true
		case version > 0 && endsClause(afterVersion):
			target.Version, after = version, afterVersion
		case word == "always" && command == spec.CommandApprove && (endsClause(after) || isNumbered):
			target.Always = true
		default:
			after = rest
		}
		rest = after
	}
	return target, rest
}

// endsClause reports whether punctuation or a courtesy is all that comes before the next words.
func endsClause(after string) bool {
	gap, _, _ := cutWord(after)
	return onlyCourtesy(after) || strings.HasSuffix(gap, " ") && strings.ContainsAny(gap, ",.;:!(-")
}

// numberAfter reads a word such as "r2". It is 0 for any other.
func numberAfter(prefix, word string) int {
	digits, ok := strings.CutPrefix(word, prefix)
	if !ok || digits == "" || !isDigit(digits[0]) {
		return 0
	}
	number, _ := strconv.Atoi(digits) // 0 if it is none
	return number
}

// versionIn reads "v2" or "version 2". after is what follows word, and rest what follows the number.
func versionIn(word, after string) (number int, rest string) {
	if word != "version" {
		return numberAfter("v", word), after
	}
	_, word, rest = cutWord(after)
	return numberAfter("", word), rest
}

var assents = setOf("yes, y, yep, yeah, yup, sure, ok, okay, lgtm, sgtm, approve, approved, allow, allowed, accepted, agreed, proceed, go, ship, fine, good, great, perfect, looks, sounds, do, 1")

// readProse is the reading of a comment with no command. said is its first lines that are no quote.
func readProse(body string, said []line) Reading {
	reading := Reading{HasText: strings.TrimSpace(body) != ""}
	if len(said) == 0 || said[0].role != prose && said[0].role != underQuote {
		return reading
	}
	first := fold(said[0].text[:min(len(said[0].text), maxAttempt)])
	if name, ok := strings.CutPrefix(strings.TrimLeft(first, "*_"), "@"); ok {
		reading.Addressee = name[:len(name)-len(strings.TrimLeft(name, "abcdefghijklmnopqrstuvwxyz0123456789-_"))]
	}
	_, word, _ := cutWord(first)
	isShort := len(said) == 1 && strings.Count(first, " ") < 8 && !strings.Contains(first, "?")
	reading.Assent = isShort && (assents[word] || word == "" && strings.ContainsAny(first, "👍✅🚀👌"))
	return reading
}

// OwnLines returns the lines of a reply that are its author's own words, without what it quotes and a mail's signature.
func OwnLines(body string) (lines []string) {
	d := parseReply(body)
	for l, ok := d.lineFrom(0); ok && d.text[l.start:l.end] != "-- \n"; l, ok = d.lineFrom(l.end) {
		if l.role != quote && l.role != original && l.role != hidden && !isSignature(fold(l.text)) {
			lines = append(lines, strings.TrimSpace(d.text[l.start:l.end]))
		}
	}
	return lines
}
