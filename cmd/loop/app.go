package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"loop/cmd/loop/view"
	"loop/spec"
	"loop/spec/config"
	"loop/store"
)

// app is what every command's Run method is given.
type app struct {
	ctx            context.Context // ends on SIGINT or SIGTERM
	stdin          io.Reader
	stdout, stderr io.Writer
	configFlag     string
}

// run calls a command's Run method. That may also take the configuration, and the ledger opened for reading.
func (a *app) run(command *kong.Context) error {
	var ledger *store.Reader
	var failure error                                                        // kong would put the name of a type before it
	_ = command.BindSingletonProvider(func() (cfg *config.Config, _ error) { // this fails only for a wrong signature
		cfg, failure = a.config()
		return cfg, failure
	})
	_ = command.BindSingletonProvider(func(cfg *config.Config) (*store.Reader, error) {
		ledger, failure = store.OpenReader(a.ctx, cfg.StateDir)
		return ledger, failure
	})
	err := command.Run(a)
	if ledger != nil {
		ledger.Close()
	}
	return cmp.Or(failure, err)
}

// print writes a command's result: as JSON if that was asked for, and otherwise as the formatted text.
func (a *app) print(asJSON bool, result any, format string, args ...any) error {
	if asJSON {
		return view.NewPrinter(a.stdout).JSON(result)
	}
	_, err := fmt.Fprintf(a.stdout, format, args...)
	return err
}

// terminal returns standard input if it is a terminal, and otherwise nil.
func (a *app) terminal() *os.File {
	if file, ok := a.stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// every calls f at once and again after each interval, until f fails or the user interrupts. An interrupt is not an error.
func (a *app) every(interval time.Duration, f func() error) error {
	for {
		if err := f(); err != nil && a.ctx.Err() == nil {
			return err
		}
		if spec.Sleep(a.ctx, interval) != nil {
			return nil
		}
	}
}

// askGit returns git's answer about the current directory, or nothing outside a checkout.
func (a *app) askGit(args ...string) string {
	answer, _ := exec.CommandContext(a.ctx, "git", args...).Output()
	return strings.TrimSpace(string(answer))
}
