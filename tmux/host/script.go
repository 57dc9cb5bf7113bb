package host

import (
	"context"
	"errors"

	"loop/spec/host"
)

func (h *Local) Run(context.Context, host.Script) (host.Result, error) {
	return host.Result{}, errors.ErrUnsupported
}
