package control

import "golang.org/x/sys/unix"

func (c *caller) identify(fd int) {
	if cred, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED); err == nil {
		c.uid = int(cred.Uid)
	}
	if pid, err := unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID); err == nil {
		c.pid = pid
	}
}
