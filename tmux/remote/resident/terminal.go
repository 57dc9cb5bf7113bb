package resident

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/creack/pty"

	"loop/tmux"
	"loop/tmux/remote/wire"
)

var errNoPane = errors.New("the agent has no terminal")

func (m *Machine) pane(ctx context.Context, nonce string) (tmux.Target, error) {
	if m == nil || m.terminal == nil {
		return tmux.Target{}, errNoPane
	}
	panes, err := m.terminal.Panes(ctx)
	if pane, found := tmux.FindPane(panes, nonce); found {
		return pane.Target, nil
	}
	return tmux.Target{}, errors.Join(errNoPane, err)
}

// attach runs tmux's client on this side. A tmux server can make its clients run commands, so none may run outside.
func (s *Server) attach(w http.ResponseWriter, r *http.Request) {
	response, input := http.NewResponseController(w), json.NewDecoder(r.Body)
	var first wire.Keys
	if err := errors.Join(response.EnableFullDuplex(), input.Decode(&first)); err != nil {
		wire.Fail(w, err)
		return
	}
	ctx, detach := context.WithCancel(r.Context())
	defer detach()
	terminal, wait, err := s.machine.Load().startClient(ctx, first)
	if err != nil {
		wire.Fail(w, err)
		return
	}
	defer wait() //nolint:errcheck // tmux has shown its own complaint
	defer terminal.Close()
	go func() {
		defer detach()
		for keys := (wire.Keys{}); input.Decode(&keys) == nil; keys = (wire.Keys{}) {
			if keys.Rows > 0 {
				_ = pty.Setsize(terminal, &pty.Winsize{Rows: keys.Rows, Cols: keys.Cols}) // if the terminal has gone, so has its output
			}
			_, _ = terminal.Write(keys.Typed)
		}
	}()
	_, _ = io.Copy(flushed{w}, terminal) // it ends with the client
}

func (m *Machine) startClient(ctx context.Context, first wire.Keys) (terminal *os.File, wait func() error, _ error) {
	target, err := m.pane(ctx, first.Nonce)
	if err != nil {
		return nil, nil, err
	}
	client, err := m.terminal.Attach(ctx, target, first.ReadOnly)
	if err != nil {
		return nil, nil, err
	}
	client.Env = append(client.Env, "TERM="+knownTerm(first.Term))
	terminal, err = pty.StartWithSize(client, &pty.Winsize{Rows: first.Rows, Cols: first.Cols})
	return terminal, client.Wait, err
}

// knownTerm falls back on a kind of terminal that every machine can describe.
func knownTerm(name string) string {
	for _, dir := range []string{"/etc/terminfo", "/lib/terminfo", "/usr/share/terminfo"} {
		if found, _ := filepath.Glob(filepath.Join(dir, "*", name)); name != "" && len(found) > 0 {
			return name
		}
	}
	return "xterm-256color"
}

type flushed struct{ http.ResponseWriter }

func (w flushed) Write(data []byte) (int, error) {
	n, err := w.ResponseWriter.Write(data)
	return n, errors.Join(err, http.NewResponseController(w.ResponseWriter).Flush())
}
