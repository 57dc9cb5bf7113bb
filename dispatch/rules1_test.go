package dispatch_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Version 1 recorded no deaths, answers or commands, and must reach the same items without them.
func TestRules1FoldsToTheSameItemsWithoutTheNewerDecisions(t *testing.T) {
	newer := regexp.MustCompile(`track \S+ (death-counted|deaths-cleared|answered|command)`)
	files, _ := filepath.Glob("testdata/*.txt")
	old, current := &world{t: t}, &world{t: t}
	for _, file := range files {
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
			if diff := cmp.Diff(current.state.Changed.Items, old.state.Changed.Items, cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("%s, after %s:\n%s", file, input, diff)
			}
		}
	}
	if found := newer.FindString(old.out.String()); found != "" || !newer.MatchString(current.out.String()) {
		t.Errorf("version 1 decided %q, or today's rules decided none of the newer decisions", found)
	}
}
