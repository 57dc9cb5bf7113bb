package payloads

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// realDir is ../shared/payloads beside the module, found from the path of this source file.
var realDir = func() string {
	_, source, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(source), "../../../../shared/payloads")
}()

// HaveReal reports whether bodies that GitHub really sent are on this machine. They are not part of the project.
func HaveReal() bool {
	_, err := os.Stat(realDir)
	return err == nil
}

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
