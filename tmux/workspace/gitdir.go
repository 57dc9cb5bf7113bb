package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// borrowObjects lets one git directory read the objects of another.
func borrowObjects(gitDir, from string) error {
	return appendTo(filepath.Join(gitDir, "objects", "info", "alternates"), filepath.Join(from, "objects")+"\n")
}

// writePackedRefs gives a new git directory its refs in one file, however many there are.
func writePackedRefs(gitDir string, refs map[string]string) error {
	var packed strings.Builder
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		fmt.Fprintln(&packed, refs[ref], ref)
	}
	return appendTo(filepath.Join(gitDir, "packed-refs"), packed.String())
}

func appendTo(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// makeScratch makes a git directory that has these refs, and no settings or hooks.
func makeScratch(dir string, refs map[string]string) error {
	return errors.Join(
		os.RemoveAll(dir),
		os.MkdirAll(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/main\n"), 0o600),
		writePackedRefs(dir, refs),
	)
}

// linkTree gives each file under from a second name under to, unless that is taken.
// It is for files that git replaces and never changes. from may be missing.
func linkTree(from, to string) error {
	if !exists(from) {
		return nil
	}
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		target := filepath.Join(to, strings.TrimPrefix(path, from))
		if err != nil || !entry.Type().IsRegular() || exists(target) {
			return err
		}
		return errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.Link(path, target))
	})
}
