package mimic

import (
	"crypto/rand"
	"fmt"
	"net/http"

	"loop/spec/scenarios/agents/model"
)

// Model is the name under which a scripted agent reports its tokens.
const Model = "stand-in"

// format is how one agent writes its transcript and what it gives its hooks.
type format interface {
	promptLine(t *turn) fields
	replyLines(r model.Reply, call *toolCall) []fields
	settledLines(call *toolCall) []fields
	failureLines(t *turn, r model.Reply) []fields
	interruptedLine() fields

	requestInput(t *turn, call *toolCall) fields
	stopInput(t *turn, message string) fields
	failureHook(t *turn, r model.Reply) (event string, input fields)
}

func parts(text string) []fields { return []fields{{"text": text}} }

type claudeFormat struct{}

func (claudeFormat) promptLine(t *turn) fields {
	return fields{"type": "user", "promptId": t.id, "message": fields{"content": t.prompt}}
}

// replyLines has the message twice, as Claude Code does for one with two blocks.
func (claudeFormat) replyLines(r model.Reply, call *toolCall) []fields {
	used := r.Tokens
	message := fields{"id": rand.Text(), "model": Model, "usage": fields{
		"input_tokens": used.Input, "output_tokens": used.Output, "cache_read_input_tokens": used.CacheRead, "cache_creation_input_tokens": used.CacheWrite,
	}}
	if call != nil {
		message["content"] = []fields{{"type": "tool_use", "id": call.id, "name": call.tool, "input": call.input}}
	} else {
		message["content"] = []fields{{"type": "text", "text": r.Text}}
	}
	return []fields{{"type": "assistant", "message": message}, {"type": "assistant", "message": message}}
}

func (claudeFormat) settledLines(call *toolCall) []fields {
	return []fields{{"type": "call-started", "toolUseId": call.id}}
}

func claudeError(status int) string {
	switch {
	case status == http.StatusTooManyRequests:
		return "rate_limit"
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return "authentication_failed"
	case status < http.StatusInternalServerError:
		return "invalid_request"
	}
	return "server_error"
}

func (claudeFormat) failureLines(_ *turn, r model.Reply) []fields {
	return []fields{{"type": "assistant", "error": claudeError(r.Status), "apiErrorStatus": r.Status, "quotaLimits": fields{"resetsAt": r.Resets.Unix()}}}
}

func (claudeFormat) interruptedLine() fields {
	return fields{"type": "user", "message": fields{"content": parts("[Request interrupted by user]")}}
}

func (claudeFormat) requestInput(t *turn, call *toolCall) fields {
	return fields{"prompt_id": t.id, "tool_name": call.tool, "tool_input": call.input}
}

func (claudeFormat) stopInput(t *turn, message string) fields {
	return fields{"prompt_id": t.id, "last_assistant_message": message}
}

func (claudeFormat) failureHook(t *turn, r model.Reply) (string, fields) {
	return "StopFailure", fields{"prompt_id": t.id, "error": claudeError(r.Status)}
}

type codexFormat struct{}

func codexLine(kind string, payload fields) fields { return fields{"type": kind, "payload": payload} }

func (codexFormat) promptLine(t *turn) fields {
	return codexLine("response_item", fields{"role": "user", "content": parts(t.prompt)})
}

func (codexFormat) replyLines(r model.Reply, call *toolCall) []fields {
	used := r.Tokens
	lines := []fields{codexLine("token_usage_record", fields{"response_id": rand.Text(), "model": Model, "usage": fields{
		"input_tokens": used.Total() - used.Output, "cached_input_tokens": used.CacheRead, "cache_write_input_tokens": used.CacheWrite, "output_tokens": used.Output,
	}})}
	if call == nil {
		return append(lines, codexLine("response_item", fields{"role": "assistant", "content": parts(r.Text)}))
	}
	args := fields{"cmd": r.Run}
	if r.Escalate {
		args["sandbox_permissions"] = "require_escalated"
	}
	return append(lines, codexLine("response_item", fields{"type": "function_call", "call_id": call.id, "arguments": marshal(args)}))
}

func (codexFormat) settledLines(call *toolCall) []fields {
	return []fields{codexLine("response_item", fields{"type": "function_call_output", "call_id": call.id})}
}

func (codexFormat) failureLines(t *turn, r model.Reply) []fields {
	failure := fields{"codex_error_info": fields{"http_connection_failed": fields{"http_status_code": r.Status}}}
	return []fields{
		codexLine("event_msg", fields{"type": "token_count", "rate_limits": fields{"primary": fields{"used_percent": 100, "resets_at": r.Resets.Unix()}}}),
		codexLine("event_msg", fields{"type": "task_complete", "turn_id": t.id, "error": failure}),
	}
}

func (codexFormat) interruptedLine() fields {
	return codexLine("event_msg", fields{"type": "turn_aborted"})
}

func (codexFormat) requestInput(t *turn, call *toolCall) fields {
	return fields{"turn_id": t.id, "tool_name": call.tool, "tool_input": call.input}
}

func (codexFormat) stopInput(_ *turn, message string) fields {
	return fields{"last_assistant_message": message}
}

func (codexFormat) failureHook(*turn, model.Reply) (string, fields) { return "", nil }

type geminiFormat struct{}

func (geminiFormat) promptLine(t *turn) fields {
	return fields{"type": "user", "content": parts(t.prompt)}
}

// replyLines has the message twice, as Gemini does when its calls change.
func (geminiFormat) replyLines(r model.Reply, call *toolCall) []fields {
	line := fields{"type": "gemini", "id": rand.Text(), "model": Model, "content": r.Text, "tokens": fields{
		"input": r.Tokens.Total() - r.Tokens.Output, "cached": r.Tokens.CacheRead, "output": r.Tokens.Output,
	}}
	if call != nil {
		line["toolCalls"] = []fields{{"id": call.id, "name": call.tool, "args": call.input}}
	}
	return []fields{line, line}
}

func (geminiFormat) settledLines(*toolCall) []fields { return nil }

func (geminiFormat) failureLines(_ *turn, r model.Reply) []fields {
	return []fields{{"type": "error", "content": fmt.Sprintf(`[API Error: {"error":{"code":%d}}]`, r.Status)}}
}

func (geminiFormat) interruptedLine() fields {
	return fields{"type": "info", "content": "Request cancelled."}
}

func (geminiFormat) requestInput(_ *turn, call *toolCall) fields {
	return fields{"notification_type": "ToolPermission", "details": fields{"type": "exec", "command": call.input["command"]}}
}

func (geminiFormat) stopInput(_ *turn, message string) fields {
	return fields{"prompt_response": message}
}

func (geminiFormat) failureHook(*turn, model.Reply) (string, fields) {
	return "AfterAgent", fields{"prompt_response": "[no response text]"}
}
