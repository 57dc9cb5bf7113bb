package view

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"loop/spec"
)

var update = flag.Bool("update", false, "rewrite the manual's table of decisions")

const manual = "../../../spec/docs/ledger.md"

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// constants returns, in order, the values that a file of spec declares for a type.
func constants(t *testing.T, file, typeName string) (values []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(`\b`+typeName+` += "([^"]+)"`).FindAllStringSubmatch(read(t, "../../../spec/"+file), -1) {
		values = append(values, match[1])
	}
	if len(values) == 0 {
		t.Fatalf("spec/%s declares no %s", file, typeName)
	}
	return values
}

func TestEveryDecisionHasWords(t *testing.T) {
	withMeanings := map[string]bool{string(spec.PhaseLaunching): true} // which a spawn decision sets
	for _, kind := range constants(t, "decision.go", "DecisionKind") {
		if len(spec.Meanings[spec.DecisionKind(kind)]) == 0 {
			t.Errorf("the kind %s has no words", kind)
		}
		for reason, w := range spec.Meanings[spec.DecisionKind(kind)] {
			if withMeanings[string(reason)] = w.Words != ""; len(kind) > kindWidth && w.Weight != spec.Routine || len(reason) > reasonWidth {
				t.Errorf("%s %s is wider than its column", kind, reason)
			}
		}
	}
	for _, reason := range slices.Concat(constants(t, "reasons.go", `\w+`), constants(t, "state.go", "Phase")) {
		if !withMeanings[reason] {
			t.Errorf("the reason %s has no words", reason)
		}
	}
}

func TestTheManualHasEveryName(t *testing.T) {
	text := read(t, manual)
	for _, name := range slices.Concat(constants(t, "event.go", "Kind"), constants(t, "state.go", "DeliveryState")) {
		if !strings.Contains(text, "`"+name+"`") {
			t.Errorf("%s lacks %s", manual, name)
		}
	}
	var want strings.Builder
	want.WriteString("| Kind | Reason | Meaning |\n|---|---|---|\n")
	for _, kind := range constants(t, "decision.go", "DecisionKind") {
		reasons, cell := spec.Meanings[spec.DecisionKind(kind)], "`"+kind+"` "
		for _, reason := range slices.Sorted(maps.Keys(reasons)) {
			fmt.Fprintf(&want, "| %s| `%s` | %s |\n", cell, reason, reasons[reason].Words)
			cell = ""
		}
	}
	table := regexp.MustCompile(`\| Kind \| Reason \| Meaning \|\n(\|.*\n)*`)
	if *update {
		if err := os.WriteFile(manual, []byte(table.ReplaceAllLiteralString(text, want.String())), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want.String(), table.FindString(text)); diff != "" {
		t.Errorf("run `go test ./cmd/loop/view -update`:\n%s", diff)
	}
}
