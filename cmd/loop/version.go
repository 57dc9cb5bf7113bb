package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"loop/cmd/loop/view"
)

// version is set by -ldflags "-X main.version=…", else from what the go command recorded.
var version string

func init() {
	if version != "" {
		return
	}
	version = "devel"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		version = info.Main.Version
	}
}

type versionCmd struct {
	JSON bool `help:"Print JSON."`
}

func (versionCmd) Help() string {
	return "Examples:\n\n\tloop version\n\tloop version --json | jq -r .version"
}

func (c *versionCmd) Run(a *app) error {
	build := struct {
		Version  string `json:"version"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}{version, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if c.JSON {
		return view.NewPrinter(a.stdout).JSON(build)
	}
	_, err := fmt.Fprintf(a.stdout, "loop %s (%s, %s)\n", build.Version, build.Go, build.Platform)
	return err
}
