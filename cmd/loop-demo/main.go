// Command loop-demo plays a short story against the real daemon, ledger and tmux,
// with stand-ins for GitHub, the agent and its model. `make demo` runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/harness"
)

func main() {
	mimic.Main()
	page := flag.Bool("page", false, "leave the page open until Ctrl-C")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: loop-demo [-page] PATH-TO-LOOP (or run `make demo`)")
		os.Exit(2)
	}
	s := &stage{}
	binary, err := filepath.Abs(flag.Arg(0))
	if err != nil {
		s.Fatalf("%v", err)
	}
	// Ctrl-C ends the story at its next step, so that cleaning up races with nothing.
	s.interrupted, _ = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	w := harness.New(s, binary, fake.Options{})
	play(w, os.Stdout)
	if *page {
		showPage(w, os.Stdout)
		<-s.interrupted.Done()
	} else {
		fmt.Println("» `make demo PAGE=1` also leaves the page open, to look at in a browser.")
	}
	s.exit()
}

// stage implements harness.T, since the demo is not a test.
type stage struct {
	interrupted context.Context
	cleanups    []func()
	failed      bool
	leaving     bool
}

func (s *stage) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }
func (s *stage) Failed() bool     { return s.failed }

func (s *stage) Helper() {
	if s.interrupted.Err() != nil && !s.leaving {
		s.exit()
	}
}

func (s *stage) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (s *stage) Errorf(format string, args ...any) {
	s.failed = true
	s.Logf("demo: "+format, args...)
}

func (s *stage) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	s.exit()
}

func (s *stage) exit() {
	s.leaving = true
	cleanups := s.cleanups
	s.cleanups = nil
	for _, f := range slices.Backward(cleanups) {
		f()
	}
	if s.failed {
		os.Exit(1)
	}
	os.Exit(0)
}
