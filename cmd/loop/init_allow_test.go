package main

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestInitProposesWhatBuildsAndChecksAProject(t *testing.T) {
	const manifest = `{"scripts": {"test": "", "lint:fix": "", "deploy": "", "publish": "", "build:release": "", "test && id": "", "start": ""}}`
	for _, c := range []struct {
		files map[string]string
		want  string
	}{
		{map[string]string{"README.md": ""}, ""},
		{map[string]string{"package.json": "not JSON"}, ""},
		{map[string]string{"package.json": "\ufeff" + manifest, "package-lock.json": ""}, "npm ci, npm test, npm run test, npm run lint:fix"},
		{map[string]string{"package.json": manifest, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile, pnpm test, pnpm run test, pnpm lint:fix, pnpm run lint:fix"},
		{map[string]string{"package.json": `{"devDependencies": {"a": "1"}, "scripts": {"test": ""}}`}, "npm install, npm test, npm run test"},
		{map[string]string{"package.json": `{"dependencies": {"a": "1"}, "packageManager": "pnpm@9.0.0"}`}, "pnpm install"},
		{map[string]string{"package.json": `{"dependencies": {"a": "1"}}`, "package-lock.json": ""}, "npm ci"},
		{map[string]string{"Makefile": ".PHONY: check\nformat := x\nfmt ::= y\nbuild lint: a\r\n\tvet: x\ntest:\ntest: b\ndeploy: build\ninstall:\ntest-deploy:"}, "make build, make lint, make test"},
		{map[string]string{"Cargo.toml": ""}, "cargo build, cargo check, cargo test, cargo clippy, cargo fmt"},
		{map[string]string{"pyproject.toml": "[tool.ruff]\n[tool.pytest.ini_options]", "uv.lock": ""}, "uv sync, uv run pytest, uv run ruff"},
		{map[string]string{"pytest.ini": ""}, "pytest, python -m pytest, python3 -m pytest"},
	} {
		files := fstest.MapFS{}
		for name, text := range c.files {
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := strings.Join(project{files}.commands(), ", "); got != c.want {
			t.Errorf("%v:\n got %s\nwant %s", c.files, got, c.want)
		}
	}
}

func TestInitProposesOnlyFromACheckoutOfTheRepository(t *testing.T) {
	h := newSetupHome(t, "git")
	h.exec("git", "init")
	h.exec("git", "remote", "add", "origin", "git@github.com:Octo/App.git")
	h.write("go.mod", "module app")
	h.write("package.json", `{"scripts": {"test:unit": ""}}`)
	h.write("src/main.go", "")
	t.Chdir("src")
	h.has(h.loop(0, "init"), "It may also run: npm run test:unit, go build, go test")
	if allow := h.config().Agent.Allow; !slices.Contains(allow, "go test") || !slices.Contains(allow, "npm run test:unit") {
		t.Errorf("agent.allow = %q", allow)
	}
	h.has(h.loop(0, "init", "--force", "--repo", "octo/other"), "List yours under")
	if allow := h.config().Agent.Allow; len(allow) > 0 {
		t.Errorf("agent.allow = %q", allow)
	}
}

func TestInitSaysThatItCannotReadAManifest(t *testing.T) {
	h := newSetupHome(t, "git")
	h.exec("git", "init")
	h.exec("git", "remote", "add", "origin", "git@github.com:octo/app.git")
	for manifest, isBroken := range map[string]bool{`{"name": "app, "scripts": {"test": ""}}`: true, "\ufeff{}\r\n": false} {
		h.write("package.json", manifest)
		if out := h.loop(0, "init", "--force"); strings.Contains(out, "package.json is not valid JSON") != isBroken {
			t.Errorf("%q:\n%s", manifest, out)
		}
	}
}
