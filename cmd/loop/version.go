package main

import (
	"cmp"
	"runtime"
	"runtime/debug"
)

// version is set by -ldflags "-X main.version=…", else from what the go command recorded.
var version string

func init() {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		version = cmp.Or(version, info.Main.Version)
	}
	version = cmp.Or(version, "devel")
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
	return a.print(c.JSON, build, "loop %s (%s, %s)\n", build.Version, build.Go, build.Platform)
}
