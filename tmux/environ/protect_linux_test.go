package environ

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

func TestProtectHidesTheEnvironment(t *testing.T) {
	read := func() error { return exec.Command("cat", fmt.Sprintf("/proc/%d/environ", os.Getpid())).Run() }
	if err := read(); err != nil {
		t.Skipf("it is hidden already: %v", err)
	}
	if err := Protect(); err != nil {
		t.Fatal(err)
	}
	if must(unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0)) != 0 {
		t.Error("the process is still dumpable")
	}
	if os.Geteuid() != 0 && read() == nil { // nothing is hidden from root
		t.Error("a child can still read it")
	}
}
