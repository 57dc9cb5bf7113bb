package control

import (
	"context"

	"loop/spec"
	"loop/spec/api"
)

// revoke withdraws a grant. No route gives one: only a comment on GitHub does.
func (s *Server) revoke(ctx context.Context, req api.RevokeRequest) (api.Empty, error) {
	e := spec.Event{Source: spec.SourceControl, Kind: spec.ControlRevoke, Actor: callerOf(ctx).user(), Data: spec.Data{Grant: req.Grant}}
	entries, err := s.opts.Load().Ledger.Submit(ctx, e)
	switch {
	case err != nil:
		return api.Empty{}, notRecorded(err)
	case entries[0].Decisions[0].Kind == spec.DecideIgnore:
		return api.Empty{}, fail(api.NotFound, "`loop grants list` shows their ids", "there is no grant %d", req.Grant)
	}
	return api.Empty{}, nil
}
