package main

import (
	"cmp"
	"context"
	"fmt"

	"loop/cmd/loop/web"
	"loop/spec"
	"loop/spec/api"
	"loop/spec/config"
)

type webCmd struct {
	Listen string `placeholder:"ADDR" help:"host:port, or a port on 127.0.0.1. Default: web.listen, or else 127.0.0.1:8788."`
}

func (webCmd) Help() string {
	return "The first line of output is the page's address with its key. The page works with the daemon down, " +
		"and has Prometheus metrics at /metrics. If the daemon serves it at web.listen, and --listen is not given, this only prints that address.\n\n" +
		"Examples:\n\n\tloop web\n\tloop web --listen 9000"
}

func (c *webCmd) Run(a *app, cfg *config.Config) error {
	if health, err := api.NewClient(cfg.StateDir).Health(a.ctx); err == nil && health.Page != "" && c.Listen == "" {
		url, err := web.URL(health.Page, cfg.StateDir)
		if err == nil {
			fmt.Fprintf(a.stdout, "%s\nThe daemon serves the page there.\n", url)
		}
		return err
	}
	address, err := config.ListenAddress(cmp.Or(c.Listen, cfg.Web.Listen, web.DefaultAddress))
	if err != nil {
		return usageError{fmt.Errorf("--listen %w", err)}
	}
	site, err := web.Listen(address, cfg.StateDir, web.Options{
		Config:     func() *config.Config { return cfg },
		DaemonRuns: func(context.Context) bool { return !a.daemonDown(cfg) },
		ReadLog: func(ctx context.Context, it *spec.Item, after spec.LogPosition, screen bool) (spec.Log, error) {
			return readLog(ctx, cfg, it, after, screen)
		},
	})
	if err != nil {
		return fmt.Errorf("serve the page: %w", err)
	}
	fmt.Fprintln(a.stdout, site.URL())
	if site.IsExposed() {
		fmt.Fprintln(a.stderr, "Careful: "+web.Exposed+".")
	}
	if a.daemonDown(cfg) {
		fmt.Fprintln(a.stderr, "The daemon is not running: the page shows how it left things.")
	}
	fmt.Fprintln(a.stderr, "Ctrl-C stops serving the page.")
	return site.Serve(a.ctx)
}
