package control

import "golang.org/x/sys/unix"

func (p *peer) identify(fd int) {
	if cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
		p.uid, p.pid = int(cred.Uid), int(cred.Pid)
	}
}
