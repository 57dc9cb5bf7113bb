package environ

import (
	"os"

	"golang.org/x/sys/unix"
)

// Protect makes this process's /proc environ and memory unreadable to the
// other processes of its user, agents among them.
func Protect() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}
