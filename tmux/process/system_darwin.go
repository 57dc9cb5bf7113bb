package process

import (
	"encoding/binary"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// macOS shows no process's limits to another, so the mark is only in the environment.

func (Mark) wrapper() []string { return nil }
func (Mark) giveTo(id)         {}

func markOf(pid int) Mark { return markInEnvironment(pid) }

// environment is empty if the process has gone, or macOS hides it.
func environment(pid int) []string {
	// The data is the number of arguments, the program's path, padding, the arguments, and then the environment.
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(data) < 4 {
		return nil
	}
	_, rest, _ := strings.Cut(string(data[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return words[min(len(words), int(binary.NativeEndian.Uint32(data))):]
}

func list() (map[int]entry, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	all := map[int]entry{}
	for i := range infos {
		if p, ok := entryOf(&infos[i]); ok {
			all[p.pid] = p
		}
	}
	return all, err
}

func read(pid int) (entry, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return entry{}, false
	}
	return entryOf(info)
}

func entryOf(info *unix.KinfoProc) (entry, bool) {
	const zombie, noDevice = 5, -1
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid) // it fails only for a process that has gone
	p := entry{id{pid, info.Proc.P_starttime.Nano()}, int(info.Eproc.Ppid), session, info.Eproc.Tdev != noDevice}
	return p, pid > 0 && info.Proc.P_stat != zombie
}
