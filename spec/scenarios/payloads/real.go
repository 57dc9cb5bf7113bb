package payloads

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// realDir is ../shared/payloads beside the module, or empty if that is not there.
// It is looked for before any test can change directory.
var realDir = func() string {
	start, _ := os.Getwd()
	for root := start; root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err != nil {
			continue
		}
		dir := filepath.Join(root, "..", "shared", "payloads")
		if _, err := os.Stat(dir); err == nil {
			return dir
		}
		break
	}
	return ""
}()

// HaveReal reports whether bodies that GitHub really sent are on this machine. They are not part of the project.
func HaveReal() bool { return realDir != "" }

// Real returns a body that GitHub really sent. Without those, it skips the benchmark and says so.
func Real(b *testing.B, name string) File {
	b.Helper()
	if !HaveReal() {
		// b.Skip would print this only with -v.
		fmt.Printf("\n%s is skipped: it needs real webhook bodies in ../shared/payloads, beside the module.\n", b.Name())
		b.SkipNow()
	}
	body, err := os.ReadFile(filepath.Join(realDir, name+".payload.json"))
	if err != nil {
		b.Fatal(err)
	}
	event, _, _ := strings.Cut(name, ".")
	return File{Name: name, Event: event, Body: body}
}
