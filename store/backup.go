package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup writes the ledger as of one moment to a new file that only its owner can
// read. The file appears whole or not at all, and never replaces another.
func (r *Reader) Backup(ctx context.Context, path string) error {
	err := r.backup(ctx, path)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and was left untouched: name a new file", path)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // without the temporary name
	}
	if err != nil {
		return fmt.Errorf("back up %s to %s: %w", r.path, path, err)
	}
	return nil
}

func (r *Reader) backup(ctx context.Context, path string) error {
	path, err := filepath.Abs(path) // SQLite would read "file:…" as a URI
	if err != nil {
		return err
	}
	if _, err := os.Lstat(path); err == nil {
		return fs.ErrExist
	}
	partial, err := os.CreateTemp(filepath.Dir(path), ".loop-backup-*") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	defer os.Remove(partial.Name() + "-journal")
	defer partial.Close()
	if _, err := r.db.ExecContext(ctx, `VACUUM INTO ?`, partial.Name()); err != nil {
		return err
	}
	if err := partial.Sync(); err != nil {
		return err
	}
	// Create the name first, so that the rename cannot replace a file that appeared meanwhile.
	// A hard link would do too, but not on every file system.
	claim, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(claim.Close(), os.Rename(partial.Name(), path)); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // some file systems cannot sync a directory
		dir.Close()
	}
	return nil
}
