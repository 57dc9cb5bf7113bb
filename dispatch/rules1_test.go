package dispatch_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"loop/spec"
)

// Version 1 recorded no deaths, answers or commands, and must reach the same items without them.
func TestRules1FoldsToTheSameItemsWithoutTheNewerDecisions(t *testing.T) {
	newer := regexp.MustCompile(`track \S+ (death-counted|deaths-cleared|answered|command)`)
	// What only later rules do is in testdata/newer, and in these fields. They also count CI results differently.
	newerFields := cmp.Options{
		cmpopts.IgnoreFields(spec.Item{}, "Unprompted", "Text", "Blockers", "Reopening", "StartedBy", "Condition", "StatusComment", "Turn", "Spent", "Settings", "Port"),
		cmpopts.IgnoreFields(spec.Pull{}, "Seen", "Merged"), cmpopts.IgnoreFields(spec.Delivery{}, "Offered", "Aside", "CarryOn", "Cause"),
	}
	files, _ := filepath.Glob("testdata/*.txt")
	old, current := &world{t: t}, &world{t: t}
	for _, file := range slices.DeleteFunc(files, func(file string) bool { return filepath.Base(file) == "ci.txt" }) {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			input, ok := strings.CutPrefix(strings.TrimSpace(line), "> ")
			if !ok {
				continue
			}
			old.play(input + " rules=1")
			current.play(input)
			if diff := cmp.Diff(current.state.Changed.Items, old.state.Changed.Items, cmpopts.EquateEmpty(), newerFields); diff != "" {
				t.Fatalf("%s, after %s:\n%s", file, input, diff)
			}
		}
	}
	if found := newer.FindString(old.out.String()); found != "" || !newer.MatchString(current.out.String()) {
		t.Errorf("version 1 decided %q, or today's rules decided none of the newer decisions", found)
	}
}
