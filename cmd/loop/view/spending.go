package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"loop/spec"
	"loop/spec/config"
)

// Spending is tokens, and what those with a price have cost.
type Spending struct {
	Tokens   int64    `json:"tokens"`
	Cost     *float64 `json:"cost,omitempty"`            // in dollars
	Unpriced []string `json:"unpriced_models,omitempty"` // that have tokens which Cost leaves out
}

// Add counts what one model has used.
func (s *Spending) Add(u spec.Usage, prices config.Prices) {
	s.Tokens += u.Total()
	dollars, unpriced := prices.Cost(u)
	if unpriced < u.Total() {
		s.Cost = new(*cmp.Or(s.Cost, new(0.0)) + dollars)
	}
	if unpriced > 0 && !slices.Contains(s.Unpriced, u.Model) {
		s.Unpriced = append(s.Unpriced, u.Model)
	}
}

// Words returns the tokens and the money, as far as there are any.
func (s Spending) Words() (words []string) {
	if s.Tokens > 0 {
		words = append(words, humanize.Comma(s.Tokens)+" tokens")
	}
	switch {
	case s.Cost == nil:
	case len(s.Unpriced) > 0:
		words = append(words, "at least "+dollars(*s.Cost))
	default:
		words = append(words, dollars(*s.Cost))
	}
	return words
}

func dollars(amount float64) string {
	if 0 < amount && amount < 0.01 {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}
