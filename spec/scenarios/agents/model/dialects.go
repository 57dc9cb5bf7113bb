package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// dialect is one service's wire format.
type dialect struct {
	route       string
	shell       string // the tool that runs a command; a request without it is a side request
	said        func(request gjson.Result) []string
	call        func(reply Reply) call
	answer      func(text string, c call, step int) (events []string)
	failure     map[int]string
	limitHeader map[string]string
}

// call is the use of a tool, with its arguments in JSON. The zero call is none.
type call struct{ tool, args string }

var dialects = []dialect{
	{
		route: "/v1/messages", shell: "Bash",
		said: func(r gjson.Result) []string { return texts(r.Get(`messages.#(role!="assistant")#.content`)) },
		call: func(reply Reply) call { return callOf(reply, "Bash", "Write", "Read") },
		answer: func(text string, c call, step int) []string {
			block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(text)+`}`, "end_turn"
			if c.tool != "" {
				block, stop = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, step, c.tool), "tool_use"
				delta = `{"type":"input_json_delta","partial_json":` + quote(c.args) + `}`
			}
			return []string{
				fmt.Sprintf(`{"type":"message_start","message":{"id":"msg_%d","type":"message","role":"assistant","model":"stand-in","content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`, step),
				`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
				`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
				`{"type":"content_block_stop","index":0}`,
				`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":1}}`,
				`{"type":"message_stop"}`,
			}
		},
		failure: map[int]string{
			http.StatusUnauthorized:    `{"type":"error","error":{"type":"authentication_error","message":"invalid x-api-key"}}`,
			http.StatusTooManyRequests: `{"type":"error","error":{"type":"rate_limit_error","message":"usage limit reached"}}`,
		},
		limitHeader: map[string]string{"x-should-retry": "false"},
	},
	{
		route: "/v1/responses", shell: "exec_command",
		said: func(r gjson.Result) []string {
			return texts(r.Get(`[input.#(role=="user")#.content,input.#.output]`))
		},
		call: codexCall,
		answer: func(text string, c call, step int) []string {
			item := fmt.Sprintf(`{"type":"message","role":"assistant","id":"msg_%d","content":[{"type":"output_text","text":%s}]}`, step, quote(text))
			if c.tool != "" {
				item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%d","name":%q,"arguments":%s}`, step, c.tool, quote(c.args))
			}
			return []string{
				fmt.Sprintf(`{"type":"response.created","response":{"id":"resp_%d"}}`, step),
				`{"type":"response.output_item.done","item":` + item + `}`,
				fmt.Sprintf(`{"type":"response.completed","response":{"id":"resp_%d","usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}}`, step),
			}
		},
		failure: map[int]string{
			http.StatusUnauthorized:    `{"error":{"type":"invalid_request_error","code":"invalid_api_key","message":"Incorrect API key provided"}}`,
			http.StatusTooManyRequests: `{"error":{"type":"usage_limit_reached","message":"The usage limit has been reached"}}`,
		},
	},
	{
		route: ":streamGenerateContent", shell: "run_shell_command",
		said: func(r gjson.Result) []string { return texts(r.Get(`contents.#(role=="user")#.parts`)) },
		call: func(reply Reply) call { return callOf(reply, "run_shell_command", "write_file", "read_file") },
		answer: func(text string, c call, _ int) []string {
			part := `{"text":` + quote(text) + `}`
			if c.tool != "" {
				part = `{"functionCall":{"name":` + quote(c.tool) + `,"args":` + c.args + `}}`
			}
			return []string{`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":1,"totalTokenCount":2}}`}
		},
		failure: map[int]string{
			http.StatusUnauthorized:    `{"error":{"code":401,"status":"UNAUTHENTICATED","message":"API key not valid"}}`,
			http.StatusTooManyRequests: `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"Quota exceeded","details":[{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"RequestsPerDay"}]}]}}`,
		},
	},
}

// callOf serves Claude Code and Gemini, whose tools differ only in name.
func callOf(reply Reply, shell, write, read string) call {
	switch {
	case reply.Run != "":
		return call{shell, `{"command":` + quote(reply.Run) + `}`}
	case reply.Write.Path != "":
		return call{write, `{"file_path":` + quote(reply.Write.Path) + `,"content":` + quote(reply.Write.Text) + `}`}
	case reply.View != "":
		return call{read, `{"file_path":` + quote(reply.View) + `}`}
	}
	return call{}
}

func codexCall(reply Reply) call {
	switch {
	case reply.Escalate:
		return call{"exec_command", `{"cmd":` + quote(reply.Run) + `,"sandbox_permissions":"require_escalated","justification":"It needs the network."}`}
	case reply.Run != "":
		return call{"exec_command", `{"cmd":` + quote(reply.Run) + `}`}
	case reply.Write.Path != "": // Codex takes this command for its own patch tool
		lines := "+" + strings.ReplaceAll(strings.TrimSuffix(reply.Write.Text, "\n"), "\n", "\n+")
		return codexCall(Reply{Run: "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: " + reply.Write.Path + "\n" + lines + "\n*** End Patch\nEOF"})
	case reply.View != "":
		return call{"view_image", `{"path":` + quote(reply.View) + `}`}
	}
	return call{}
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
