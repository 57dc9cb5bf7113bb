package host

import (
	"context"
	"errors"

	"loop/spec/host"
)

func (h *Local) Answer(context.Context, host.Agent, host.Answer) error { return errors.ErrUnsupported }

func (h *Local) Interrupt(context.Context, host.Agent) (host.Observation, error) {
	return host.Observation{}, errors.ErrUnsupported
}
