package agent

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"loop/spec"
)

const (
	geminiShell = "run_shell_command"
	// geminiSaidNothing is what its hook gives in place of an empty reply.
	geminiSaidNothing = "[no response text]"
)

func readGemini(line gjson.Result) entry {
	content := line.Get("content")
	switch line.Get("type").Str {
	case "":
		return entry{conversation: line.Get("sessionId").Str}
	case "user":
		return entry{prompts: texts(content)}
	case "info":
		return entry{interrupted: content.Str == "Request cancelled."}
	case "error":
		return entry{fault: geminiFault(content.Str)}
	case "gemini":
		tokens := line.Get("tokens")
		cached := tokens.Get("cached").Int()
		return entry{said: truncate(content.Str), used: usedTokens{message: line.Get("id").Str, model: line.Get("model").Str, Tokens: spec.Tokens{
			Input:  max(0, tokens.Get("input").Int()-cached) + tokens.Get("tool").Int(),
			Output: tokens.Get("output").Int() + tokens.Get("thoughts").Int(), CacheRead: cached,
		}}}
	}
	return entry{}
}

// Gemini's error entry is a text, in which it wraps the service's answer or puts its own words for it.
var (
	geminiStatus = regexp.MustCompile(`code\\?": *(\d{3})\b`)
	geminiSignIn = regexp.MustCompile(`UNAUTHENTICATED|PERMISSION_DENIED|API key not valid`)
	geminiLimit  = regexp.MustCompile(`RESOURCE_EXHAUSTED|exhausted your|request a quota increase`)
)

func geminiFault(text string) spec.Fault {
	if !strings.HasPrefix(text, "[API Error:") {
		return spec.Fault{}
	}
	status := 0
	if match := geminiStatus.FindStringSubmatch(text); match != nil {
		status, _ = strconv.Atoi(match[1]) // three digits
	}
	switch {
	case geminiSignIn.MatchString(text):
		return faultOf(spec.FaultSignIn, status)
	case geminiLimit.MatchString(text):
		return faultOf(spec.FaultLimit, status)
	}
	return faultOf("", status)
}
