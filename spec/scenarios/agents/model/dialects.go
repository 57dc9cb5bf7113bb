package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"loop/spec"
)

// dialect is one service's wire format.
type dialect struct {
	route   string
	shell   string // the tool that runs a command; a request without it is a side request
	said    func(request gjson.Result) []string
	call    func(reply Reply) Call
	answer  func(text string, c Call, used spec.Tokens, step int) (events []string)
	failure func(reply Reply, header http.Header) (body string)
}

var dialects = []dialect{
	{
		route: "/v1/messages", shell: "Bash",
		said: func(r gjson.Result) []string { return texts(r.Get(`messages.#(role!="assistant")#.content`)) },
		call: claudeCall,
		answer: func(text string, c Call, used spec.Tokens, step int) []string {
			block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(text)+`}`, "end_turn"
			if c.Tool != "" {
				block, stop = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, step, c.Tool), "tool_use"
				delta = `{"type":"input_json_delta","partial_json":` + quote(c.Args) + `}`
			}
			return []string{
				fmt.Sprintf(`{"type":"message_start","message":{"id":"msg_%d","type":"message","role":"assistant","model":"stand-in","content":[],"usage":{"input_tokens":%d,"output_tokens":1,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d}}}`,
					step, used.Input, used.CacheRead, used.CacheWrite),
				`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
				`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
				`{"type":"content_block_stop","index":0}`,
				fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%q},"usage":{"output_tokens":%d}}`, stop, used.Output),
				`{"type":"message_stop"}`,
			}
		},
		failure: claudeFailure,
	},
	{
		route: "/v1/responses", shell: "exec_command",
		said: func(r gjson.Result) []string {
			return texts(r.Get(`[input.#(role=="user")#.content,input.#.output]`))
		},
		call: codexCall,
		answer: func(text string, c Call, used spec.Tokens, step int) []string {
			item := fmt.Sprintf(`{"type":"message","role":"assistant","id":"msg_%d","content":[{"type":"output_text","text":%s}]}`, step, quote(text))
			if c.Tool != "" {
				name := `"name":` + quote(c.Tool)
				if namespace, tool, ok := strings.Cut(c.Tool, "."); ok {
					name = `"namespace":` + quote(namespace) + `,"name":` + quote(tool)
				}
				item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%d",%s,"arguments":%s}`, step, name, quote(c.Args))
			}
			return []string{
				fmt.Sprintf(`{"type":"response.created","response":{"id":"resp_%d"}}`, step),
				`{"type":"response.output_item.done","item":` + item + `}`,
				fmt.Sprintf(`{"type":"response.completed","response":{"id":"resp_%d","usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}}}`,
					step, used.Total()-used.Output, used.CacheRead, used.CacheWrite, used.Output, used.Output/2, used.Total()),
			}
		},
		failure: codexFailure,
	},
	{
		route: ":streamGenerateContent", shell: "run_shell_command",
		said: func(r gjson.Result) []string { return texts(r.Get(`contents.#(role=="user")#.parts`)) },
		call: func(reply Reply) Call { return callOf(reply, "run_shell_command", "write_file", "read_file") },
		answer: func(text string, c Call, used spec.Tokens, _ int) []string {
			part := `{"text":` + quote(text) + `}`
			if c.Tool != "" {
				part = `{"functionCall":{"name":` + quote(c.Tool) + `,"args":` + c.Args + `}}`
			}
			usage := fmt.Sprintf(`{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,"thoughtsTokenCount":%d,"totalTokenCount":%d}`,
				used.Total()-used.Output, used.CacheRead, used.Output-used.Output/2, used.Output/2, used.Total()) // it has no count of cache writes
			return []string{`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}],"usageMetadata":` + usage + `}`}
		},
		failure: geminiFailure,
	},
}

// callOf serves Claude Code and Gemini, whose tools differ only in name.
func callOf(reply Reply, shell, write, read string) Call {
	switch {
	case reply.Run != "":
		return Call{shell, `{"command":` + quote(reply.Run) + `}`}
	case reply.Write.Path != "":
		return Call{write, `{"file_path":` + quote(reply.Write.Path) + `,"content":` + quote(reply.Write.Text) + `}`}
	case reply.View != "":
		return Call{read, `{"file_path":` + quote(reply.View) + `}`}
	}
	return Call{}
}

func claudeCall(reply Reply) Call {
	if reply.Plan != "" {
		return Call{"ExitPlanMode", `{}`}
	}
	var questions []string
	for _, q := range reply.Ask {
		var options []string
		for _, o := range q.Options {
			options = append(options, `{"label":`+quote(o.Label)+`,"description":`+quote(o.Description)+`}`)
		}
		questions = append(questions, fmt.Sprintf(`{"question":%s,"header":"Question","multiSelect":%t,"options":[%s]}`, quote(q.Text), q.Multiple, strings.Join(options, ",")))
	}
	if questions != nil {
		return Call{"AskUserQuestion", `{"questions":[` + strings.Join(questions, ",") + `]}`}
	}
	return callOf(reply, "Bash", "Write", "Read")
}

func codexCall(reply Reply) Call {
	switch {
	case reply.Escalate:
		return Call{"exec_command", `{"cmd":` + quote(reply.Run) + `,"sandbox_permissions":"require_escalated","justification":"It needs the network."}`}
	case reply.Run != "":
		return Call{"exec_command", `{"cmd":` + quote(reply.Run) + `}`}
	case reply.Write.Path != "": // Codex takes this command for its own patch tool
		lines := "+" + strings.ReplaceAll(strings.TrimSuffix(reply.Write.Text, "\n"), "\n", "\n+")
		return codexCall(Reply{Run: "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: " + reply.Write.Path + "\n" + lines + "\n*** End Patch\nEOF"})
	case reply.View != "":
		return Call{"view_image", `{"path":` + quote(reply.View) + `}`}
	}
	return Call{}
}

// texts returns every string in a value, in order.
func texts(value gjson.Result) []string {
	if value.Type == gjson.String {
		return []string{value.Str}
	}
	var found []string
	if value.Type == gjson.JSON {
		for _, member := range value.ForEach {
			found = append(found, texts(member)...)
		}
	}
	return found
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}
