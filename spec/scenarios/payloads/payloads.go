// Package payloads finds the real webhook bodies that tests and benchmarks use.
// They are not part of the project: they lie in ../shared/payloads beside it.
package payloads

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const suffix = ".payload.json"

// File is one webhook body.
type File struct {
	Name  string // such as "issue_comment.created"
	Event string // its X-GitHub-Event
	Path  string
	Body  []byte
}

// All returns every body, in the order of their names, or skips the test.
func All(t testing.TB) []File {
	t.Helper()
	entries, err := os.ReadDir(dir(t))
	if err != nil {
		t.Fatal(err)
	}
	var files []File
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), suffix); ok {
			files = append(files, Get(t, name))
		}
	}
	if len(files) == 0 {
		t.Fatalf("%s has no *%s", dir(t), suffix)
	}
	return files
}

// Get returns the body with a name such as "issue_comment.created", or skips the test.
func Get(t testing.TB, name string) File {
	t.Helper()
	path := filepath.Join(dir(t), name+suffix)
	body, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	event, _, _ := strings.Cut(name, ".")
	return File{Name: name, Event: event, Path: path, Body: body}
}

// found is the folder, if it is there. It is looked for before any test can change directory.
var found = func() string {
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

// Present reports whether the bodies are on this machine.
func Present() bool { return found != "" }

func dir(t testing.TB) string {
	t.Helper()
	if !Present() {
		t.Skip("needs real webhook bodies in ../shared/payloads, beside the module")
	}
	return found
}
