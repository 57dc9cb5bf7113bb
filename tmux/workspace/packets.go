package workspace

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// maxUpdates bounds the refs that one push names.
	maxUpdates = 1000
	// maxRef bounds the characters of a ref's name.
	maxRef = len("refs/") + 500
)

type refUpdate struct{ from, to, ref string }

// writePackets writes lines in git's framing, and the packet that ends them.
func writePackets(w io.Writer, lines []string) error {
	var packets []byte
	for _, line := range lines {
		packets = fmt.Appendf(packets, "%04x%s\n", len(line)+5, line)
	}
	_, err := w.Write(append(packets, "0000"...))
	return err
}

var updateLine = regexp.MustCompile(`^([0-9a-f]{40}) ([0-9a-f]{40}) (refs/[^\x00-\x20]+)(\x00|\n?$)`)

func readUpdates(r io.Reader) (updates []refUpdate, _ error) {
	for range maxUpdates {
		line := make([]byte, 4)
		if _, err := io.ReadFull(r, line); err != nil {
			return nil, err
		}
		size, err := strconv.ParseUint(string(line), 16, 16)
		if err != nil || size <= 4 {
			return updates, err
		}
		line = make([]byte, size-4)
		if _, err := io.ReadFull(r, line); err != nil {
			return nil, err
		}
		if match := updateLine.FindStringSubmatch(string(line)); match != nil && utf8.RuneCountInString(match[3]) <= maxRef {
			updates = append(updates, refUpdate{match[1], match[2], match[3]})
		} else if !strings.HasPrefix(string(line), "shallow ") {
			return nil, errors.New("the push is malformed")
		}
	}
	return nil, fmt.Errorf("the push names over %d refs", maxUpdates)
}
