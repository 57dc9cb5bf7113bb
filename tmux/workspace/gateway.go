package workspace

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"loop/spec"
)

const (
	// maxPush is GitHub's own limit.
	maxPush  = 2 << 30
	noCommit = "0000000000000000000000000000000000000000"
)

// Gateway stands in for a repository on GitHub, to a git that has no credential. It serves one connection.
type Gateway struct {
	m       *Manager
	repo    string
	remote  remote
	scratch string // a git directory with GitHub's refs, which borrows the mirror's objects
}

// OpenGateway fetches a repository for an item, and the heads of those pulls that are its own. It works in a new folder under tempDir.
func (m *Manager) OpenGateway(ctx context.Context, item spec.Ref, repo string, pulls []spec.Ref, tempDir string) (*Gateway, error) {
	m = m.forRepo(item.Repo())
	s, err := m.site(spec.NewRef(repo, 1))
	if err == nil {
		err = m.initMirror(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	g := &Gateway{m: m, repo: repo}
	if g.remote, err = m.fetch(ctx, s); err != nil {
		return nil, err
	}
	refs, err := m.inMirror(s).refs(ctx, "refs/tags/")
	for _, pull := range pulls {
		if err != nil || pull.Repo() != repo {
			continue
		}
		// Whoever needs a head that cannot be had is told that it is missing.
		if head, _ := m.fetchPull(ctx, s, pull); head != "" {
			refs[pullHead(pull)] = head
		}
	}
	for name, commit := range g.remote.branches {
		refs["refs/heads/"+name] = commit
	}
	if err == nil {
		g.scratch, err = os.MkdirTemp(tempDir, "git")
	}
	if err != nil {
		return nil, err
	}
	err = errors.Join(makeScratch(g.scratch, refs), borrowObjects(g.scratch, s.mirror))
	if name := g.remote.defaultBranch; err == nil && name != "" {
		err = os.WriteFile(filepath.Join(g.scratch, "HEAD"), []byte("ref: refs/heads/"+name+"\n"), 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

func (g *Gateway) Close() error { return os.RemoveAll(g.scratch) }

func (g *Gateway) DefaultBranch() string { return g.remote.defaultBranch }

// Reaches reports whether repo has the gateway's address. With no {repo} in workspace.cloneURL, every repository has.
func (g *Gateway) Reaches(repo string) bool { return g.m.cloneURL(repo) == g.m.cloneURL(g.repo) }

// Fetch serves git-upload-pack. Only what GitHub's refs lead to can be asked for: the mirror also has other items' commits.
func (g *Gateway) Fetch(ctx context.Context, conn io.ReadWriter) error {
	return g.stream(ctx, conn, conn, "-c", "uploadpack.allowAnySHA1InWant=false", "upload-pack", "--strict", g.scratch)
}

// Push serves git-receive-pack. It forwards each update that refuse has nothing against, and answers with GitHub's verdict.
func (g *Gateway) Push(ctx context.Context, conn io.ReadWriter, refuse func(ref string) error) error {
	var refs []string
	for _, name := range slices.Sorted(maps.Keys(g.remote.branches)) {
		refs = append(refs, g.remote.branches[name]+" refs/heads/"+name)
	}
	if len(refs) == 0 {
		refs = []string{noCommit + " capabilities^{}"}
	}
	refs[0] += "\x00report-status ofs-delta" // without delete-refs, git asks for no deletion
	if err := writePackets(conn, refs); err != nil {
		return err
	}
	updates, err := readUpdates(conn)
	if err != nil || len(updates) == 0 {
		return err
	}
	if err := g.stream(ctx, conn, io.Discard, "index-pack", "--stdin", "--fix-thin", "--max-input-size="+strconv.FormatInt(maxPush, 10)); err != nil {
		return errors.Join(err, writePackets(conn, []string{"unpack " + spec.PrintableLine(err.Error())}))
	}
	report := []string{"unpack ok"}
	for _, u := range updates {
		err := refuse(u.ref)
		if err == nil {
			err = g.forward(ctx, u)
		}
		if err != nil {
			report = append(report, "ng "+u.ref+" "+spec.PrintableLine(err.Error()))
		} else {
			report = append(report, "ok "+u.ref)
		}
	}
	return writePackets(conn, report)
}

// forward moves a ref on GitHub only from where the agent's git saw it, so that its own check of a lease or a fast-forward holds.
func (g *Gateway) forward(ctx context.Context, u refUpdate) error {
	if u.to == noCommit {
		return errors.New("loop deletes no branch")
	}
	url := g.m.cloneURL(g.repo)
	git := g.m.online(url, fetchLimit, g.scratch)
	git.flags = append(git.flags, "-c", "advice.pushUpdateRejected=false")
	err := git.do(ctx, "push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", "--no-force-if-includes",
		"--force-with-lease="+u.ref+":"+strings.TrimPrefix(u.from, noCommit), "--", url, u.to+":"+u.ref)
	return HideAddress(err)
}

var userInAddress = regexp.MustCompile(`://[^/@\s]+@`)

// HideAddress returns an error's text without any password that workspace.cloneURL has.
func HideAddress(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(userInAddress.ReplaceAllString(err.Error(), "://"))
}

// stream runs git in the scratch directory on a connection, which stays open after git has read all that it wants.
func (g *Gateway) stream(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, fetchLimit)
	defer cancel()
	git := g.m.local("--git-dir=" + g.scratch)
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "git", slices.Concat(git.flags, args)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = "/", append(git.env, "GIT_PROTOCOL="), out, &stderr, termGrace
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(stdin, in) // git reports input that is cut short
		stdin.Close()
	}()
	if err := cmd.Run(); err != nil {
		return git.failure("gateway", stderr.String(), err)
	}
	return nil
}
