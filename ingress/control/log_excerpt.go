package control

import (
	"bytes"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"loop/spec"
)

const (
	// maxLine cuts minified files and dumps, which would crowd out the rest.
	maxLine = 500
	// maxRawLine is how many bytes of a line are held: room for maxLine characters, the time and some colours.
	maxRawLine = 5 * maxLine
	// maxFailedSteps is how many failed steps are shown besides the last one. The log does not
	// say which failed the job: an earlier one may have continue-on-error, and a later one `if: always()`.
	maxFailedSteps = 3
	ellipsis       = "[…]"
)

// What the runner writes in a log.
const (
	errorMark = "##[error]"
	exitMark  = errorMark + "Process completed with exit code"
	stepMark  = "##[group]Run "
)

var (
	// cleanupMark starts what follows the job's own steps.
	cleanupMark = regexp.MustCompile(`^(?:##\[group\])?(?:Post job cleanup\.|Print service container logs|Stop and remove container|Cleaning up orphan processes)`)
	lineTime    = regexp.MustCompile(`^\x{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z ?`)
	// escapes colour and link text.
	escapes = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b]*(?:\a|\x1b\\)`)
)

// errEnoughLog ends a download whose rest would not be shown.
var errEnoughLog = errors.New("the rest of the log is not needed")

type logLine struct {
	number int
	text   string
	isCut  bool
}

// leadUp is the lines up to one of interest. Lines are only ever appended, so keeping one takes no copy.
type leadUp []logLine

// logExcerpt is a writer that keeps what led up to the failures in a job's log, in bounded memory.
type logExcerpt struct {
	size int // lines to show

	partial        []byte // of the line that is being written
	isCut, afterCR bool
	count          int
	recent         leadUp
	inCleanup      bool

	firstError, lastError leadUp
	stepHasError          bool
	stepEnds              []leadUp // the last errors of the first failed steps
	beforeCleanup         leadUp   // set if the job's own steps end with no error
}

func (e *logExcerpt) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			e.extendLine(rest)
			break
		}
		e.extendLine(rest[:end])
		e.afterCR = rest[end] == '\r'
		if !e.afterCR {
			e.endLine()
		}
		rest = rest[end+1:]
	}
	if e.isComplete() {
		return len(p), errEnoughLog
	}
	return len(p), nil
}

func (e *logExcerpt) isComplete() bool { return e.inCleanup && e.firstError != nil }

func (e *logExcerpt) extendLine(text []byte) {
	if e.afterCR && len(text) > 0 { // a progress bar writes over its line
		e.partial, e.isCut, e.afterCR = e.partial[:0], false, false
	}
	room := min(len(text), maxRawLine-len(e.partial))
	e.partial, e.isCut = append(e.partial, text[:room]...), e.isCut || room < len(text)
}

func (e *logExcerpt) endLine() {
	line := logLine{e.count, string(e.partial[len(lineTime.Find(e.partial)):]), e.isCut}
	e.partial, e.isCut = e.partial[:0], false
	if e.isComplete() {
		return
	}
	if !e.inCleanup && cleanupMark.MatchString(line.text) {
		e.inCleanup = true
		if e.firstError == nil {
			e.beforeCleanup = e.recent
		}
	}
	e.count++
	e.recent = append(e.recent[max(0, len(e.recent)+1-e.size):], line)
	if strings.HasPrefix(line.text, errorMark) {
		e.lastError, e.stepHasError = e.recent, true
		if e.firstError == nil {
			e.firstError = e.recent
		}
	}
	if e.stepHasError && (strings.HasPrefix(line.text, exitMark) || strings.HasPrefix(line.text, stepMark)) {
		e.stepHasError = false
		if len(e.stepEnds) < maxFailedSteps {
			e.stepEnds = append(e.stepEnds, e.lastError)
		}
	}
}

// finish returns the excerpt as printable text. Its lines are shared among the places of interest, with a mark at each gap.
func (e *logExcerpt) finish() string {
	if len(e.partial) > 0 {
		e.endLine()
	}
	places := slices.Concat(e.stepEnds, []leadUp{e.lastError, e.firstError, e.beforeCleanup})
	if e.firstError == nil && e.beforeCleanup == nil {
		places = []leadUp{e.recent}
	}
	chosen := map[int]logLine{}
	for back := 1; back <= e.size; back++ {
		for _, lines := range places {
			if back <= len(lines) && len(chosen) < e.size {
				line := lines[len(lines)-back]
				chosen[line.number] = line
			}
		}
	}
	var shown []string
	for i, number := range slices.Sorted(maps.Keys(chosen)) {
		if _, follows := chosen[number-1]; i > 0 && !follows {
			shown = append(shown, ellipsis)
		}
		shown = append(shown, chosen[number].printable())
	}
	return strings.TrimRight(strings.Join(shown, "\n"), "\n")
}

func (l logLine) printable() string {
	text := escapes.ReplaceAllString(l.text, "")
	if short := shortLine(text, maxLine); short != text || !l.isCut {
		return spec.Printable(short)
	}
	return spec.Printable(text) + " " + ellipsis
}

// shortLine cuts a line after that many characters, and marks the cut.
func shortLine(line string, limit int) string {
	if runes := []rune(line); len(runes) > limit {
		return string(runes[:limit]) + " " + ellipsis
	}
	return line
}
