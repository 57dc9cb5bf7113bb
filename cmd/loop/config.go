package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/goccy/go-yaml"

	"loop/spec/config"
)

// config loads the configuration that the command line and environment name.
func (a *app) config() (*config.Config, error) {
	cfg, err := config.Load(a.configFlag)
	if err != nil {
		return nil, usageError{err}
	}
	return cfg, nil
}

type configCmd struct {
	Validate configValidateCmd `cmd:"" help:"Check the configuration, without the network."`
	Show     configShowCmd     `cmd:"" help:"Print the configuration in effect, defaults included."`
	Schema   configSchemaCmd   `cmd:"" help:"Print the configuration's JSON Schema."`
}

const noConfigFile = "built-in defaults (no configuration file)"

type configValidateCmd struct{}

func (c *configValidateCmd) Run(a *app) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(a.stdout, "%s: valid\n", cmp.Or(cfg.Path, noConfigFile))
	return err
}

type configShowCmd struct {
	JSON bool `help:"Print JSON."`
}

func (configShowCmd) Help() string {
	return "The output is itself a valid configuration. It holds the names of secrets, never their values.\n\n" +
		"Examples:\n\n\tloop config show\n\tloop config show --json | jq -r .stateDir"
}

func (c *configShowCmd) Run(a *app) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	if c.JSON {
		return json.NewEncoder(a.stdout).Encode(cfg)
	}
	text, err := yaml.Marshal(cfg)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(a.stdout, "# %s\n%s", cmp.Or(cfg.Path, noConfigFile), text)
	return err
}

type configSchemaCmd struct {
	JSON bool `help:"Print JSON, as it always does."`
}

func (configSchemaCmd) Help() string {
	return "An editor can use it to complete and check the file.\n\n" +
		"Examples:\n\n\tloop config schema > ~/.config/loop/schema.json"
}

func (configSchemaCmd) Run(a *app) error {
	_, err := io.WriteString(a.stdout, config.Schema)
	return err
}
