package agent

import (
	"cmp"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
)

// faultOf classes an error by what the agent calls it, or else by its HTTP status. With neither, the connection was lost.
func faultOf(named spec.FaultKind, status int) spec.Fault {
	kind := spec.FaultPassing
	switch {
	case status == http.StatusTooManyRequests:
		kind = spec.FaultLimit
	case status == http.StatusUnauthorized || status == http.StatusPaymentRequired || status == http.StatusForbidden:
		kind = spec.FaultSignIn
	case status == http.StatusRequestTimeout:
	case status >= http.StatusBadRequest && status < http.StatusInternalServerError:
		kind = spec.FaultRefused
	}
	return spec.Fault{Kind: cmp.Or(named, kind), Status: status}
}

// unixTime is zero for a field that is absent.
func unixTime(seconds gjson.Result) time.Time {
	if seconds.Int() <= 0 {
		return time.Time{}
	}
	return time.Unix(seconds.Int(), 0).UTC()
}
