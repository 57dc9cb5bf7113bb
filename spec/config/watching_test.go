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
	if dollars, isPriced := prices.Cost(used); dollars != 7.5 || !isPriced {
		t.Errorf("got %v, %v, want 7.5", dollars, isPriced)
	}
	if _, isPriced := prices.Cost(spec.Usage{Model: "gpt-5"}); isPriced {
		t.Error("another model has its price")
	}
}

func TestWatchingRefusesBadSettings(t *testing.T) {
	for text, want := range map[string]string{
		"prices: {m: {input: -1}}":    "prices.m.input: must be the dollars",
		"prices: {m: {input: cheap}}": "prices.m.input: must be the dollars",
		"prices: {m: {output: NaN}}":  "prices.m.output: must be the dollars",
		"prices: {m: {cached: 1}}":    "unknown key prices.m.cached",
		"prices: {m: 3}":              "prices.m: is a section",
	} {
		if _, err := Parse([]byte(text), "c.yaml"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
