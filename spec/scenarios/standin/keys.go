package standin

import (
	"os"
	"strings"
)

// Keys returns a raw terminal's input: each bracketed paste whole, and other bytes one by one.
func Keys(terminal *os.File) <-chan string { return scan(terminal, splitInput) }

// PastedText returns the text of one of Keys, and whether it was a paste.
func PastedText(key string) (text string, pasted bool) {
	if !strings.HasPrefix(key, pasteStart) {
		return key, false
	}
	return strings.ReplaceAll(key[len(pasteStart):len(key)-len(pasteEnd)], "\r", "\n"), true
}
