package control

import "golang.org/x/sys/unix"

func (c *caller) identify(fd int) {
	if cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
		c.uid, c.pid = int(cred.Uid), int(cred.Pid)
	}
}
