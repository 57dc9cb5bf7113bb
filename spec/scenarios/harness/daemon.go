package harness

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/standin"
)

type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

var readyLine = regexp.MustCompile(`msg=ready .*?(?:webhook=(\S+))?\n`)

// Start writes the configuration, starts `loop run` and waits until it is ready.
// If it listens, GitHub sends its webhooks there.
func (w *World) Start(args ...string) {
	w.T.Helper()
	log := w.OpenDaemonLog()
	defer log.Close()
	w.StartLoggingTo(log, args...)
}

// OpenDaemonLog opens the file that DaemonLog reads, to add to it.
func (w *World) OpenDaemonLog() *os.File {
	w.T.Helper()
	log, err := os.OpenFile(w.Path("daemon.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	w.Check(err)
	return log
}

// StartLoggingTo is Start with another stdout and stderr. The caller copies them to OpenDaemonLog, at least until the daemon is ready.
func (w *World) StartLoggingTo(log *os.File, args ...string) {
	w.T.Helper()
	w.WriteConfig()
	before := len(w.DaemonLog())
	p := &process{cmd: w.Command(append([]string{"run"}, args...)...), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	w.Check(p.cmd.Start())
	w.daemon = p
	go func() {
		_ = p.cmd.Wait() // ProcessState says it
		close(p.exited)
	}()
	var ready []string
	w.Wait("the daemon to be ready", func() bool {
		select {
		case <-p.exited:
			w.daemon = nil
			w.T.Fatalf("the daemon did not start: %s", p.cmd.ProcessState)
		default:
		}
		ready = readyLine.FindStringSubmatch(w.DaemonLog()[before:])
		return ready != nil
	})
	w.webhook = ready[1]
	if w.webhook != "" {
		w.GitHub.SendWebhooks(w.webhook, Secret)
	}
}

func (w *World) Running() bool { return w.daemon != nil }

func (w *World) PID() int { return w.daemon.cmd.Process.Pid }

// WebhookURL is where the daemon that was started last listens.
func (w *World) WebhookURL() string { return w.webhook }

// Stop sends SIGTERM, on which the daemon must exit cleanly.
func (w *World) Stop() {
	w.T.Helper()
	if state := w.end(syscall.SIGTERM); !state.Success() {
		w.T.Errorf("after SIGTERM: %s", state)
	}
}

func (w *World) Kill() { w.end(syscall.SIGKILL) }

func (w *World) end(signal os.Signal) *os.ProcessState {
	p := w.daemon
	w.daemon = nil
	_ = p.cmd.Process.Signal(signal) // if it has already gone, its state says how
	defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Signal(syscall.SIGQUIT) }).Stop()
	<-p.exited
	w.GitHub.OnWebhook(nil) // its port may soon be someone else's
	return p.cmd.ProcessState
}

// Reload sends SIGHUP, and reports whether the daemon accepted the configuration file.
func (w *World) Reload() (taken bool) {
	w.T.Helper()
	before := len(w.DaemonLog())
	w.Check(w.daemon.cmd.Process.Signal(syscall.SIGHUP))
	w.Wait("the reload", func() bool {
		news := w.DaemonLog()[before:]
		taken = readyLine.MatchString(news)
		return taken || strings.Contains(news, "is refused")
	})
	return taken
}

// DaemonLog is all that the world's daemons have logged.
func (w *World) DaemonLog() string {
	text, _ := os.ReadFile(w.Path("daemon.log")) // empty before the first start
	return string(text)
}

// Signed is a webhook request as GitHub would make it.
func Signed(url, event string, body []byte) *http.Request {
	return fake.Webhook{Event: event, Body: body}.Request(url, Secret)
}

// Post sends a signed webhook and returns the status.
func (w *World) Post(event string, body []byte) int {
	w.T.Helper()
	resp, err := http.DefaultClient.Do(Signed(w.webhook, event, body))
	w.Check(err)
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode
}

// awaitExit waits for processes to end. It soon gives up, because an orphan that nobody reaps stays for ever.
func awaitExit(pids []string) {
	deadline := time.Now().Add(200 * time.Millisecond)
	for _, text := range pids {
		for pid, _ := strconv.Atoi(text); pid > 0 && syscall.Kill(pid, 0) == nil && time.Now().Before(deadline); {
			time.Sleep(2 * time.Millisecond)
		}
	}
}

// Main runs a package's tests for its TestMain, and returns the exit status. It sets *binary
// to a loop built for the run, with the race detector if the tests have it, or to $LOOP_TEST_BINARY.
func Main(m interface{ Run() int }, binary *string) int {
	standin.Main()
	*binary = os.Getenv("LOOP_TEST_BINARY")
	if *binary != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "loop-build")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	*binary = filepath.Join(dir, "loop")
	build := exec.Command("go", "build", "-o", *binary)
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build.Args = append(build.Args, "-race")
	}
	build.Args = append(build.Args, "loop/cmd/loop")
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build loop: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}
