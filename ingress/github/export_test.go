package github

import (
	"context"
	"crypto/tls"
	"errors"
	"strings"
)

// Offline reports that GitHub cannot be asked for now, which waiting will cure:
// no network, no answer in time, a server error or a rate limit.
func Offline(err error) bool {
	if errors.Is(err, context.Canceled) || errors.As(err, new(*tls.CertificateVerificationError)) {
		return false
	}
	return err != nil && strings.Contains(err.Error(), "no answer from") || errors.As(err, new(*LimitError)) ||
		errors.Is(err, context.DeadlineExceeded) || Status(err) >= 500
}
