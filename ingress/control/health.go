package control

import (
	"context"
	"net/http"
	"os"
	"time"

	"loop/ingress/github"
	"loop/spec"
	"loop/spec/api"
)

func (s *Server) health(ctx context.Context, _ api.Empty) (api.Health, error) {
	opts := s.opts.Load()
	health := api.Health{Version: opts.Version, PID: os.Getpid(), Instance: opts.Config.Instance, Started: opts.Started}
	if opts.Page != nil {
		health.Page = opts.Page()
	}
	if opts.Health != nil {
		if err := opts.Health(ctx); err != nil {
			health.Problem = err.Error()
		}
	}
	return health, nil
}

func (s *Server) stale(ctx context.Context, _ api.Empty) (api.Stale, error) {
	sessions, err := s.opts.Load().Stale(ctx)
	if err != nil {
		return api.Stale{}, fail(api.Unchecked, "correct that and try again", "the daemon cannot check its sessions (%v)", err)
	}
	return api.Stale{Sessions: append([]spec.Drift{}, sessions...)}, nil
}

// tokenCheck keeps `loop status` quick while GitHub does not answer.
const tokenCheck = 2 * time.Second

func (s *Server) gitHub(ctx context.Context, _ api.Empty) (state api.GitHub, _ error) {
	ctx, cancel := context.WithTimeout(ctx, tokenCheck)
	defer cancel()
	if err := s.opts.Load().GitHub.CheckToken(ctx); github.Status(err) == http.StatusUnauthorized {
		state.TokenError = err.Error()
	}
	state.Limits = s.opts.Load().GitHub.Limits()
	return state, nil
}
