package agent

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
)

func readCodex(line gjson.Result) entry {
	payload := line.Get("payload")
	switch line.Get("type").Str + " " + payload.Get("type").Str {
	case "event_msg task_started":
		return entry{goesOn: true}
	case "event_msg turn_aborted":
		return entry{interrupted: true, over: true}
	case "event_msg task_complete":
		return entry{turn: payload.Get("turn_id").Str, fault: codexFault(payload.Get("error")), over: true}
	case "event_msg token_count":
		return entry{resets: new(codexResets(payload.Get("rate_limits")))}
	case "token_usage_record ":
		usage := payload.Get("usage")
		read, written := usage.Get("cached_input_tokens").Int(), usage.Get("cache_write_input_tokens").Int()
		return entry{used: usedTokens{
			message: payload.Get("response_id").Str, model: payload.Get("model").Str, owner: payload.Get("thread_id").Str,
			Tokens: spec.Tokens{Input: max(0, usage.Get("input_tokens").Int()-read-written), Output: usage.Get("output_tokens").Int(), CacheRead: read, CacheWrite: written},
		}}
	}
	if line.Get("type").Str == "response_item" && payload.Get("role").Str == "user" {
		return entry{prompts: texts(payload.Get("content"))}
	}
	return entry{}
}

// codexFaults has the classes of Codex's errors that come without a status and do not pass.
var codexFaults = map[string]spec.FaultKind{
	"usage_limit_exceeded":          spec.FaultLimit,
	"rate_limit_exceeded":           spec.FaultLimit,
	"unauthorized":                  spec.FaultSignIn,
	"bad_request":                   spec.FaultRefused,
	"invalid_prompt":                spec.FaultRefused,
	"context_window_exceeded":       spec.FaultRefused,
	"model_not_found":               spec.FaultRefused,
	"cyber_policy":                  spec.FaultRefused,
	"bio_policy":                    spec.FaultRefused,
	"misalignment_policy_violation": spec.FaultRefused,
}

func codexFault(failure gjson.Result) spec.Fault {
	if !failure.IsObject() {
		return spec.Fault{}
	}
	class := failure.Get("codex_error_info")
	if class.Str == "other" && strings.HasPrefix(failure.Get("message").Str, "{") { // of a 400 it keeps only the body
		return spec.Fault{Kind: spec.FaultRefused}
	}
	return faultOf(codexFaults[class.Str], int(class.Get("*.http_status_code").Int()))
}

// codexResets returns when the last of the windows that are spent ends.
func codexResets(limits gjson.Result) (resets time.Time) {
	for _, window := range limits.Get("[primary,secondary]").Array() {
		if ends := unixTime(window.Get("resets_at")); window.Get("used_percent").Num >= 100 && ends.After(resets) {
			resets = ends
		}
	}
	return resets
}

// codexOptions returns the arguments of the command that a request is about. Its hook
// is not told in which folder or shell that runs, or that it leaves the sandbox.
func codexOptions(input gjson.Result) map[string]gjson.Result {
	const tries, pause = 10, 50 * time.Millisecond // the transcript is written by another thread
	for range tries {
		if options := openCodexCalls(input.Get("transcript_path").Str, input.Get("tool_input.command").Str); options != nil {
			return options
		}
		time.Sleep(pause)
	}
	return map[string]gjson.Result{"sandbox_permissions": gjson.Parse(`"unknown"`), "reason": input.Get("tool_input.description")}
}

// openCodexCalls returns the arguments of the turn's unfinished calls of a command. Where two differ, it lists both.
func openCodexCalls(transcript, command string) (options map[string]gjson.Result) {
	var finished []string
	for _, line := range slices.Backward(lastLines(transcript)) {
		payload := gjson.GetBytes(line, "payload")
		id, args := payload.Get("call_id").Str, gjson.Parse(payload.Get("arguments").Str)
		switch kind := payload.Get("type").Str; {
		case kind == "task_started":
			return options
		case kind == "function_call_output":
			finished = append(finished, id)
		case kind != "function_call" || args.Get("cmd").Str != command || slices.Contains(finished, id):
		case options == nil:
			options = args.Map()
		default:
			for name, value := range args.Map() {
				if other, ok := options[name]; ok && other.Raw != value.Raw {
					value = gjson.Parse("[" + value.Raw + "," + other.Raw + "]")
				}
				options[name] = value
			}
		}
	}
	return options
}

// lastLines returns the end of a file, which is enough to hold the longest request.
func lastLines(path string) [][]byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	const size = 4 * maxText
	data, _ := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-size), size)) // a part is better than none
	return bytes.Split(data, []byte("\n"))
}
