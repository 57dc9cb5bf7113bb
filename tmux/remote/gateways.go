package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"loop/spec"
	"loop/spec/api"
	"loop/spec/host"
	"loop/tmux/remote/wire"
	"loop/tmux/workspace"
)

// firstWordWait drops a stream that says nothing.
const firstWordWait = 30 * time.Second

// serveGateways answers the streams that a host opens, until its link is lost. The link fixes their item.
func (p *place) serveGateways(ctx context.Context, l *link) {
	for slots := make(chan struct{}, wire.MaxStreams); ; {
		select {
		case slots <- struct{}{}:
		case <-l.session.CloseChan():
			return
		}
		stream, err := l.session.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { <-slots }()
			defer stream.Close()
			if err := p.serveStream(ctx, l, stream); err != nil {
				s := p.hosts.settings.Load()
				s.Log.Debug("a host's request failed", "item", p.item, "error", s.Boundary.Redact(err.Error()))
			}
		}()
	}
}

func (p *place) serveStream(ctx context.Context, l *link, stream net.Conn) error {
	_ = stream.SetReadDeadline(time.Now().Add(firstWordWait)) // a yamux stream always takes one
	start := make([]byte, len("git "))
	if _, err := io.ReadFull(stream, start); err != nil {
		return err
	}
	if string(start) == "git " {
		request, err := wire.ReadLine(stream)
		if err != nil {
			return err
		}
		_ = stream.SetReadDeadline(time.Now().Add(prepareWait))
		service, repo, _ := strings.Cut(string(request), " ")
		return p.serveGit(ctx, l, stream, service, strings.ToLower(repo))
	}
	_ = stream.SetReadDeadline(time.Time{})
	// The session's own socket serves the agent's verbs for its item, and nothing else.
	session, err := api.Dial(ctx, api.SessionSocketPath(p.hosts.settings.Load().Config.StateDir, p.item))
	if err != nil {
		return err
	}
	_, err = session.Write(start)
	wire.Splice(stream, session)
	return err
}

func (p *place) serveGit(ctx context.Context, l *link, stream net.Conn, service, repo string) error {
	s, own, pull := p.hosts.settings.Load(), p.ownBranches(), p.record.Load().Pull
	var gateway *workspace.Gateway
	err := fmt.Errorf("loop lets %s reach only its own repository, and not %s", p.item, boundLine(repo))
	if spec.ValidRepo(repo) && (repo == p.item.Repo() || repo == pull.Repo() || slices.ContainsFunc(own, func(b branch) bool { return strings.EqualFold(b.Repo, repo) })) {
		pulls := append([]spec.Ref{pull}, p.assignment.Load().Pulls...) // their heads show what was pushed to a branch that is gone
		slices.Sort(pulls)
		gateway, err = s.Workspaces.OpenGateway(ctx, p.item, repo, slices.Compact(pulls), p.dir)
		l.offline.Store(errors.Is(err, host.ErrOffline))
	}
	if err != nil {
		fmt.Fprintln(stream, spec.PrintableLine(s.Boundary.Redact(workspace.HideAddress(err).Error())))
		return err
	}
	defer gateway.Close()
	fmt.Fprintln(stream, "ok")
	if service != "git-receive-pack" {
		return gateway.Fetch(ctx, stream)
	}
	return gateway.Push(ctx, stream, func(ref string) error {
		i := slices.IndexFunc(own, func(b branch) bool { return strings.EqualFold(b.Repo, repo) && ref == "refs/heads/"+b.Name })
		switch {
		case i < 0:
			return fmt.Errorf("loop forwards only the item's own branch, %s", own[len(own)-1].Name)
		case p.hasForksCode() && (!own[i].Fork || gateway.Reaches(p.item.Repo())):
			return errors.New("loop forwards a fork's code only to that fork, and this is not it")
		case own[i].Name == gateway.DefaultBranch() && (!own[i].Authors || slices.ContainsFunc(s.Config.Repos, gateway.Reaches)):
			return errors.New("loop forwards to a default branch only in a fork of the pull request's author that is not in repos")
		}
		return nil
	})
}
