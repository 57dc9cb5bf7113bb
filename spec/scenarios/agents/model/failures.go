package model

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

func claudeFailure(reply Reply, header http.Header) string {
	if !reply.Retry {
		header.Set("x-should-retry", "false")
	}
	if !reply.Resets.IsZero() {
		header.Set("anthropic-ratelimit-unified-status", "rejected")
		header.Set("anthropic-ratelimit-unified-representative-claim", "five_hour")
		header.Set("anthropic-ratelimit-unified-reset", strconv.FormatInt(reply.Resets.Unix(), 10))
	}
	kind := map[int]string{
		http.StatusBadRequest: "invalid_request_error", http.StatusUnauthorized: "authentication_error", http.StatusForbidden: "permission_error",
		http.StatusTooManyRequests: "rate_limit_error", StatusOverloaded: "overloaded_error",
	}[reply.Status]
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s}}`, cmp.Or(kind, "api_error"), failureText(reply))
}

func codexFailure(reply Reply, header http.Header) string {
	switch {
	case reply.Status == http.StatusUnauthorized:
		return `{"error":{"type":"invalid_request_error","code":"invalid_api_key","message":"Incorrect API key provided"}}`
	case reply.Status != http.StatusTooManyRequests:
		return `{"error":{"type":"server_error","message":` + failureText(reply) + `}}`
	case reply.Resets.IsZero():
		return `{"error":{"type":"usage_limit_reached","message":"The usage limit has been reached"}}`
	}
	header.Set("x-codex-primary-used-percent", "100")
	header.Set("x-codex-primary-window-minutes", "300")
	header.Set("x-codex-primary-reset-at", strconv.FormatInt(reply.Resets.Unix(), 10))
	return fmt.Sprintf(`{"error":{"type":"usage_limit_reached","message":"The usage limit has been reached","resets_at":%d}}`, reply.Resets.Unix())
}

func geminiFailure(reply Reply, _ http.Header) string {
	switch {
	case reply.Status == http.StatusUnauthorized:
		return `{"error":{"code":401,"status":"UNAUTHENTICATED","message":"API key not valid"}}`
	case reply.Status != http.StatusTooManyRequests:
		return fmt.Sprintf(`{"error":{"code":%d,"status":"UNKNOWN","message":%s}}`, reply.Status, failureText(reply))
	}
	details := `{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"RequestsPerDay"}]}`
	if !reply.Resets.IsZero() {
		details += fmt.Sprintf(`,{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"%.0fs"}`, time.Until(reply.Resets).Seconds())
	}
	return `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"Quota exceeded","details":[` + details + `]}}`
}

func failureText(reply Reply) string { return quote(cmp.Or(reply.Text, "The stand-in refuses.")) }
