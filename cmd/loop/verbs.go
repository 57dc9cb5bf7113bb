package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"loop/spec/api"
)

// verbFlags is what every one of the agent's verbs takes.
type verbFlags struct {
	Item string `env:"THE_LOOP_WORK_ITEM" placeholder:"ISSUE" help:"The work item: owner/repo#N, a URL, or a number."`
	JSON bool   `help:"Print JSON."`
}

func (f verbFlags) target() api.Target { return controlTarget(f.Item) }

// runVerb has the daemon carry out a request, and prints the result as JSON or with show.
// A daemon that was started before an upgrade gets the simpler request in its place, if one is given.
// With no daemon that knows the verb, a person's command runs in-process; an agent's never does, since that takes the token.
func runVerb[Req, Res any](a *app, flags verbFlags, route api.Route[Req, Res], show func(Res) string, req Req, simpler ...Req) (res Res, err error) {
	if flags.Item == "" {
		return res, usageError{errors.New("no work item: give --item owner/repo#7, or set THE_LOOP_WORK_ITEM")}
	}
	client, err := a.daemonClient()
	if err != nil {
		return res, err
	}
	res, err = route.Call(a.ctx, client, req)
	if errors.Is(err, api.ErrTooOld) && len(simpler) > 0 {
		res, err = route.Call(a.ctx, client, simpler[0])
	}
	for _, absent := range []error{api.ErrNoDaemon, api.ErrTooOld} {
		if errors.Is(err, absent) && !inSession() {
			fmt.Fprintf(a.stderr, "loop: %v, so this runs in-process\n", absent)
			err = a.inProcess(func(client *api.Client) (err error) {
				res, err = route.Call(a.ctx, client, req)
				return err
			})
		}
	}
	switch {
	case err != nil:
		return res, controlFailure(err)
	case flags.JSON:
		return res, json.NewEncoder(a.stdout).Encode(res)
	}
	_, err = fmt.Fprint(a.stdout, show(res))
	return res, err
}
