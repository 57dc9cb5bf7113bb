package model

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
)

// dialect is one service's wire format.
type dialect struct {
	route       string
	shell       string // the tool that runs a command; a request without it is a side request
	said        func(request gjson.Result) []string
	answer      func(reply Reply, step int) (events []string)
	failure     map[int]string
	limitHeader map[string]string
}

var dialects = []dialect{
	{
		route: "/v1/messages", shell: "Bash",
		said: func(r gjson.Result) []string { return texts(r.Get(`messages.#(role!="assistant")#.content`)) },
		answer: func(reply Reply, step int) []string {
			block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(reply.Text)+`}`, "end_turn"
			if reply.Run != "" {
				block, stop = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":"Bash","input":{}}`, step), "tool_use"
				delta = `{"type":"input_json_delta","partial_json":` + quote(`{"command":`+quote(reply.Run)+`}`) + `}`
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
		answer: func(reply Reply, step int) []string {
			item := fmt.Sprintf(`{"type":"message","role":"assistant","id":"msg_%d","content":[{"type":"output_text","text":%s}]}`, step, quote(reply.Text))
			if reply.Run != "" {
				item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%d","name":"exec_command","arguments":%s}`, step, quote(`{"cmd":`+quote(reply.Run)+`}`))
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
		answer: func(reply Reply, _ int) []string {
			part := `{"text":` + quote(reply.Text) + `}`
			if reply.Run != "" {
				part = `{"functionCall":{"name":"run_shell_command","args":{"command":` + quote(reply.Run) + `}}}`
			}
			return []string{`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":1,"totalTokenCount":2}}`}
		},
		failure: map[int]string{
			http.StatusUnauthorized:    `{"error":{"code":401,"status":"UNAUTHENTICATED","message":"API key not valid"}}`,
			http.StatusTooManyRequests: `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"Quota exceeded","details":[{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"RequestsPerDay"}]}]}}`,
		},
	},
}

// texts returns every string in a value, in order.
func texts(value gjson.Result) []string {
	if value.Type == gjson.String {
		return []string{value.Str}
	}
	var found []string
	if value.Type == gjson.JSON {
		value.ForEach(func(_, member gjson.Result) bool {
			found = append(found, texts(member)...)
			return true
		})
	}
	return found
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}
