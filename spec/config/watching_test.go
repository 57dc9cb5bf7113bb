package config

import (
	"fmt"
	"strings"
	"testing"

	"loop/spec"
)

func TestPrices(t *testing.T) {
	prices := parse(t, "prices:\n  gpt-5.1: {input: 2, output: $10, cacheRead: 0.25, cacheWrite: '4'}").Prices
	used := spec.Usage{Model: "gpt-5.1", Tokens: spec.Tokens{Input: 1e6, Output: 1e5, CacheRead: 2e6, CacheWrite: 1e6}}
	if dollars, unpriced := prices.Cost(used); dollars != 7.5 || unpriced != 0 {
		t.Errorf("got %v, %v, want 7.5", dollars, unpriced)
	}
	if dollars, unpriced := parse(t, "prices: {gpt-5.1: {input: 2, output: 0}}").Prices.Cost(used); dollars != 2 || unpriced != 3e6 {
		t.Errorf("got %v, %v, want 2, and no price for the cache's tokens", dollars, unpriced)
	}
	if used.Model = "gpt-5"; fmt.Sprint(prices.Cost(used)) != "0 4100000" {
		t.Error("another model has its price")
	}
}

func TestReportAndWeb(t *testing.T) {
	for _, issue := range []string{"octo/app#7", "Octo/App#7", "7", `"#7"`, "https://github.com/octo/app/issues/7"} {
		if got := parse(t, "repos: [octo/app]\nreport:\n  issue: "+issue).Policy("").Report; got != "octo/app#7" {
			t.Errorf("%s: got %q", issue, got)
		}
	}
	parse(t, "prompt:\n  template: |\n    See the\n    issue: #7\n") // this # starts no comment
	web := parse(t, "web: {listen: 8788, hosts: ['https://Desk.example.com/', 'phone:80']}").Web
	if got, want := fmt.Sprint(web), "{127.0.0.1:8788 [desk.example.com phone]}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWatchingRefusesBadSettings(t *testing.T) {
	for text, want := range map[string]string{
		"prices: {m: {input: -1}}":    "prices.m.input: must be the dollars",
		"prices: {m: {input: cheap}}": "prices.m.input: must be the dollars",
		"prices: {m: {output: NaN}}":  "prices.m.output: must be the dollars",
		"prices: {m: {cached: 1}}":    "unknown key prices.m.cached",
		"report: {issue: 7}":          "report.issue: must be owner/repo#N",
		"report:\n  issue: #7":        "2: report.issue: a # starts a comment",
		"web: {listen: localhost}":    "web.listen: must be host:port, or a port",
		"web: {hosts: ['*']}":         "must be one host's name",
		"prices: {m: 3}":              "prices.m: is a section",
	} {
		if _, err := Parse([]byte(text), "c.yaml"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
