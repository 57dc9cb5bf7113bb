package process

import (
	"bufio"
	"crypto/rand"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// start runs a script with a mark, if that is not 0, and returns the process whose pid it prints.
func start(t *testing.T, mark Mark, script string) id {
	t.Helper()
	var args []string
	if mark != 0 {
		args = mark.EnvArgs()
	}
	cmd := exec.Command("/usr/bin/env", append(args, "sh", "-c", script)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	pid, _ := strconv.Atoi(strings.TrimSpace(line))
	p, ok := read(pid)
	if !ok {
		t.Fatalf("the script printed %q", line)
	}
	t.Cleanup(func() { p.signal(syscall.SIGKILL); _, _ = cmd.Process.Kill(), cmd.Wait() })
	return p.id
}

const orphan = `sh -c 'echo $$; exec sleep 600' &`

func TestEndGoesByTheMark(t *testing.T) {
	nonce := rand.Text()
	mark := MarkOf("/state", nonce)
	own := start(t, mark, orphan)
	others := []id{start(t, 0, orphan), start(t, MarkOf("/copy", nonce), orphan), start(t, MarkOf("/state", rand.Text()), orphan)}
	if err := (&Family{Mark: mark}).End(t.Context()); err != nil || own.runs() {
		t.Errorf("its own runs: %v, %v", own.runs(), err)
	}
	for i, p := range others {
		if !p.runs() {
			t.Errorf("other process %d was ended", i)
		}
	}
}

func TestAPidThatIsUsedAgainIsSpared(t *testing.T) {
	p := start(t, 0, `echo $$; exec sleep 600`)
	earlier := id{p.pid, p.started - 1}
	earlier.signal(syscall.SIGKILL)
	family := &Family{Mark: MarkOf("/state", rand.Text()), Leader: p.pid, Server: os.Getppid(), known: map[id]bool{earlier: true}}
	if err := family.End(t.Context()); err != nil || !p.runs() {
		t.Errorf("it runs: %v, %v", p.runs(), err)
	}
}
