package process

import (
	"bytes"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// On Linux the mark is the soft limit on file locks, which the kernel has not enforced since 2.4.
// It passes through fork, exec, setsid and a cleared environment, needs no privilege, and anyone can read it.

// prlimit is util-linux's program, or "" if it cannot set that limit here.
var prlimit = sync.OnceValue(func() string {
	path, err := exec.LookPath("prlimit")
	if err != nil {
		return ""
	}
	mark := MarkOf("", "")
	try := exec.Command(path, mark.limitFlag(), "--", "/bin/cat", "/proc/self/limits")
	try.Env = []string{}
	if limits, err := try.Output(); err != nil || markInLimits(limits) != mark {
		return ""
	}
	return path
})

func (m Mark) limitFlag() string { return "--locks=" + m.String() + ":" }

func (m Mark) wrapper() []string {
	if prlimit() == "" {
		return nil
	}
	return []string{prlimit(), m.limitFlag(), "--"}
}

func (m Mark) giveTo(p id) {
	var limit unix.Rlimit
	if unix.Prlimit(p.pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && p.runs() {
		limit.Cur = uint64(m)
		_ = unix.Prlimit(p.pid, unix.RLIMIT_LOCKS, &limit, nil) // without the mark it is still known by its parent
	}
}

func markOf(pid int) Mark {
	mark := markInLimits(procFile(pid, "limits"))
	if mark == 0 && prlimit() == "" { // else a shell into which a person copied the environment would count
		return markInEnvironment(pid)
	}
	return mark
}

func markInLimits(limits []byte) Mark {
	_, rest, _ := strings.Cut(string(limits), "Max file locks")
	soft, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	return parseMark(soft)
}

func environment(pid int) []string { return strings.Split(string(procFile(pid, "environ")), "\x00") }

// procFile is empty if the process has gone, or keeps the file to itself.
func procFile(pid int, name string) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return data
}

func list() (map[int]entry, error) {
	files, err := os.ReadDir("/proc")
	all := map[int]entry{}
	for _, file := range files {
		if pid, err := strconv.Atoi(file.Name()); err == nil && unix.Kill(pid, 0) == nil { // signal 0 only asks whether it is ours
			if p, ok := read(pid); ok {
				all[pid] = p
			}
		}
	}
	return all, err
}

func read(pid int) (entry, bool) {
	const state, parent, session, terminal, threads, started = 3, 4, 6, 7, 20, 22 // as proc(5) numbers them
	stat := procFile(pid, "stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= started-state {
		return entry{}, false
	}
	number := func(field int) int64 {
		n, _ := strconv.ParseInt(fields[field-state], 10, 64) // the kernel wrote it
		return n
	}
	exited := (fields[0] == "Z" || fields[0] == "X") && number(threads) <= 1
	return entry{id{pid, number(started)}, int(number(parent)), int(number(session)), number(terminal) != 0}, !exited
}
