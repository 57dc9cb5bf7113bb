package github

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"
)

var errNoReactions = errors.New("GitHub takes no reaction on a review")

// LimitError is a call that a rate limit kept from taking effect.
type LimitError struct {
	Limit string    // which one, in words
	Until time.Time // by this machine's clock
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("%s holds until %s: try again then", e.Limit, e.Until.UTC().Format(time.RFC3339))
}

// unreachable is the error of a request that got no whole answer.
func unreachable(host string, cause error) error {
	return fmt.Errorf("no answer from %s: %w", host, cause)
}

// explained is an error under a plainer message.
type explained struct {
	cause   error
	message string
}

func (e *explained) Error() string { return e.message }
func (e *explained) Unwrap() error { return e.cause }

// explain rewords an error from go-github as one line with the fix. It keeps nil and the cause.
func explain(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err // the URL may be a signed download link
	}
	if errors.As(err, new(*json.SyntaxError)) {
		return &explained{err, "the answer is not JSON: check github.baseURL and any proxy"}
	}
	refusal := refusalIn(err)
	if refusal == nil || errors.As(err, new(*explained)) {
		return err
	}
	status, header := refusal.Response.StatusCode, refusal.Response.Header
	message := fmt.Sprintf("GitHub answered %d: %s", status, reasons(refusal))
	switch needs := header.Get("X-Accepted-GitHub-Permissions"); {
	case status == http.StatusUnauthorized:
		message = "GitHub refused the token (401): it is wrong, expired or revoked; set a new one or run `gh auth login`"
	case status == http.StatusForbidden && header.Get("X-GitHub-SSO") != "":
		message += "; authorize the token for the organization's single sign-on"
	case lacksPermission(err) && needs != "":
		message += "; give the token the permission " + needs
	case lacksPermission(err):
		message += "; give the token access to this repository's issues and pull requests"
	}
	return &explained{err, message}
}

func refusalIn(err error) *gh.ErrorResponse {
	if refusal, ok := errors.AsType[*gh.ErrorResponse](err); ok && refusal.Response != nil {
		return refusal
	}
	return nil
}

func reasons(refusal *gh.ErrorResponse) string {
	text := refusal.Message
	if text == "" {
		text = http.StatusText(refusal.Response.StatusCode)
	}
	for _, detail := range refusal.Errors {
		if detail.Message != "" {
			text += ": " + detail.Message
		} else {
			text += ": " + detail.Field + " is " + detail.Code
		}
	}
	return strings.Join(strings.Fields(text), " ")
}

func lacksPermission(err error) bool {
	return Status(err) == http.StatusForbidden && strings.Contains(refusalIn(err).Message, "not accessible by")
}

// Status is the HTTP status with which GitHub refused, or 0. A rate limit is no refusal.
func Status(err error) int {
	if refusal := refusalIn(err); refusal != nil {
		return refusal.Response.StatusCode
	}
	return 0
}

// Gone reports that GitHub has no such thing, or has it no longer.
func Gone(err error) bool {
	return Status(err) == http.StatusNotFound || Status(err) == http.StatusGone
}

// Limited reports that a rate limit kept a request from having any effect.
func Limited(err error) bool { return errors.As(err, new(*LimitError)) }

// Refused reports that a request certainly had no effect.
func (*Client) Refused(err error) bool { return Status(err)/100 == 4 || Limited(err) }

// NotFound reports that what a request names is not on GitHub.
func (*Client) NotFound(err error) bool { return Status(err) == http.StatusNotFound }

// Limited is the function of that name, for the outbox's interface.
func (*Client) Limited(err error) bool { return Limited(err) }

// Permanent is the function of that name, for the outbox's interface.
func (*Client) Permanent(err error) bool { return Permanent(err) }

// Permanent reports that GitHub will never take the request. A bad token is
// not permanent, since it can be replaced.
func Permanent(err error) bool {
	switch status := Status(err); status {
	case http.StatusUnauthorized, http.StatusRequestTimeout:
		return false
	case http.StatusUnprocessableEntity: // also how spam throttling answers
		return !strings.Contains(reasons(refusalIn(err)), "too quickly")
	default:
		return status >= 400 && status < 500 || errors.Is(err, errNoReactions)
	}
}
