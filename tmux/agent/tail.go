package agent

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

// tail reads the lines that are appended to a file.
type tail struct {
	path    string
	offset  int64
	written time.Time
}

// read calls f with each new whole line. A file that is not there has none.
func (t *tail) read(f func(line []byte, offset int64)) error {
	info, err := os.Stat(t.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", t.path)
	}
	t.written = info.ModTime()
	switch {
	case info.Size() == t.offset:
		return nil
	case info.Size() < t.offset: // it was rewritten
		t.offset = 0
	}
	file, err := os.Open(t.path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReader(io.NewSectionReader(file, t.offset, info.Size()-t.offset))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		f(line, t.offset)
		t.offset += int64(len(line))
	}
}
