package control

import (
	"context"

	"loop/spec"
	"loop/spec/api"
)

// sessionLog is only for the operator, because an agent may not read what another has done.
func (s *Server) sessionLog(ctx context.Context, req api.SessionLogRequest) (spec.Log, error) {
	c, err := s.begin(ctx, api.Target{Item: req.Item}, true)
	if err != nil {
		return spec.Log{}, err
	}
	it, err := c.opts.Ledger.Item(ctx, c.item)
	if err != nil {
		return spec.Log{}, err
	}
	log, err := c.opts.ReadLog(ctx, it, req.After, req.Screen)
	if err != nil {
		return spec.Log{}, fail(api.Unchecked, "check its host with `loop doctor`", "the log of %s cannot be read (%s)", c.item, c.opts.Redact(err.Error()))
	}
	return log, nil
}
