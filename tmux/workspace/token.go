package workspace

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"loop/spec"
)

// withToken lets g sign in to GitHub, if the repository at url is there.
func (m *Manager) withToken(g git, url string) git {
	g.online = true
	g.flags = append(g.flags, "-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=300") // ends a transfer that has stalled
	web := m.opts.Config.WebURL()
	path, onGitHub := strings.CutPrefix(url, web+"/")
	if m.opts.Token == nil || !onGitHub {
		return g
	}
	var answer string
	switch token, err := m.opts.Token(strings.TrimSuffix(strings.TrimRight(path, "/"), ".git")); {
	case err != nil: // git may need none; if it does, its complaint gives the reason
		answer = "printf '%s\\n' " + spec.ShellQuote("loop has no token: "+spec.PrintableLine(err.Error())) + " >&2"
	case token == "":
		return g
	default:
		g.token = token
		answer = fmt.Sprintf("echo >&3; dd bs=%d count=1 <&3 2>/dev/null", len(credential(token)))
	}
	// Git asks this helper for that host only, also after a redirect. The
	// empty one drops the operator's helpers, which would store the token.
	helper := "credential." + web + ".helper="
	g.flags = append(g.flags, "-c", helper, "-c", helper+`!f() { test "$1" != get || { `+answer+`; }; }; f`)
	return g
}

// online returns git set up to talk to url. gitDir must be one whose settings no agent can have written.
func (m *Manager) online(url string, limit time.Duration, gitDir string) git {
	// Without this, git runs itself in any repository that objects/info/alternates names.
	g := m.git("--git-dir="+gitDir, "-c", "core.alternateRefsCommand=true")
	g.limit = limit
	return m.withToken(g, url)
}

func credential(token string) string { return "username=x-access-token\npassword=" + token + "\n" }

// offerToken returns a socket that answers each byte with git's credential, until
// withdraw is called. Submodules and Git LFS each ask for themselves. Unlike an
// environment, a file or a pipe, a socket cannot be opened through /proc.
func offerToken(token string) (socket *os.File, withdraw func(), err error) {
	syscall.ForkLock.RLock() // no other child may inherit it
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
		err = syscall.SetNonblock(pair[0], true) // so that closing it ends a read
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "token"), os.NewFile(uintptr(pair[1]), "token")
	go func() {
		for err := error(nil); err == nil; {
			if _, err = ours.Read(make([]byte, 1)); err == nil {
				_, err = ours.WriteString(credential(token))
			}
		}
	}()
	return theirs, func() { _ = errors.Join(ours.Close(), theirs.Close()) }, nil
}
