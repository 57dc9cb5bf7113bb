package markdown

import (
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
	isSentence := mayBeSentence(folded, command, args) && command != spec.CommandDeny // a reason can begin with any word
	call.Target, args = targetIn(args, call.Command)
	if !onlyCourtesy(args) {
		call.Args, r.HasText = unfoldEnd(l.text, args), true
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

// targetIn reads "R2" and "always", in either order, from the start of a verdict's folded arguments.
// "always" counts only if nothing but those follows, since it can also begin a note.
func targetIn(args string, command spec.Command) (target spec.Target, rest string) {
	rest = args
	for range 2 {
		_, word, after := cutWord(rest)
		digits, named := strings.CutPrefix(word, "r")
		number, err := strconv.Atoi(digits)
		_, next, _ := cutWord(after)
		switch {
		case err == nil && number > 0 && target.Request == 0 && (named || onlyCourtesy(after) || next == "always"):
			target.Request = number
		case versionIn(word, after) > 0:
			target.Version = versionIn(word, after)
			if word == "version" {
				_, _, after = cutWord(after)
			}
		case word == "always" && command == spec.CommandApprove:
			target.Always = true
		default:
			after = rest
		}
		rest = after
	}
	if target.Always && !onlyCourtesy(rest) {
		return spec.Target{Request: target.Request, Version: target.Version}, args
	}
	return target, rest
}

// versionIn reads "v2" or "version 2", unless that begins a sentence. after is what follows word.
func versionIn(word, after string) int {
	digits, named := strings.CutPrefix(word, "v")
	if word == "version" {
		_, digits, after = cutWord(after)
	}
	if gap, _, _ := cutWord(after); !named || !onlyCourtesy(after) && strings.Trim(gap, " ") == "" {
		return 0
	}
	number, _ := strconv.Atoi(digits) // 0 if it is none
	return number
}

var assents = setOf("yes, y, yep, yeah, yup, sure, ok, okay, lgtm, sgtm, approve, approved, allow, allowed, accepted, agreed, proceed, go, ship, fine, good, great, perfect, looks, sounds, do, 1")

// readProse is the reading of a comment with no command. said is its first lines.
func readProse(body string, said []line) Reading {
	reading := Reading{HasText: strings.TrimSpace(body) != ""}
	if len(said) == 0 || said[0].role != prose {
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
