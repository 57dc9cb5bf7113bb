// Package sandbox runs an item's `loop host` under bubblewrap. A keeper outside it
// is its only way to the network, and outlives the daemon as the agent does.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"loop/spec/config"
	"loop/tmux/remote/resident"
	"loop/tmux/remote/wire"
)

// What the sandbox has inside. Only ownDir is the item's to write, besides /tmp.
const (
	ownDir       = "/loop"
	homeDir      = ownDir + "/home"
	programsDir  = "/run/loop/bin"
	proxySocket  = "/run/loop/proxy.sock"
	proxyAddress = "127.0.0.1:3128"
	// userID is never root's, which some agents refuse. Outside, it is the operator's.
	userID = "1000"
)

// Sandbox is one item's.
type Sandbox struct {
	config.Host
	Folder     resident.Folder
	Profile    string
	Programs   []string // that it must have, by name or by path
	Executable string   // this loop
	StateDir   string   // it must see nothing of this,
	Private    []string // nor any of these whole

	Env    []string // the keeper's, with the operator's own proxy and no secret
	Getenv func(string) string
}

func (s Sandbox) Dial(ctx context.Context, op wire.Op) (wire.Conn, error) {
	if op == wire.Visit {
		return s.Folder.Visit(ctx)
	}
	return s.Folder.Join(ctx, s.keeper)
}

func (s Sandbox) Shut(ctx context.Context, op wire.Op) error {
	if op == wire.Erase {
		return s.Folder.Erase(ctx)
	}
	return s.Folder.Stop(ctx)
}

// Available says why this machine can have no sandbox, or returns bubblewrap's path.
func Available() (bwrap string, _ error) {
	const others = "or choose a host of kind command or kubernetes"
	if runtime.GOOS != "linux" {
		return "", fmt.Errorf("a sandbox needs Linux, and this is %s: run loop there, %s", runtime.GOOS, others)
	}
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return "", errors.New("a sandbox needs bwrap on the PATH: install the package bubblewrap, " + others)
	}
	return bwrap, nil
}

// keeper returns the command that starts the sandbox.
func (s Sandbox) keeper() (*exec.Cmd, error) {
	bwrap, err := Available()
	if err = errors.Join(s.refuseLoopback(), err); err != nil {
		return nil, err
	}
	mounts, err := s.mounts()
	if err != nil {
		return nil, err
	}
	own := s.Folder.Path("own")
	err = errors.Join(
		os.MkdirAll(own, 0o700), s.Allow(),
		os.WriteFile(s.Folder.Path("passwd"), []byte("agent:x:"+userID+":"+userID+"::"+homeDir+":/bin/sh\n"), 0o600),
		os.WriteFile(s.Folder.Path("group"), []byte("agent:x:"+userID+":\n"), 0o600),
	)
	args := slices.Concat([]string{
		"host", "keep", string(s.Folder), bwrap,
		"--unshare-all", "--unshare-user", "--uid", userID, "--gid", userID, "--cap-drop", "ALL", "--die-with-parent", "--new-session",
		"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp",
	}, mounts, []string{
		"--ro-bind", s.Folder.Path("passwd"), "/etc/passwd", "--ro-bind", s.Folder.Path("group"), "/etc/group",
		"--ro-bind", s.Folder.Path(proxyFile), proxySocket, "--ro-bind", s.Executable, programsDir + "/loop",
		"--bind", own, ownDir, "--remount-ro", "/", "--chdir", "/",
	})
	for _, entry := range s.inside() {
		name, value, _ := strings.Cut(entry, "=")
		args = append(args, "--setenv", name, value)
	}
	keeper := exec.Command(s.Executable, append(args, programsDir+"/loop", "host", "fenced", ownDir+"/state")...)
	keeper.Env = s.Env
	return keeper, err
}

// inside is the sandbox's whole environment, until the daemon adds the sign-in over the link.
func (s Sandbox) inside() []string {
	env := []string{"HOME=" + homeDir, "USER=agent", "LOGNAME=agent", "PATH=" + programsDir + ":" + s.Getenv("PATH"), "NODE_USE_ENV_PROXY=1"}
	for name, value := range map[string]string{"HTTP_PROXY": "http://" + proxyAddress, "HTTPS_PROXY": "http://" + proxyAddress, "NO_PROXY": "localhost,127.0.0.1,::1"} {
		env = append(env, name+"="+value, strings.ToLower(name)+"="+value)
	}
	for _, name := range []string{"LANG", "LC_ALL", "LC_CTYPE", "TZ"} {
		if value := s.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// IsFixed reports a variable whose value on the daemon's machine means nothing in a home of the item's own.
func IsFixed(name string) bool {
	return slices.Contains([]string{"HOME", "PATH", "TMPDIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"}, name)
}

// system is what the machine's programs need. The rest of /etc is left out, since the operator may be able to read secrets there.
var system = strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /nix/store
	/etc/alternatives /etc/ld.so.* /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/pki/ca-trust /etc/pki/tls/certs /etc/crypto-policies
	/etc/hosts /etc/nsswitch.conf /etc/localtime /etc/os-release /etc/debian_version /etc/terminfo /etc/fonts /etc/mime.types /etc/protocols /etc/services
	/etc/java* /etc/perl /etc/python3*`)

// mounts returns bubblewrap's arguments for all that the sandbox sees of this machine, each at its own path.
func (s Sandbox) mounts() (args []string, err error) {
	var shown []string
	show := func(how, path string) {
		real, missing := filepath.EvalSymlinks(path)
		if missing != nil {
			err = errors.Join(err, fmt.Errorf("the sandbox cannot be given %s: %w", path, missing))
			return
		}
		for _, private := range append(s.Private, s.StateDir) {
			if other, _ := filepath.EvalSymlinks(private); private != "" && other != "" && holds(real, other) {
				err = errors.Join(err, fmt.Errorf("the sandbox would see %s, which is in %s: move it, or list less under readOnly and readWrite", private, path))
			}
		}
		if state, _ := filepath.EvalSymlinks(s.StateDir); state != "" && holds(state, real) {
			err = errors.Join(err, fmt.Errorf("%s is in stateDir, of which the sandbox may see nothing: move it", path))
		}
		args, shown = append(args, how, real, path), append(shown, path)
	}
	isShown := func(path string) bool {
		return slices.ContainsFunc(shown, func(dir string) bool { return holds(dir, path) })
	}
	for _, pattern := range system {
		paths, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, path := range paths {
			if _, broken := os.Stat(path); broken == nil {
				show("--ro-bind", path)
			}
		}
	}
	for _, path := range s.ReadOnly {
		show("--ro-bind", path)
	}
	for _, path := range s.ReadWrite {
		show("--bind", path)
	}
	for _, program := range s.findPrograms() {
		if root := program.root(); !isShown(root) {
			show("--ro-bind", root)
		}
		if filepath.IsAbs(program.name) && !isShown(program.name) {
			args = append(args, "--symlink", program.real, program.name)
		}
		args = append(args, "--symlink", program.real, filepath.Join(programsDir, filepath.Base(program.name)))
	}
	return args, err
}

func holds(dir, path string) bool {
	inner, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(inner)
}
