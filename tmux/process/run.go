package process

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Job is a program that runs with no terminal. All that it starts has its mark.
type Job struct {
	Mark    Mark
	Argv    []string
	Dir     string
	Env     []string
	Stdin   string
	Timeout time.Duration // zero means none
	Output  io.Writer     // gets stdout and stderr, until the program exits
}

// Run returns when the program exits, with its status as a shell would give it. What a program that succeeds
// has started goes on running. After a failure, a timeout or the end of ctx, all of that is ended.
func (j Job) Run(ctx context.Context) (status int, timedOut bool, err error) {
	output, input, err := os.Pipe()
	if err != nil {
		return 0, false, err
	}
	defer output.Close()
	cmd := j.command(j.Argv...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = j.Dir, strings.NewReader(j.Stdin), input, input
	cmd.WaitDelay = time.Second // for a process that is left with the unread part of Stdin
	err = cmd.Start()
	input.Close()
	if err != nil {
		return 0, false, err
	}
	copied, exited := make(chan struct{}), make(chan struct{})
	go func() { defer close(copied); _, _ = io.Copy(j.Output, output) }() // until the deadline below
	go func() { defer close(exited); _ = cmd.Wait() }()                   // its state has the status

	var timeout <-chan time.Time
	if j.Timeout > 0 {
		timeout = time.After(j.Timeout)
	}
	passed := false
	select {
	case <-exited:
		passed = cmd.ProcessState.Success()
	case <-timeout:
		timedOut = true
	case <-ctx.Done():
		err = ctx.Err()
	}
	if !passed {
		family := Family{Mark: j.Mark, Leader: cmd.Process.Pid, Server: os.Getpid()}
		_ = family.End(context.WithoutCancel(ctx)) // what outlasts SIGKILL is beyond reach
		_ = cmd.Process.Kill()                     // in case the processes could not be listed
		<-exited
	}
	_ = output.SetReadDeadline(time.Now())
	<-copied
	if stillOpen := copyWaiting(j.Output, output); stillOpen && passed {
		err = j.discard(output)
	}
	if ended := cmd.ProcessState.Sys().(syscall.WaitStatus); ended.Signaled() {
		return 128 + int(ended.Signal()), timedOut, err
	}
	return cmd.ProcessState.ExitCode(), timedOut, err
}

// command has a session of its own, so that neither the daemon's terminal nor its Ctrl-C reaches it.
func (j Job) command(argv ...string) *exec.Cmd {
	cmd := exec.Command("/usr/bin/env", append(j.Mark.EnvArgs(), argv...)...)
	cmd.Env, cmd.SysProcAttr = append([]string{}, j.Env...), &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// copyWaiting copies what a pipe holds now, and reports whether a process may still write to it.
func copyWaiting(to io.Writer, pipe *os.File) (stillOpen bool) {
	const largestPipe = 1 << 20
	raw, err := pipe.SyscallConn()
	if err != nil {
		return true
	}
	stillOpen = true
	_ = raw.Control(func(fd uintptr) {
		buffer := make([]byte, 64<<10)
		for left := largestPipe; left > 0; {
			n, err := syscall.Read(int(fd), buffer) // os.Pipe's ends do not block
			if errors.Is(err, syscall.EINTR) {
				continue
			}
			if n <= 0 {
				stillOpen = err != nil
				return
			}
			_, _ = to.Write(buffer[:n])
			left -= n
		}
	})
	return stillOpen
}

// discard gives a pipe a reader that outlives this process. Without one, a server would die of the next line that it prints.
func (j Job) discard(pipe *os.File) error {
	reader := j.command("/bin/cat")
	reader.Dir, reader.Stdin = "/", pipe
	if err := syscall.SetNonblock(int(pipe.Fd()), false); err != nil {
		return err
	}
	if err := reader.Start(); err != nil {
		return err
	}
	go func() { _ = reader.Wait() }() // it exits with the last writer
	return nil
}
