package wire

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"loop/spec"
)

// ErrAbsent is wrapped by an error that also says, for certain, that no agent runs in the place.
var ErrAbsent = errors.New("no agent can start yet")

// Conn is a stream to `loop host`.
type Conn interface {
	io.ReadWriteCloser
	// Why closes it, and says why it may have ended before a greeting.
	Why() error
}

// exitGrace lets a transport that has closed its output exit with its own status.
const exitGrace = time.Second

// process is a transport, such as ssh or kubectl.
type process struct {
	io.ReadCloser
	io.WriteCloser
	cmd    *exec.Cmd
	stderr tail
	end    sync.Once
}

// Start runs argv with "loop host" after it, and gives that its order.
func Start(argv, env []string, order Order) (Conn, error) {
	p := &process{cmd: exec.Command(argv[0], append(argv[1:len(argv):len(argv)], "loop", "host")...)}
	p.cmd.Env, p.cmd.Dir, p.cmd.Stderr, p.cmd.WaitDelay = append([]string{}, env...), "/", &p.stderr, exitGrace
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // it has no terminal to ask for a password on
	var err error
	if p.WriteCloser, err = p.cmd.StdinPipe(); err == nil {
		if p.ReadCloser, err = p.cmd.StdoutPipe(); err == nil {
			err = p.cmd.Start()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w: install it, or correct the host's settings", err)
	}
	order.Protocol = Protocol
	_ = WriteLine(p, order) // if it has exited, the greeting is missing
	return p, nil
}

func (p *process) Close() error {
	p.stop(0)
	return nil
}

func (p *process) stop(grace time.Duration) {
	p.end.Do(func() {
		p.WriteCloser.Close()
		p.ReadCloser.Close()
		defer time.AfterFunc(grace, func() { _ = p.cmd.Process.Signal(os.Kill) }).Stop()
		_ = p.cmd.Wait() // ProcessState says it
	})
}

func (p *process) Why() error {
	p.stop(exitGrace)
	said := spec.PrintableLine(strings.ToValidUTF8(string(p.stderr), ""))
	fix := "check that the command works by hand, and asks for no password"
	switch status := p.cmd.ProcessState.ExitCode(); {
	case status == 127 || strings.Contains(said, "executable file not found"):
		fix = "install loop at the far end, on the PATH of a command that is run there without a terminal"
	case status == 2 && strings.Contains(said, "loop --help"):
		fix = "the loop at the far end is too old: install this version there"
	}
	return fmt.Errorf("%s ended with %s (%s): %s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, said, fix)
}

// tail keeps the end of what is written, where the cause of a failure is.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	const kept = 500
	*t = append(*t, data[max(0, len(data)-kept):]...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(data), nil
}
