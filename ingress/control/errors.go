package control

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"loop/ingress/github"
	"loop/spec"
	"loop/spec/api"
)

const restartAdvice = "if loop was upgraded, restart the daemon"

var statuses = map[api.Code]int{
	api.BadRequest:   http.StatusBadRequest,
	api.TooLarge:     http.StatusRequestEntityTooLarge,
	api.UnknownRoute: http.StatusNotFound,
	api.UnknownField: http.StatusBadRequest,
	api.UnknownRepo:  http.StatusForbidden,
	api.NotFound:     http.StatusNotFound,
	api.NotYours:     http.StatusForbidden,
	api.WrongStep:    http.StatusConflict,
	api.NotPushed:    http.StatusConflict,
	api.TooManyPosts: http.StatusTooManyRequests,
	api.GitHubFailed: http.StatusBadGateway,
	api.Unsure:       http.StatusGatewayTimeout,
	api.Unchecked:    http.StatusServiceUnavailable,
	api.LedgerFailed: http.StatusServiceUnavailable,
}

// fail builds an error that is safe to print, whatever GitHub or the caller put in it.
func fail(code api.Code, fix, cause string, args ...any) *api.Error {
	return &api.Error{Code: code, Cause: spec.PrintableLine(fmt.Sprintf(cause, args...)), Fix: spec.PrintableLine(fix)}
}

// splitFix makes a failure from an error of the form "cause: fix".
func splitFix(code api.Code, err error) *api.Error {
	text := err.Error()
	cut := max(0, strings.LastIndex(text, ": "))
	return fail(code, strings.TrimPrefix(text[cut:], ": "), "%s", text[:cut])
}

// notRecorded is the failure of a command that the ledger could not take.
func notRecorded(err error) error {
	return fail(api.LedgerFailed, "check the disk and try again", "nothing was done, as the ledger failed (%v)", err)
}

// failedWith reports whether err is a failure with one of the codes.
func failedWith(err error, codes ...api.Code) bool {
	failure, ok := errors.AsType[*api.Error](err)
	return ok && slices.Contains(codes, failure.Code)
}

// githubFailure explains why a step, such as "read octo/app#7", failed.
func githubFailure(step string, err error) error {
	cause := strings.TrimPrefix(err.Error(), step+": ") // the client may have named the step too
	switch status := github.Status(err); {
	case github.Gone(err):
		return fail(api.NotFound, "check the number, and that the token can see the repository", "%s: GitHub has no such thing", step)
	case status == http.StatusUnprocessableEntity:
		return fail(api.GitHubFailed, "correct that and try again", "%s (%s)", step, cause)
	case github.Permanent(err) || status == http.StatusUnauthorized || errors.As(err, new(*github.GraphQLError)):
		return fail(api.GitHubFailed, "the operator can check the token's access with `loop doctor`", "%s (%s)", step, cause)
	}
	return fail(api.GitHubFailed, "try again in a moment", "%s (%s)", step, cause)
}
