package process

import (
	"crypto/sha256"
	"encoding/binary"
	"path/filepath"
	"strconv"
	"strings"
)

// Mark tells the processes of one launch from all others. Zero is none.
type Mark uint64

const (
	// markVariable carries the mark where nothing better can. A process that clears its environment loses it.
	markVariable = "THE_LOOP_PROCESS_MARK"
	// Every mark has this top byte, which no real limit has.
	markTag, tagShift = 0x4c, 56
)

// MarkOf returns the mark of a launch. The state directory keeps it apart from
// that of another loop, whose ledger may be a copy with the same nonces.
func MarkOf(stateDir, nonce string) Mark {
	// The real path stays the same if the configuration names the directory another way.
	if real, err := filepath.EvalSymlinks(stateDir); err == nil {
		stateDir = real
	}
	sum := sha256.Sum256([]byte(stateDir + "\x00" + nonce))
	return Mark(markTag<<tagShift | binary.BigEndian.Uint64(sum[:])>>(64-tagShift))
}

func (m Mark) String() string { return strconv.FormatUint(uint64(m), 10) }

func parseMark(text string) Mark {
	if n, err := strconv.ParseUint(text, 10, 64); err == nil && n>>tagShift == markTag {
		return Mark(n)
	}
	return 0
}

// EnvArgs returns the arguments that have env(1) give the mark to the program that follows them.
func (m Mark) EnvArgs() []string {
	return append([]string{markVariable + "=" + m.String()}, m.wrapper()...)
}

func markInEnvironment(pid int) Mark {
	for _, entry := range environment(pid) {
		if value, ok := strings.CutPrefix(entry, markVariable+"="); ok {
			return parseMark(value)
		}
	}
	return 0
}
