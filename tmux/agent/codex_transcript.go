package agent

import (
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
