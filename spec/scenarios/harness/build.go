package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"

	"loop/spec/scenarios/standin"
)

// Main runs a package's tests for its TestMain, and returns the exit status. It sets *binary
// to a loop built for the run, with the race detector if the tests have it, or to $LOOP_TEST_BINARY.
func Main(m interface{ Run() int }, binary *string) int {
	standin.Main()
	*binary = os.Getenv("LOOP_TEST_BINARY")
	if *binary != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "loop-build")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	*binary = filepath.Join(dir, "loop")
	build := exec.Command("go", "build", "-o", *binary)
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build.Args = append(build.Args, "-race")
	}
	build.Args = append(build.Args, "loop/cmd/loop")
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build loop: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}
