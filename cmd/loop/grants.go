package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"loop/spec"
	"loop/spec/api"
	"loop/spec/config"
	"loop/store/query"
)

type grantsCmd struct {
	List   grantsListCmd   `cmd:"" default:"withargs" help:"List what was allowed for good with the comment /loop allow always."`
	Revoke grantsRevokeCmd `cmd:"" help:"Withdraw grants, so that a person is asked again."`
}

type grantsListCmd struct {
	JSON bool `help:"Print JSON."`
}

func (grantsListCmd) Help() string {
	return "A grant allows one exact command in one repository, for as long as whoever gave it is authorized.\n\nExamples:\n\n\tloop grants list"
}

func (c *grantsListCmd) Run(a *app, cfg *config.Config) error {
	var grants []query.Grant
	if err := query.ReadOnce(a.ctx, cfg.StateDir, func(s *query.Snapshot) error { grants = s.Grants(); return nil }); err != nil {
		return err
	}
	if c.JSON {
		return json.NewEncoder(a.stdout).Encode(grants)
	}
	if len(grants) == 0 {
		fmt.Fprintln(a.stdout, "There are no grants. The reply `/loop allow always` to a permission request gives one.")
	}
	for _, g := range grants {
		fmt.Fprintf(a.stdout, "%d  %s  %s, allowed by %s on %s\n    %s\n", g.ID, g.Repo, spec.PrintableLine(g.Tool), g.By, g.At.Local().Format(time.DateOnly),
			strings.ReplaceAll(spec.Printable(g.Command), "\n", "\n    "))
	}
	return nil
}

type grantsRevokeCmd struct {
	IDs []int64 `arg:"" name:"id" help:"The number that loop grants list shows first."`
}

func (grantsRevokeCmd) Help() string {
	return "It works with the daemon down, too.\n\nExamples:\n\n\tloop grants revoke 214"
}

func (c *grantsRevokeCmd) Run(a *app) error {
	revoke := func(client *api.Client) error {
		for _, id := range c.IDs {
			if _, err := api.RevokeRoute.Call(a.ctx, client, api.RevokeRequest{Grant: id}); err != nil {
				return err
			}
			fmt.Fprintf(a.stdout, "Grant %d is revoked.\n", id)
		}
		return nil
	}
	client, err := a.daemonClient()
	if err != nil {
		return err
	}
	if err = revoke(client); errors.Is(err, api.ErrNoDaemon) && !inSession() {
		err = a.inProcess(revoke)
	}
	return controlFailure(err)
}
