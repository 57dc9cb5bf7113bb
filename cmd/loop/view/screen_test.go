package view

import (
	"bufio"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"
)

// onTerminal returns a printer that takes its size from a real terminal, and what it writes.
func onTerminal(t *testing.T, cols, rows uint16) (*Printer, *strings.Builder) {
	t.Helper()
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		screen.Close()
		terminal.Close()
	})
	if err := pty.Setsize(terminal, &pty.Winsize{Cols: cols, Rows: rows}); err != nil {
		t.Fatal(err)
	}
	out := new(strings.Builder)
	return &Printer{out: bufio.NewWriter(out), terminal: terminal}, out
}

func TestANarrowTerminalWrapsUnderTheColumn(t *testing.T) {
	p, out := onTerminal(t, 26, 24)
	p.table("", [][]span{
		{{plain, "#7"}, {plain, "Answer it with `loop ledger show 7`."}},
		{{plain, "#12"}, {plain, "日本語 日本語 日本語 日本語"}},
	})
	if err := p.Flush(); err != nil {
		t.Fatal(err)
	}
	want := "#7   Answer it with\n     `loop ledger show 7`.\n#12  日本語 日本語 日本語\n     日本語\n"
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestAWatchKeepsItsTopOnScreen(t *testing.T) {
	p, out := onTerminal(t, 16, 5)
	for range 2 {
		if err := p.Frame(func() {
			for _, text := range []string{"first", "one that takes two rows", "third", "fourth", "fifth"} {
				p.line(span{plain, text})
			}
		}); err != nil {
			t.Fatal(err)
		}
	}
	if err := p.EndFrames(); err != nil {
		t.Fatal(err)
	}
	const picture = "\x1b[H\x1b[2Jfirst\none that takes two rows\nthird\n… 2 lines more"
	if diff := cmp.Diff("\x1b[?1049h"+picture+picture+"\x1b[?1049l", out.String()); diff != "" {
		t.Error(diff)
	}
}
