package workspace_test

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	"loop/tmux/workspace"
)

func TestGitAsksForItsRepositorysTokenAndSaysWhyThereIsNone(t *testing.T) {
	w := newWorld(t)
	var closed atomic.Bool
	github := w.server(func(rw http.ResponseWriter, r *http.Request) bool { return !closed.Load() || private(rw, r) })
	w.connect(github, github)
	w.with(func(o *workspace.Options) {
		o.Token = func(repo string) (string, error) { return "", errors.New("it's not installed on " + repo + " $HOME") }
	})
	_, err := w.Check(t.Context(), issue.Repo())
	w.must(err)
	closed.Store(true)
	_, err = w.Check(t.Context(), issue.Repo())
	w.fails(err, "loop has no token: it's not installed on "+issue.Repo()+" $HOME")
}
