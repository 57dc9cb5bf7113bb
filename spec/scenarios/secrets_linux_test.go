package scenarios

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
)

func TestTheDaemonsEnvironIsClosedToItsOwnUser(t *testing.T) {
	w := newWorld(t)
	w.WriteConfig()
	var asUser syscall.SysProcAttr
	daemon := w.Command("run")
	if os.Geteuid() == 0 { // nothing is closed to root
		const nobody = 65534
		asUser.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		daemon.Path = w.Path("bin/loop")
		w.Run("cp", binary, daemon.Path)
		w.Run("chown", "-Rh", strconv.Itoa(nobody), w.Home)
	}
	readable := func(cmd *exec.Cmd, ready func() bool) bool {
		cmd.SysProcAttr = &asUser
		w.Check(cmd.Start())
		defer func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() }()
		w.Wait(cmd.Path, ready)
		cat := exec.Command("cat", "/proc/"+strconv.Itoa(cmd.Process.Pid)+"/environ")
		cat.SysProcAttr = &asUser
		return cat.Run() == nil
	}
	if !readable(exec.Command("sleep", "600"), func() bool { return true }) {
		t.Skip("this machine closes every process's environ")
	}
	if readable(daemon, func() bool { return w.Try("status").Status == 0 }) {
		t.Error("a process of the daemon's user can read its environment")
	}
}
