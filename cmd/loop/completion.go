package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// completionScripts ask loop itself at each Tab, so they outlive an upgrade.
// Where it has nothing to offer, they offer files.
var completionScripts = map[string]string{
	"bash": `_loop() {
	local word
	COMPREPLY=()
	while IFS=$'\t' read -r word _; do
		COMPREPLY+=("$word")
	done < <(command loop complete-words -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _loop loop
`,
	"zsh": `#compdef loop
_loop() {
	local -a offers
	offers=(${(f)"$(command loop complete-words -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	if (( $#offers )); then
		offers=("${(@)offers/$'\t'/:}")
		_describe loop offers
	else
		_files
	fi
}
if [[ $funcstack[1] == _loop ]]; then _loop; else compdef _loop loop; fi
`,
	"fish": `function __loop_complete
	set -l word (commandline -ct)
	set -l offers (command loop complete-words -- (commandline -opc)[2..-1] "$word" 2>/dev/null)
	if set -q offers[1]
		printf '%s\n' $offers
	else
		__fish_complete_path "$word"
	end
end
complete -c loop -f -a '(__loop_complete)'
`,
}

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (completionCmd) Help() string {
	return "Examples:\n\n" +
		"\teval \"$(loop completion bash)\"  # in ~/.bashrc\n" +
		"\teval \"$(loop completion zsh)\"   # in ~/.zshrc, after compinit\n" +
		"\tloop completion fish | source   # in ~/.config/fish/config.fish"
}

func (c *completionCmd) Run(a *app) error {
	_, err := io.WriteString(a.stdout, completionScripts[c.Shell])
	return err
}

type completeWordsCmd struct {
	Words []string `arg:"" help:"The words after loop; the last is the one being typed."`
}

// Run prints a word and its description a line, with a tab between.
func (c *completeWordsCmd) Run(a *app, parsed *kong.Context) error {
	before, typed := c.Words[:len(c.Words)-1], c.Words[len(c.Words)-1]
	if typed == "=" { // bash makes three words of --flag=value
		typed = ""
	}
	node, awaited := followWords(parsed.Model.Node, before)

	var offers strings.Builder
	offer := func(word, help string) {
		if strings.HasPrefix(word, typed) {
			fmt.Fprintf(&offers, "%s\t%s\n", word, help)
		}
	}
	offerChoices := func(prefix string, value *kong.Value) {
		for _, choice := range value.EnumSlice() {
			if choice != "" {
				offer(prefix+choice, "")
			}
		}
	}
	switch {
	case awaited != nil:
		offerChoices("", awaited.Value)
	case strings.HasPrefix(typed, "-"):
		for _, flag := range slices.Concat(node.AllFlags(true)...) {
			offer("--"+flag.Name, flag.Help)
			if prefix := "--" + flag.Name + "="; strings.HasPrefix(typed, prefix) {
				offerChoices(prefix, flag.Value)
			}
		}
	default:
		for _, child := range node.Children {
			if !child.Hidden {
				offer(child.Name, child.Help)
			}
		}
		for _, argument := range node.Positional {
			offerChoices("", argument)
		}
	}
	_, err := io.WriteString(a.stdout, offers.String())
	return err
}

// followWords returns the command that words lead to, and the flag whose value comes next, if any.
func followWords(node *kong.Node, words []string) (_ *kong.Node, awaited *kong.Flag) {
	for _, word := range words {
		if awaited != nil {
			if word != "=" {
				awaited = nil
			}
			continue
		}
		for _, flag := range slices.Concat(node.AllFlags(false)...) {
			if !flag.IsBool() && !flag.IsCounter() && (word == "--"+flag.Name || word == "-"+string(flag.Short)) {
				awaited = flag
			}
		}
		for _, child := range node.Children {
			if word == child.Name || slices.Contains(child.Aliases, word) {
				node = child
			}
		}
	}
	return node, awaited
}
