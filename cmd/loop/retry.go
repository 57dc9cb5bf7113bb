package main

import "loop/spec/api"

type retryCmd struct{ steerArgs }

func (retryCmd) Help() string {
	return "The same as commenting `/loop retry`. It also forwards CI failures again after too many in a row.\n\n" +
		"Examples:\n\n\tloop retry octo/app#7"
}

func (c *retryCmd) Run(a *app) error {
	return a.steer(c.steerArgs, steering{api.RetryRoute, "retrying"})
}
