package prompt

import (
	"regexp"
	"strings"
)

const (
	reminderStart = "Note from loop: your last turn was cut short, and you may have lost what you were told before it, so here that is again. You may have done some of it already.\n"
	reminderEnd   = "Note from loop: that ends what you were told before. What follows is newer, and comes first where the two differ.\n"
	// maxReminder keeps a long run of failed turns, each with new comments, from making prompts without bound.
	maxReminder = 2 * MaxBytes
	reminderGap = "Note from loop: a part is left out here. `loop ticket show` has the comments.\n"
)

var carryOnHeading = regexp.MustCompile(`^Update from loop, delivery "\d+": timer\.due on `)

// reminder repeats an earlier prompt. It leaves out what only took a turn up again, so that retries do not make it grow.
func (r *Renderer) reminder(earlier string) string {
	if earlier == "" {
		return ""
	}
	var b strings.Builder
	carryOnLine, _, _ := strings.Cut(string(carryOn), "\n")
	for line := range strings.Lines(earlier + "\n") {
		switch line {
		case reminderStart, reminderEnd, carryOnLine + "\n", r.directive + "\n", r.closing + "\n":
		default:
			if !carryOnHeading.MatchString(line) {
				b.WriteString(line)
			}
		}
	}
	text := b.String()
	if len(text) > maxReminder { // whole updates go, so that none loses the heading that says whose it is
		head, tail := text[:maxReminder/2], text[len(text)-maxReminder/2:]
		const heading = "\nUpdate from loop, "
		text = head[:strings.LastIndex(head, heading)+1] + reminderGap
		if i := strings.Index(tail, heading); i >= 0 {
			text += tail[i+1:]
		}
	}
	return reminderStart + text + reminderEnd
}
