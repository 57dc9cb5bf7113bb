//go:build bench

package bench

import (
	"fmt"
	"testing"
	"unicode/utf8"

	"loop/dispatch/prompt"
	"loop/ingress"
	"loop/spec"
	"loop/spec/config"
	"loop/spec/scenarios/payloads"
)

func BenchmarkSizes(b *testing.B) {
	settings := config.Default().Prompt
	renderer, err := prompt.New(settings)
	must(err)
	sizes := func(name string) (raw, excerpt, whole int) {
		file := payloads.Real(b, name)
		e, err := ingress.Translate(spec.SourceWebhook, file.Event, file.Body)
		must(err)
		e.Seq = 1_000_000
		text, _ := renderer.Render(prompt.Request{Item: spec.NewRef(e.Data.Repo, 1), Parts: []prompt.Part{{Event: e}}})
		return utf8.RuneCount(file.Body), utf8.RuneCountInString(prompt.Excerpt(e, settings.MaxText)), utf8.RuneCountInString(text)
	}
	raw, _, whole := sizes("issue_comment.created")
	figure("Characters in an ordinary comment's prompt", fmt.Sprint(whole), fmt.Sprint(raw, " in its payload"), "at most 450", whole <= 450)
	fmt.Printf("\n  %-38s %8s %8s %8s\n", "", "payload", "excerpt", "prompt")
	for _, name := range []string{
		"issue_comment.created", "pull_request_review_comment.created", "pull_request_review.submitted", "issues.labeled",
		"pull_request.closed", "check_run.completed", "check_suite.completed", "workflow_run.completed", "status",
	} {
		raw, excerpt, whole := sizes(name)
		fmt.Printf("  %-38s %8d %8d %8d\n", name, raw, excerpt, whole)
	}
}
