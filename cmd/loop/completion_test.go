package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestCompletionOffersWhatMayComeNext(t *testing.T) {
	h := newSetupHome(t)
	for line, want := range map[string]string{
		"comp":                   "completion",
		"config ":                "validate show schema",
		"--config init config s": "show schema",
		"config show --j":        "--json",
		"doctor --con":           "--config",
		"completion ":            "bash zsh fish",
		"init --service ":        "systemd launchd",
		"init --service=l":       "--service=launchd",
		"init --service = s":     "systemd",
		"init --service =":       "systemd launchd",
		"--config ":              "",
	} {
		out := h.loop(0, append([]string{"complete-words", "--"}, strings.Split(line, " ")...)...)
		if got := strings.TrimSpace(regexp.MustCompile("\t.*\n").ReplaceAllString(out, " ")); got != want {
			t.Errorf("%q: %q, want %q", line, got, want)
		}
	}
}

// Each shell's script must hand loop the words up to the cursor, and offer what it prints.
func TestCompletionScriptsRunInTheirShells(t *testing.T) {
	for shell, script := range map[string]string{
		"bash": `source script; COMP_WORDS=(loop config '' later) COMP_CWORD=2; _loop; echo "${COMPREPLY[@]}"`,
		"zsh":  `compdef() {}; _describe() { print ${${(P)2}%%:*} }; source ./script; words=(loop config '' later) CURRENT=3; _loop`,
		"fish": `source script; echo (complete -C 'loop config ' | string replace -r '\t.*' '')`,
	} {
		t.Run(shell, func(t *testing.T) {
			h := newSetupHome(t, shell)
			h.write("script", h.loop(0, "completion", shell))
			h.write("bin/loop", "#!/bin/sh\nIFS=,; test \"$*\" = complete-words,--,config, && printf 'one\\tFirst: a b.\\ntwo\\t\\n'")
			if got := h.exec(shell, "-c", script); got != "one two\n" {
				t.Errorf("offers = %q", got)
			}
		})
	}
}
