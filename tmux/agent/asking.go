package agent

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loop/spec"
)

// askingOf reads the input of a dialog's hook. It returns nil if that names nothing to decide on.
func askingOf(input gjson.Result) *spec.Asking {
	a := &spec.Asking{ID: rand.Text(), Kind: spec.RequestPermission, Tool: input.Get("tool_name").Str}
	args, details := input.Get("tool_input"), input.Get("details")
	switch {
	case details.Get("type").Str == "exec": // Gemini's
		a.Tool, a.Text = geminiShell, details.Get("command").Str
	case details.IsObject():
		a.Tool, a.Text = details.Get("type").Str, indent(details)
	case a.Tool == "":
		return nil
	case a.Tool == "AskUserQuestion" && len(args.Raw) <= maxText:
		a.Kind, a.Questions = spec.RequestQuestion, questionsOf(args)
	case a.Tool == "ExitPlanMode":
		a.Kind, a.Text = spec.RequestPlan, args.Get("plan").Str
	case isShell(a.Tool) && args.Get("command").Type == gjson.String:
		a.Text = args.Get("command").Str + shellOptions(input)
	default:
		a.Text = indent(args)
	}
	if len(a.Text) > maxText {
		a.Text, a.Flaw = truncate(a.Text), spec.FlawTooLong
	}
	return a
}

func isShell(tool string) bool { return tool == "Bash" || tool == geminiShell }

func indent(value gjson.Result) string {
	var text bytes.Buffer
	_ = json.Indent(&text, []byte(value.Raw), "", "  ") // it is valid, or absent
	return text.String()
}

func questionsOf(args gjson.Result) (questions []spec.Question) {
	for _, q := range args.Get("questions").Array() {
		question := spec.Question{Text: q.Get("question").Str, Multiple: q.Get("multiSelect").Bool()}
		for _, option := range q.Get("options").Array() {
			question.Options = append(question.Options, spec.Option{Label: option.Get("label").Str, Description: option.Get("description").Str})
		}
		questions = append(questions, question)
	}
	return questions
}

// harmlessOptions are the arguments of a shell tool that allow nothing beyond its command.
var harmlessOptions = []string{"command", "cmd", "description", "justification", "prefix_rule", "timeout", "yield_time_ms", "max_output_tokens"}

// shellOptions returns, as shell comments, all else that decides what a command can do.
func shellOptions(input gjson.Result) string {
	options := input.Get("tool_input").Map()
	if input.Get("turn_id").Exists() {
		maps.Copy(options, codexOptions(input))
	}
	workspace := input.Get("cwd").Str
	if home := os.Getenv("CLAUDE_PROJECT_DIR"); home != "" {
		workspace, options["cwd"] = home, input.Get("cwd")
	}
	// A folder is named from the workspace, so that a grant holds in the repository's other checkouts.
	for _, name := range []string{"cwd", "workdir"} {
		switch within, err := filepath.Rel(workspace, options[name].Str); {
		case err != nil || workspace == "":
		case within == ".":
			delete(options, name)
		case filepath.IsLocal(within):
			options[name] = gjson.ParseBytes(gjson.AppendJSONString(nil, within))
		}
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if value := options[name]; !slices.Contains(harmlessOptions, name) && value.Type != gjson.False && value.Type != gjson.Null {
			fmt.Fprintf(&text, "\n# %s: %s", name, value.Get("@ugly").Raw)
		}
	}
	return text.String()
}

// call is the use of a tool. A request's hook is not told the call's id, so the transcript's call is known by its input.
type call struct {
	Tool   string `json:"tool"`
	Digest string `json:"digest"`
}

func callOf(tool string, input gjson.Result) call {
	if isShell(tool) {
		input = input.Get("command")
	}
	sorted, _ := json.Marshal(input.Value()) // it came from JSON
	return call{tool, fmt.Sprintf("%.8x", sha256.Sum256(sorted))}
}
