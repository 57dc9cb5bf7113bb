package sim

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"loop/tmux"
)

var unescaper = strings.NewReplacer("##", "#", "#,", ",", "#}", "}")

func truth(value string) bool { return value != "" && value != "0" }

// expand evaluates the part of tmux's format language that guards use, against
// the pane as it is when the call arrives.
func expand(format string, view tmux.View, cursorShows bool) string {
	inner, ok := strings.CutPrefix(format, "#{")
	if !ok {
		return unescaper.Replace(format)
	}
	name, rest, _ := strings.Cut(strings.TrimSuffix(inner, "}"), ":")
	var args []string
	for _, arg := range arguments(rest) {
		args = append(args, expand(arg, view, cursorShows))
	}
	var holds bool
	switch name {
	case "pane_title":
		return view.Title
	case "cursor_x":
		return strconv.Itoa(view.CursorX)
	case "cursor_y":
		return strconv.Itoa(view.CursorY)
	case "C/r":
		return strconv.Itoa(slices.IndexFunc(strings.Split(view.Text, "\n"), regexp.MustCompile(args[0]).MatchString) + 1)
	case "cursor_flag":
		holds = cursorShows
	case "m/r":
		holds = regexp.MustCompile(args[0]).MatchString(args[1])
	case "==":
		holds = args[0] == args[1]
	case "&&":
		holds = truth(args[0]) && truth(args[1])
	default:
		panic("the simulated tmux does not know the format " + format)
	}
	if holds {
		return "1"
	}
	return "0"
}

// arguments splits at the commas that are neither escaped nor in a nested format.
func arguments(text string) []string {
	var args []string
	start, depth := 0, 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '#':
			if i++; i < len(text) && text[i] == '{' {
				depth++
			}
		case '}':
			depth--
		case ',':
			if depth == 0 {
				args, start = append(args, text[start:i]), i+1
			}
		}
	}
	return append(args, text[start:])
}
