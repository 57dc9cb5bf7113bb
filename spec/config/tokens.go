package config

import (
	"errors"
	"math/big"
	"regexp"
	"strings"
)

// Tokens is a count of a model's tokens that reads as people write it.
type Tokens int64

// maxTokens is far above any real budget, and leaves room to add budgets up.
const maxTokens = 1e15

var (
	tokenCount     = regexp.MustCompile(`^(\d{1,3}(?:[, ]\d{3}){1,6}|\d[\d_]{0,30}(?:\.\d{1,15})?(?:e\+?\d{1,2})?) ?([a-z]*)$`)
	thousandsByDot = regexp.MustCompile(`\.\d{3}$`)
	tokenUnits     = map[string]int64{"": 1, "k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "b": 1e9, "g": 1e9, "billion": 1e9}
)

// read takes 2000000, 2_000_000, 2,000,000, 2e6, 500k or 1.5M.
func (t *Tokens) read(text []byte) error {
	errCount := errors.New("must be a whole number of tokens, such as 2000000, 500k or 2M, or 0 for no limit")
	match := tokenCount.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(string(text)), " ")))
	if match == nil || tokenUnits[match[2]] == 0 {
		return errCount
	}
	// In much of the world 500.000 is half a million, and 1,500M is one and a half.
	if match[2] == "" && thousandsByDot.MatchString(match[1]) || match[2] != "" && strings.Contains(match[1], ",") {
		return errCount
	}
	count, ok := new(big.Rat).SetString(strings.NewReplacer("_", "", ",", "", " ", "").Replace(match[1]))
	if !ok || !count.Mul(count, big.NewRat(tokenUnits[match[2]], 1)).IsInt() {
		return errCount
	}
	if count.Cmp(big.NewRat(maxTokens, 1)) > 0 {
		return errors.New("is too large: write 0 for no limit")
	}
	*t = Tokens(count.Num().Int64())
	return nil
}
