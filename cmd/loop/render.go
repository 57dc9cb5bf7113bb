package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"loop/dispatch/prompt"
	"loop/ingress"
	"loop/ingress/webhook"
	"loop/spec"
	"loop/spec/config"
)

type renderCmd struct {
	Event   string `required:"" placeholder:"NAME" help:"The payload's X-GitHub-Event, such as issue_comment."`
	Excerpt bool   `help:"Print only the excerpt."`
	First   bool   `help:"Print it as a session's first prompt, with the standing rules."`
	JSON    bool   `help:"Print JSON: the kind, the excerpt, the prompt and their sizes in characters."`
	File    string `arg:"" help:"The payload, as JSON. - reads standard input."`
}

func (renderCmd) Help() string {
	return "It uses the configured templates and nothing else: no ledger, no network, and none of the rules that decide " +
		"whether an event is delivered. The delivery id is shown as 1, and a payload with no ticket as being on #0.\n\n" +
		"Examples:\n\n\tloop render --event issue_comment payload.json\n\tloop render --event check_run --excerpt - < payload.json"
}

// rendering is the output of render --json.
type rendering struct {
	Kind       spec.Kind       `json:"kind"`
	Item       spec.Ref        `json:"item,omitempty"`
	Malformed  string          `json:"malformed,omitempty"`
	Excerpt    json.RawMessage `json:"excerpt"`
	Prompt     string          `json:"prompt"`
	Characters struct {
		Payload int `json:"payload"`
		Excerpt int `json:"excerpt"`
		Prompt  int `json:"prompt"`
	} `json:"characters"`
}

func (c *renderCmd) Run(a *app, cfg *config.Config) error {
	payload, err := c.read(a.stdin)
	if err != nil {
		return usageError{err}
	}
	event, err := ingress.Translate(spec.SourceWebhook, c.Event, payload)
	if err != nil {
		return usageError{err}
	}
	if event.Data.Malformed != "" {
		fmt.Fprintf(a.stderr, "loop: the daemon would ignore this event: %s\n", event.Data.Malformed)
	}

	event.Seq = 1
	item := cmp.Or(event.Item, spec.NewRef(cmp.Or(event.Data.Repo, "owner/repo"), 0))
	cfg = cfg.For(item.Repo())
	renderer, err := prompt.New(cfg.Prompt)
	if err != nil {
		return usageError{err}
	}
	request := prompt.Request{Item: item, First: c.First, Allowed: cfg.Agent.Allow, Parts: []prompt.Part{{Event: event}}}
	if cfg.Workspace.Mode == "worktree" {
		request.Checkout = spec.Checkout{Branch: cfg.Workspace.BranchOf(item), Base: cfg.Workspace.Base}
	}
	text, _ := renderer.Render(request)
	excerpt := prompt.Excerpt(event, cfg.Prompt.MaxText)

	if c.Excerpt { // which is JSON already
		return a.print(false, nil, "%s\n", excerpt)
	}
	out := rendering{Kind: event.Kind, Item: event.Item, Malformed: event.Data.Malformed, Excerpt: json.RawMessage(excerpt), Prompt: text}
	out.Characters.Payload = utf8.RuneCount(payload)
	out.Characters.Excerpt = utf8.RuneCountInString(excerpt)
	out.Characters.Prompt = utf8.RuneCountInString(text)
	return a.print(c.JSON, out, "%s\n", text)
}

func (c *renderCmd) read(input io.Reader) ([]byte, error) {
	if c.File != "-" {
		file, err := os.Open(c.File)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	payload, err := io.ReadAll(io.LimitReader(input, webhook.MaxBody+1))
	if len(payload) > webhook.MaxBody {
		return nil, fmt.Errorf("%s is over 25 MB, which no webhook is", c.File)
	}
	return payload, err
}
