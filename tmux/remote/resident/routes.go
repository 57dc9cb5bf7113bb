package resident

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux/remote/wire"
)

// surveyEvery is as often as the daemon looks at its own panes.
const surveyEvery = 2 * time.Second

// handle answers a call with the present Machine.
func handle[Req, Res any](s *Server, mux *http.ServeMux, call wire.Call[Req, Res], serve func(*Machine, context.Context, Req) (Res, error)) {
	call.Handle(mux, func(ctx context.Context, req Req) (res Res, _ error) {
		m := s.machine.Load()
		if m == nil {
			return res, errors.New("no daemon has configured this host yet")
		}
		return serve(m, ctx, req)
	})
}

// uncancelled lets a short call finish when its link is cut, so that a cut leaves no half of a paste.
func uncancelled[Req, Res any](serve func(*Machine, context.Context, Req) (Res, error)) func(*Machine, context.Context, Req) (Res, error) {
	return func(m *Machine, ctx context.Context, req Req) (Res, error) {
		return serve(m, context.WithoutCancel(ctx), req)
	}
}

func (s *Server) visitorRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+wire.AttachPath, s.attach)
	handle(s, mux, wire.Scrollback, (*Machine).Screen)
	handle(s, mux, wire.Log, (*Machine).Log)
	return mux
}

func (s *Server) daemonRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	wire.Configure.Handle(mux, s.configure)
	handle(s, mux, wire.Survey, s.survey)
	handle(s, mux, wire.Scrollback, (*Machine).Screen)
	handle(s, mux, wire.Log, (*Machine).Log)
	handle(s, mux, wire.Prepare, (*Machine).Prepare)
	handle(s, mux, wire.Remove, (*Machine).remove)
	handle(s, mux, wire.PutImage, (*Machine).putImage)
	handle(s, mux, wire.Find, (*Machine).Find)
	handle(s, mux, wire.Run, (*Machine).Run)
	handle(s, mux, wire.Look, uncancelled((*Machine).Look))
	handle(s, mux, wire.Deliver, uncancelled((*Machine).Deliver))
	handle(s, mux, wire.Interrupt, uncancelled((*Machine).Interrupt))
	handle(s, mux, wire.End, uncancelled((*Machine).End))
	handle(s, mux, wire.Launch, uncancelled(func(m *Machine, ctx context.Context, l wire.Launching) (*host.Started, error) {
		return m.Launch(ctx, l.ID, l.In, l.How)
	}))
	handle(s, mux, wire.Answer, uncancelled(func(m *Machine, ctx context.Context, a wire.Answering) (wire.None, error) {
		return wire.None{}, m.Answer(ctx, a.Agent, a.Answer)
	}))
	handle(s, mux, wire.Release, uncancelled(func(m *Machine, ctx context.Context, a host.Agent) (wire.None, error) {
		return wire.None{}, m.Release(ctx, a)
	}))
	handle(s, mux, wire.Save, func(m *Machine, ctx context.Context, _ wire.None) (wire.None, error) {
		return wire.None{}, m.Save(ctx, m.Item)
	})
	handle(s, mux, wire.Pushes, func(m *Machine, ctx context.Context, seen wire.LastSeen) ([]host.Push, error) {
		return m.Pushes(ctx, map[spec.Ref]string{m.Item: string(seen)})
	})
	handle(s, mux, wire.Stale, func(m *Machine, ctx context.Context, _ wire.None) ([]spec.Drift, error) {
		return m.local.Stale(ctx)
	})
	return mux
}

// survey does the looking on this side, so that a quiet agent costs the link nothing.
func (s *Server) survey(_ *Machine, ctx context.Context, waiting wire.Waiting) (wire.Listing, error) {
	for {
		if waiting {
			if err := spec.Sleep(ctx, surveyEvery-time.Duration(time.Now().Nanosecond())); err != nil {
				return wire.Listing{}, err
			}
		}
		if listing, isNew, err := s.list(ctx, bool(!waiting)); isNew || err != nil {
			return listing, err
		}
	}
}

func (s *Server) list(ctx context.Context, evenUnchanged bool) (_ wire.Listing, isNew bool, _ error) {
	s.listing.Lock()
	defer s.listing.Unlock()
	m := s.machine.Load()
	states, err := m.List(ctx)
	if err != nil || !evenUnchanged && maps.Equal(states, s.listing.States) {
		return wire.Listing{}, false, err
	}
	running, err := m.Running(ctx)
	if err != nil {
		return wire.Listing{}, false, err
	}
	s.listing.Listing = wire.Listing{Serial: s.listing.Serial + 1, States: states, Running: running}
	return s.listing.Listing, true, nil
}

func (m *Machine) remove(ctx context.Context, r wire.Removal) (wire.Removed, error) {
	if running, err := m.Running(ctx); err != nil || len(running) > 0 {
		return wire.Removed{}, errors.Join(err, fmt.Errorf("%s is kept: %w", m.Item, host.ErrOtherAgent))
	}
	err := m.Remove(ctx, m.Item, r.Force)
	return wire.Removed{HasSaved: m.workspaces != nil && m.workspaces.HasSaved(ctx, m.Item)}, err
}

func (m *Machine) putImage(_ context.Context, image wire.Image) (string, error) {
	root, err := os.OpenRoot(image.Dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	folder := filepath.Join(spec.NotesDir, "images")
	for _, dir := range []string{spec.NotesDir, folder} {
		_ = root.Mkdir(dir, 0o700) // it may be there
		// A repository can commit a link under either name, and point it into .git.
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() {
			return "", fmt.Errorf("%s is a link or a file, and has to be a folder", dir)
		}
	}
	name := filepath.Join(folder, image.Name)
	return filepath.Join(image.Dir, name), errors.Join(root.RemoveAll(name), root.WriteFile(name, image.Data, 0o600))
}
