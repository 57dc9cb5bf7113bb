package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// receiveRestored makes a file that may just have been restored safe to open. It must come before any
// connection, whose locks would go when this closes the file. It reports whether a write-ahead
// log remains that may be another file's, which only a check of every page can show.
func receiveRestored(path string) (doubtful bool, _ error) {
	ledger, err := os.Stat(path)
	if err != nil {
		return false, nil // opening it says why
	}
	log, err := os.Stat(path + "-wal")
	switch {
	case err != nil || log.Size() == 0:
		return false, nil
	case !hasNoLog(path):
		return ledger.Mode() != log.Mode(), nil // SQLite gives a log the mode of its file
	}
	// SQLite would lay the pages of the former ledger over the backup. They may be the only copy of its last events.
	err = os.Rename(path+"-wal", path+"-wal.stale")
	if err == nil {
		err = os.Remove(path + "-shm")
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, fmt.Errorf("move the former ledger's -wal and -shm files away from the restored one: %w", err)
	}
	return false, nil
}

// hasNoLog reports whether a database's header says that it keeps no write-ahead log, as that of a backup does.
func hasNoLog(path string) bool {
	const writeVersion, rollbackJournal = 18, 1
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var header [writeVersion + 1]byte
	_, err = io.ReadFull(file, header[:])
	return err == nil && header[writeVersion] == rollbackJournal
}

// makePrivate gives the ledger's files the mode that a copy may have lost.
func makePrivate(path string) {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		_ = os.Chmod(path+suffix, 0o600) // it may be missing, or on a file system without modes
	}
}
