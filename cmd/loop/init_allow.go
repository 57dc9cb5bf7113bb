package main

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// proposeAllow returns entries for agent.allow, if this directory is in a checkout of one of the repositories.
func proposeAllow(a *app, repos []string) []string {
	remote := strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(gitRemote(a), "/"), ".git"))
	isRemote := func(repo string) bool {
		return strings.HasSuffix(remote, "/"+repo) || strings.HasSuffix(remote, ":"+repo)
	}
	top := a.askGit("rev-parse", "--show-toplevel")
	if top == "" || !slices.ContainsFunc(repos, isRemote) {
		return nil
	}
	p := project{os.DirFS(top)}
	if p.has("package.json") && !gjson.Valid(p.read("package.json")) {
		fmt.Fprintln(a.stderr, "package.json is not valid JSON, so agent.allow may lack its scripts: correct it, and add them or run `loop init --force`.")
	}
	return p.commands()
}

func describeAllow(entries []string) string {
	if len(entries) == 0 {
		return "No command that builds or tests the project was found here. List yours under\n" +
			"agent.allow in that file, or the agent may wait at a dialog before it runs them."
	}
	return "It may also run: " + strings.Join(entries, ", ") + ".\n" +
		"Check that list, under agent.allow in that file. At any other command it may wait for you."
}

// checkTask matches the scripts and targets that build or check a project. It
// lists what is wanted, so that no deploy, publish or build:release is ever proposed.
var checkTask = regexp.MustCompile(`^(build|check|compile|coverage|fmt|format|lint|tests?|type-?check|vet)` +
	`([:_-](all|check|ci|coverage|css|fix|integration|js|short|ts|types|unit))?$`)

// project is the top folder of a checkout.
type project struct{ fs.FS }

func (p project) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := fs.Stat(p, name)
		return err == nil
	})
}

// read returns the text of those files that exist.
func (p project) read(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		data, _ := fs.ReadFile(p, name) // a missing file proposes nothing
		text.WriteString(strings.TrimPrefix(string(data), "\ufeff") + "\n")
	}
	return text.String()
}

// toolchains holds the commands that a file's presence is enough for.
var toolchains = []struct {
	file     string
	commands []string
}{
	{"go.mod", []string{"go build", "go test", "go vet", "go fmt", "gofmt", "go mod tidy", "go mod download"}},
	{"Cargo.toml", []string{"cargo build", "cargo check", "cargo test", "cargo clippy", "cargo fmt"}},
	{"Gemfile", []string{"bundle install"}},
	{".rspec", []string{"bundle exec rspec"}},
	{".rubocop.yml", []string{"bundle exec rubocop"}},
	{"mix.exs", []string{"mix deps.get", "mix compile", "mix test", "mix format"}},
	{"pom.xml", []string{"mvn compile", "mvn test"}},
	{"gradlew", []string{"./gradlew build", "./gradlew check", "./gradlew test"}},
	{"Package.swift", []string{"swift build", "swift test"}},
}

// commands returns those that fetch the project's dependencies, build it and check it.
func (p project) commands() []string {
	commands := slices.Concat(p.nodeCommands(), p.pythonCommands(), p.makeCommands())
	for _, toolchain := range toolchains {
		if p.has(toolchain.file) {
			commands = append(commands, toolchain.commands...)
		}
	}
	return commands
}

// nodeCommands installs only what a lock file names, if there is one: `npm install` covers any package.
func (p project) nodeCommands() (commands []string) {
	manifest := gjson.Parse(p.read("package.json"))
	named, _, _ := strings.Cut(manifest.Get("packageManager").Str, "@")
	tool := "npm"
	isLocked := p.has("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb")
	switch {
	case named == "pnpm" || p.has("pnpm-lock.yaml"):
		tool, commands = "pnpm", []string{"pnpm install --frozen-lockfile"}
	case named == "yarn" || p.has("yarn.lock"):
		tool, commands = "yarn", []string{"yarn install"}
	case named == "bun" || p.has("bun.lock", "bun.lockb"):
		tool, commands = "bun", []string{"bun install --frozen-lockfile"}
	case isLocked:
		commands = []string{"npm ci"}
	}
	hasDependencies := len(manifest.Get("dependencies").Map())+len(manifest.Get("devDependencies").Map()) > 0
	if hasDependencies && !isLocked {
		commands = []string{tool + " install"}
	}
	for _, script := range manifest.Get("scripts.@keys").Array() {
		if !checkTask.MatchString(script.Str) {
			continue
		}
		if script.Str == "test" || tool == "pnpm" || tool == "yarn" {
			commands = append(commands, tool+" "+script.Str)
		}
		commands = append(commands, tool+" run "+script.Str)
	}
	return commands
}

func (p project) pythonCommands() (commands []string) {
	runner := ""
	switch {
	case p.has("uv.lock"):
		runner, commands = "uv run ", []string{"uv sync"}
	case p.has("poetry.lock"):
		runner, commands = "poetry run ", []string{"poetry install"}
	}
	settings := p.read("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "requirements.txt", "requirements-dev.txt")
	for _, tool := range []string{"pytest", "ruff", "mypy", "black", "flake8"} {
		if !regexp.MustCompile(`\b`+tool+`\b`).MatchString(settings) && !p.has(tool+".ini", tool+".toml") {
			continue
		}
		commands = append(commands, runner+tool)
		if runner == "" {
			commands = append(commands, "python -m "+tool, "python3 -m "+tool)
		}
	}
	return commands
}

// makeRule matches the targets of a rule, and no assignment or recipe.
var makeRule = regexp.MustCompile(`(?m)^(\w[\w .-]*)::?(?:[^=:]|$)`)

func (p project) makeCommands() (commands []string) {
	for _, rule := range makeRule.FindAllStringSubmatch(p.read("GNUmakefile", "makefile", "Makefile"), -1) {
		for target := range strings.FieldsSeq(rule[1]) {
			if checkTask.MatchString(target) && !slices.Contains(commands, "make "+target) {
				commands = append(commands, "make "+target)
			}
		}
	}
	return commands
}
