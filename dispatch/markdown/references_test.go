package markdown

import (
	"slices"
	"testing"
)

func TestOnlyAWholeReferenceInProseNamesATicket(t *testing.T) {
	for want, bodies := range map[bool][]string{
		true: {
			"#7", "See #7.", "(#7)", "_#7_", "**#7**", "#6/#7", "#6,#7", "#7's cause", "## For #7", "- Octo/App#7", "Fixes:#7",
			"https://github.com/octo/app/issues/7.", "[it](https://www.github.com/octo/app/issues/7#issuecomment-1)", "<https://github.com/octo/app/issues/7>",
		},
		false: {
			"", "7", "#70", "#17", "#7a7a7a", "&#7;", "step#7", "other/repo#7", "other/app#7", "octo/app2#7", "`#7`", "```\n#7", "<!-- #7 -->", "> #7",
			"https://github.com/octo/app/issues/70", "https://github.com/other/repo/issues/7", "https://example.com/octo/app/issues/7", "https://example.com/#7",
		},
	} {
		for _, body := range bodies {
			if got := Mentions(body, "octo/app", "github.com"); slices.Contains(got, "octo/app#7") != want {
				t.Errorf("%q names %v", body, got)
			}
		}
	}
}

func TestImagesAreFoundAsAPhoneOrTheWebAttachesThem(t *testing.T) {
	body := "![Screenshot [2]](https://x/1)\r\n" +
		`<img width="400" alt="Image" src="https://x/2?a=1&amp;b=2" />` + "\n\n" +
		"| a | ![](<https://x/3> \"title\") |\n\n- <IMG\n  SRC='https://x/4'> ![again](https://x/1)\n\n" +
		"[a link](https://x/no) `![code](https://x/no)` <!-- ![hidden](https://x/no) --> <img data-src=\"https://x/no\">\n\n" +
		"> ![quoted](https://x/no)\n\n<blockquote><img src=\"https://x/no\"></blockquote>"
	if got, want := Images(body), []string{"https://x/1", "https://x/2?a=1&b=2", "https://x/3", "https://x/4"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
