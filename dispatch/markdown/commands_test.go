package markdown

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// summary writes a reading as "start(args) ?guess text", with only the parts that apply.
func summary(r Reading) string {
	var parts []string
	for _, call := range r.Calls {
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%s(%s)", call.Command, call.Args), "()"))
	}
	if r.Mistyped || r.Guess != "" {
		parts = append(parts, "?"+string(r.Guess))
	}
	if r.HasText {
		parts = append(parts, "text")
	}
	return strings.Join(parts, " ")
}

//nolint:misspell // as people do
var commandCases = map[string][]string{
	"": {"", " \n"},
	"start": {
		"/loop start", "/LOOP Start.", "  /loop \t start\r\n", "/loop start\n/loop start", "the-loop start", "The-Loop start!", "the-loop: start",
		"**/loop start**", "*/loop start*", "__/loop start__", "***/loop start***.", "**/loop** start", "/loop **start**", "_the-loop start_",
		"/loop\u00a0start", "\u00a0/loop start\u00a0", "\u200b/loop\u200b start\u200d", "\ufeff/loop start", "\u200e/loop start\u200f", "/loop sta\u00adrt",
		"／ｌｏｏｐ\u3000ｓｔａｒｔ", "/loop start。", "/loop start！", "the\u2011loop start", "/ loop start", "/loop: start", "/loop:start",
		"/loop start…", "/loop start...", "/loop start🚀", "/loop start 👍🏽", "/loop start❤️", "the-loop start 🙏", "# /loop start", "### /loop start ###",
		"/loop start\n\n\u200b", "/loop start\n\nSent from my iPhone", "/loop start\r\nVon meinem iPhone gesendet", "/loop start\n\nGet Outlook for iOS<https://aka.ms/o0ukef>",
		"/loop start\n-- \nBob Smith\nExample Ltd",
	},
	"start text": {
		"thanks\r/loop start", "> which?\n\n/loop start", "```\ncode\n```\n/loop start", "/loop start\n---", "- a\n/loop start", "- a\n\n  /loop start",
		"<details>\n/loop start\n</details>", "<!-- <pre> -->\n/loop start", "a ` b\n\n/loop start\n\nc ` d", "/loop start\nSent from my iPhone, the request fails",
		"/loop start\nSent from the queue twice", "/loop start\n-- \na\nb\nc\nd\nand keep it small",
	},
	"stop(now) text":                    {"/loop stop now", "the-loop stop now", "**/loop stop now**", "/loop stop,   now  "},
	"stop(please, thanks!) text":        {"the-loop stop please, thanks!"},
	"start(Keep `it` SMALL…) text":      {"/loop start Keep `it` SMALL…", "the-loop start: Keep `it` SMALL…", "／loop\u00a0start\u00a0Keep `it` SMALL…\u200b"},
	"stop(that is the wrong file) text": {"/loop stop, that is the wrong file", "/loop stop that is the wrong file"},
	"start(can you look?) text":         {"/loop start can you look?"},
	"?stop text": {
		"the-loop stop: the button is broken", "the-loop stop, as far as I can tell, is broken", "the-loop stop - it is broken", "/loop stop does nothing when paused", "/loop stop button is broken",
	},
	"help(retry)":             {"/loop help retry"},
	"?cleanup text":           {"/loop cleanup is what deleted my work", "/loop cleanup the imports"},
	"pause resume":            {"/loop pause\n\n/loop resume\n/loop pause"},
	"retry cleanup restart":   {"/loop retry\n/loop cleanup\n/loop restart"},
	"help":                    {"/loop help", "/loop help?"},
	"help(me with this) text": {"/loop help me with this"},
	"status(please)":          {"/loop status please", "the-loop status? please"},
	"status text":             {"/loop status\nand hurry"},
	"stop ?start":             {"/loop strat\n/loop stop"},

	"?start": {
		"/loop strat", "/loop star", "/loop statr please", "/loop started", "/loop go", "/loop please start", "/loop start?", "/loop `start`", `/loop "start"`,
		"/loop --start", "/loop /start", "/loop, start", "/lopp start", "/lop start", "/looop start", "/lopo strat", "/loops start", "/loopstart", "/loop-start", "/loop_start",
		`\loop start`, `\/loop start`, "//loop start", "!loop start", "@loop start", "@the-loop start", "/the-loop start", "theloop start", "the loop start", "the-loop strat",
		"loop start", "Loop start.", "loop start please", "please /loop start", "@bob /loop start", "👉 /loop start",
		`"/loop start"`, "“/loop start”", "'/loop start'.", "«/loop start»", "(/loop start)", "/loop&nbsp;start", "<b>/loop start</b>", "/loop start<br>",
		"`/loop start`", "`/loop start`.", "**`/loop start`**", "``/loop strat``", "```/loop start```", "`the-loop start`", "<code>/loop start</code>", "<pre>\n/loop start\n</pre>",
		"```\n/loop start\n```", "~~~sh\n/loop start\n~~~", "```\n/loop start", "    /loop start", "\t/loop start", "- /loop start", "1. /loop start", "* `/loop start`", "- [ ] /loop start",
		"`/loop start`\n\nSent from my iPhone",
	},
	"?start text": {
		"> quoted\n/loop start", strings.Repeat(">", 2*maxNesting) + " a\n/loop start", "looks good\n/loop strat", "/loop strat and keep it small", "/lopp start and keep it small", "@loop start with the tests",
		"**/loop start** and keep it small", "**/loop start**: starts an agent", "## /loop start from a phone", "`/loop start and keep it small`",
	},
	"?stop":    {"/loop stpo", "/loop stopping", "/loop cancel", "/loop stop?"},
	"?resume":  {"/loop continue", "/loop resuming"},
	"?cleanup": {"/loop clean", "/loop clean up", "/loop clean-up"},
	"?restart": {"/loop re-start", "/loop restrat"},
	"?":        {"/loop", "/loop.", "/loop ?", "**/loop**", "`/loop`", "/loop frobnicate", "/loop ſtop"},
	"? text":   {"/loop\nstop", "/loop fix the tests"},

	"text": {
		"hello", "Sent from my iPhone", "do not let the-loop stop before tests pass", "the-loop stop button is broken, please fix it", "the-loop stop now fails",
		"the-loop stop, pause and resume are slow", "the-loop stops", "the-loop", "the loop stops", "loop", "loop start time is slow", "look start", "loops start here", "# Loop start",
		"/loop/main.go", "/loop/start", "/loop/", "/loop.go", "/loop-utils", "/loopback", "/loopback start", "/loop_start is a path", "./loop start", "$ loop status", "`loop status`",
		"/loop is slow", "/loop start-up is slow", "**/loop stop** does nothing", `"/loop stop" left the pane open`, "`/loop stop` left the pane open", "`/loop` rocks",
		"I typed /loop stop", "please /loop stop when you are done", "~~/loop stop~~", "| /loop stop |", "@loopy thanks", "/label bug", "/retry",
		"> /loop stop", "> a\n> /loop stop", "- > /loop stop", "> a\n>> b\n> /loop stop", "<!--\n/loop stop\n-->", "<blockquote>\n\n/loop stop\n\n</blockquote>",
		"<blockquote><blockquote>a</blockquote>\n/loop stop\n</blockquote>", "`a\n/loop stop\nb`",
		strings.Repeat("- ", maxNesting+2) + "```\n" + strings.Repeat("  ", maxNesting+2) + "/loop stop\n" + strings.Repeat("  ", maxNesting+2) + "a", "\ufeff```\na\n/loop stop",
		"try this:\n\n`/loop stop`", "try this:\n```\n/loop stop\n```", "try this:\n\n    /loop stop", "try this:\n- /loop stop", "- /loop stop\n- /loop start", "a\n<pre>\n\n/loop stop\n</pre>",
	},
}

func commandBodies() (bodies []string) {
	for _, some := range commandCases {
		bodies = append(bodies, some...)
	}
	slices.Sort(bodies)
	return bodies
}

func TestCommandsAsPeopleTypeThem(t *testing.T) {
	for want, bodies := range commandCases {
		for _, body := range bodies {
			if got := summary(Read(body)); got != want {
				t.Errorf("%q: got %q, want %q", body, got, want)
			}
		}
	}
}
