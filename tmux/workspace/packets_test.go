package workspace

import (
	"bytes"
	"strings"
	"testing"
)

func TestAPushedRefIsBounded(t *testing.T) {
	for _, letter := range []string{"a", "é"} {
		for length, want := range map[int]bool{500: true, 501: false} {
			var push bytes.Buffer
			if err := writePackets(&push, []string{noCommit + " " + noCommit + " refs/" + strings.Repeat(letter, length)}); err != nil {
				t.Fatal(err)
			}
			if updates, err := readUpdates(&push); (err == nil && len(updates) == 1) != want {
				t.Errorf("refs/ and %d times %q: got %d updates and %v", length, letter, len(updates), err)
			}
		}
	}
}
