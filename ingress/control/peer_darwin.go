package control

import "golang.org/x/sys/unix"

func (p *peer) identify(fd int) {
	if cred, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED); err == nil {
		p.uid = int(cred.Uid)
	}
	if pid, err := unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID); err == nil {
		p.pid = pid
	}
}
