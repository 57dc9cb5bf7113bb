package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/google/go-cmp/cmp"
)

var updateReference = flag.Bool("update-reference", false, "rewrite spec/docs/commands.md")

const referenceHead = "# Commands\n\n" +
	"<!-- Made from the help text by `go test ./cmd/loop -run TestReference -update-reference`. -->\n\n" +
	"`<issue>` is `owner/repo#N`, the URL of an issue, pull request or comment, or a bare number where that is\n" +
	"unambiguous. Every command takes `--config FILE` and `--help`. Data goes to stdout and logs to stderr.\n" +
	"Exit status 0 is success, 1 a failure or a difference found, and 2 bad usage or configuration.\n"

func TestReferenceIsTheHelpText(t *testing.T) {
	var page bytes.Buffer
	page.WriteString(referenceHead)
	for _, node := range newParser(new(cli), io.Discard, io.Discard).Model.Leaves(true) {
		fmt.Fprintf(&page, "\n## `loop %s`\n\n%s", strings.TrimSuffix(node.Summary(), " [flags]"), node.Help)
		prose, examples, _ := strings.Cut(node.Detail, "Examples:\n\n")
		fmt.Fprintf(&page, "%s\n", strings.TrimRight(" "+prose, " \n"))
		writeFlags(&page, node)
		if examples != "" {
			fmt.Fprintf(&page, "\n```sh\n%s\n```\n", strings.ReplaceAll(strings.TrimSpace(examples), "\n\t", "\n"))
		} else if node.Name != "hook" { // nobody types that one
			t.Errorf("`loop %s --help` has no example", node.Path())
		}
	}
	const path = "../../spec/docs/commands.md"
	if *updateReference {
		if err := os.WriteFile(path, page.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(want), page.String()); diff != "" {
		t.Errorf("the reference is out of date; run this test with -update-reference:\n%s", diff)
	}
}

func writeFlags(page *bytes.Buffer, node *kong.Node) {
	if len(node.Flags) > 0 {
		page.WriteString("\n| Flag | |\n|---|---|\n")
	}
	for _, f := range node.Flags {
		fmt.Fprintf(page, "| `%s` | %s |\n", strings.ReplaceAll(f.String(), "|", `\|`), f.Help)
	}
}
