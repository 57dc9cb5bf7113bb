package agent

import (
	"bytes"
	"io"
	"os"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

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
