package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loop/spec"
)

// claudeFaults has the classes of Claude Code's errors that say more than their status.
var claudeFaults = map[string]spec.FaultKind{
	"rate_limit":            spec.FaultLimit,
	"authentication_failed": spec.FaultSignIn,
	"oauth_org_not_allowed": spec.FaultSignIn,
	"billing_error":         spec.FaultSignIn,
	"invalid_request":       spec.FaultRefused,
	"model_not_found":       spec.FaultRefused,
}

// readClaude leaves out the queue's own entries: what is only queued dies with the process.
func readClaude(line gjson.Result) entry {
	switch line.Get("type").Str {
	case "user":
		content := line.Get("message.content")
		e := entry{prompts: texts(content), turn: line.Get("promptId").Str, settled: texts(content.Get(`#.{"text":tool_use_id}`))}
		e.interrupted = content.IsArray() && slices.ContainsFunc(e.prompts, func(text string) bool { return strings.HasPrefix(text, "[Request interrupted by user") })
		e.goesOn, e.over = !e.interrupted, e.interrupted
		return e
	case "attachment":
		if line.Get("attachment.type").Str == "queued_command" { // taken in the middle of a turn
			return entry{prompts: texts(line.Get("attachment.prompt"))}
		}
	case "call-started":
		return entry{settled: []string{line.Get("toolUseId").Str}}
	case "assistant":
		return readClaudeReply(line)
	}
	return entry{}
}

func readClaudeReply(line gjson.Result) entry {
	// A try that is to be repeated is a line of another type. A reply that was cut short may be continued.
	if class := line.Get("error").Str; class != "max_output_tokens" && (class != "" || line.Get("apiErrorStatus").Exists()) {
		fault := faultOf(claudeFaults[class], int(line.Get("apiErrorStatus").Int()))
		if fault.Kind == spec.FaultLimit {
			fault.Resets = unixTime(line.Get("quotaLimits.resetsAt"))
		}
		return entry{fault: fault, over: true}
	}
	message := line.Get("message")
	usage := message.Get("usage")
	e := entry{calls: map[string]call{}, used: usedTokens{
		message: message.Get("id").Str, model: message.Get("model").Str, owner: cmp.Or(line.Get("forkedFrom.sessionId").Str, line.Get("sessionId").Str),
		Tokens: spec.Tokens{
			Input: usage.Get("input_tokens").Int(), Output: usage.Get("output_tokens").Int(),
			CacheRead: usage.Get("cache_read_input_tokens").Int(), CacheWrite: usage.Get("cache_creation_input_tokens").Int(),
		},
	}}
	for _, use := range message.Get(`content.#(type=="tool_use")#`).Array() {
		e.calls[use.Get("id").Str] = callOf(use.Get("name").Str, use.Get("input"))
	}
	e.goesOn, e.over = len(e.calls) > 0, len(e.calls) == 0
	return e
}
