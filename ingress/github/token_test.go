package github_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"loop/ingress/github"
	"loop/spec/config"
)

func TestToken(t *testing.T) {
	bin, cfg, env := t.TempDir(), config.Default(), map[string]string{}
	t.Setenv("PATH", bin)
	token := func() (string, error) {
		return github.Token(t.Context(), cfg, func(name string) string { return env[name] })
	}
	want := func(text string) {
		t.Helper()
		if got, err := token(); got != text || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, text)
		}
	}
	standIn := func(script string) {
		must(t, os.WriteFile(filepath.Join(bin, "gh"), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}

	_, err := token()
	wantError(t, err, "no GitHub token: set GH_TOKEN or GITHUB_TOKEN, or install gh and run `gh auth login`")
	t.Setenv("THE_LOOP_GH_WEBHOOK_SECRET", "not for gh")
	t.Setenv("GH_ENTERPRISE_TOKEN", "its own")
	env["GH_ENTERPRISE_TOKEN"] = "its own"
	standIn(`echo "$GH_ENTERPRISE_TOKEN$THE_LOOP_GH_WEBHOOK_SECRET"`)
	want("its own")
	standIn(`echo "$*"`)
	want("auth token --hostname github.com")
	for base, host := range map[string]string{"https://api.octo.ghe.com/": "octo.ghe.com", "https://git.example.com/api/v3/": "git.example.com"} {
		cfg.GitHub.BaseURL = base
		want("auth token --hostname " + host)
	}
	cfg.GitHub.BaseURL = "https://git.example.com/api/v3/"
	standIn("echo " + dummyToken + "; exit 1")
	if _, err = token(); !errors.Is(err, github.ErrNoToken) {
		t.Error(err)
	}
	wantError(t, err, "or run `gh auth login --hostname git.example.com`")

	env["GH_TOKEN"], env["GITHUB_TOKEN"] = " ", "second\r\n"
	want("second")
	env["GH_TOKEN"] = "first"
	want("first")
}
