package spec

import "testing"

func TestPrintableSpellsOutWhatATerminalWouldObey(t *testing.T) {
	for text, want := range map[string]string{
		"a\tb\r\nc\n":              "a\tb\nc\n",
		"\x1b[2J\x1b]0;title\a":    `\x1b[2J\x1b]0;title\a`,
		"over\rwrite\b\x7f\x00":    `over\rwrite\b\x7f\x00`,
		"\u009b2J":                 `\u009b2J`,
		"\x9b2J":                   "\ufffd2J",
		"a\u202eb\u2028\U000e0041": `a\u202eb\u2028\U000e0041`,
		"修复 👩\u200d💻 it's <b>":     "修复 👩\u200d💻 it's <b>",
	} {
		if got := Printable(text); got != want {
			t.Errorf("Printable(%q) = %q, want %q", text, got, want)
		}
	}
	if got, want := PrintableLine(" one\r\ntwo\tthree\u0085"), `one two three\u0085`; got != want {
		t.Errorf("PrintableLine = %q, want %q", got, want)
	}
}
