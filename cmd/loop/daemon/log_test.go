package daemon

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(text []byte) (int, error) { return f(text) }

func TestEveryLineIsWrittenInOrderOrCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lines = 30000
		var got bytes.Buffer
		reading := make(chan struct{})
		q := NewLogQueue(writerFunc(func(text []byte) (int, error) { <-reading; return got.Write(text) }))
		for i := range lines {
			fmt.Fprintf(q, "%099d\n", i)
		}
		close(reading)
		synctest.Wait()
		fmt.Fprintf(q, "%099d\n", lines)
		q.Close()

		next, gaps := 0, 0
		for line := range strings.Lines(got.String()) {
			n := 1
			if _, count, isGap := strings.Cut(line, "dropped="); isGap {
				_, _ = fmt.Sscan(count, &n)
				gaps++
			} else if line != fmt.Sprintf("%099d\n", next) {
				t.Fatalf("got %q, want line %d", line, next)
			}
			next += n
		}
		if next != lines+1 || gaps == 0 {
			t.Errorf("%d lines are accounted for, with %d gaps", next, gaps)
		}
	})
}

func TestLinesThatCouldNotBeWrittenAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got bytes.Buffer
		full := true
		q := NewLogQueue(writerFunc(func(text []byte) (int, error) {
			if full {
				return 0, syscall.ENOSPC
			}
			return got.Write(text)
		}))
		_, _ = io.WriteString(q, "one\ntwo\n")
		synctest.Wait()
		full = false
		_, _ = io.WriteString(q, "three\n")
		q.Close()
		if !strings.HasSuffix(got.String(), " dropped=2\nthree\n") {
			t.Errorf("got %q", got.String())
		}
	})
}
