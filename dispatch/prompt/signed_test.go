package prompt_test

import (
	"runtime"
	"strings"
	"testing"

	"loop/dispatch/markdown"
	"loop/dispatch/prompt"
)

func TestSigningIsCheapAndTheMarkerHolds(t *testing.T) {
	for _, body := range []string{
		strings.Repeat("- ", 500) + strings.Repeat("\n", 4000) + "x",
		strings.Repeat("- ", 64<<10) + strings.Repeat("\n", 128<<10) + "x",
		strings.Repeat("\\``\n", 64<<10),
		strings.Repeat("[a](", 64<<10),
		"-----Original Message-----\n/loop stop",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		signed := prompt.Signed(body + "\n```")
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 20<<20 {
			t.Errorf("signing %.20q allocates %d bytes", body, allocated)
		}
		if !strings.Contains(signed, "\n```\n```\n\n<sub>") {
			t.Errorf("the fence under %.20q stays open", body)
		}
		if !markdown.SelfAuthored(signed) || !markdown.SelfAuthored("\r\n    "+strings.ReplaceAll(signed, "\n", "\r\n")) {
			t.Errorf("%.20q comes back", body)
		}
	}
}
