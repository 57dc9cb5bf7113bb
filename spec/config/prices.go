package config

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"loop/spec"
)

// Price is what a million tokens of each kind cost. A kind that is left out has no price, and is not free.
type Price struct {
	Input      *Dollars `json:"input,omitempty"`
	Output     *Dollars `json:"output,omitempty"`
	CacheRead  *Dollars `json:"cacheRead,omitempty"`
	CacheWrite *Dollars `json:"cacheWrite,omitempty"`
}

// Prices has the price of each model, under the name that its agent's transcript gives it.
type Prices map[string]Price

// Cost returns what those of a model's tokens cost that have a price, and how many have none.
func (prices Prices) Cost(u spec.Usage) (dollars float64, unpriced int64) {
	add := func(price *Dollars, tokens int64) {
		if price == nil {
			unpriced += tokens
		} else {
			dollars += float64(*price) * float64(tokens)
		}
	}
	p := prices[u.Model]
	add(p.Input, u.Input)
	add(p.Output, u.Output)
	add(p.CacheRead, u.CacheRead)
	add(p.CacheWrite, u.CacheWrite)
	return dollars / 1e6, unpriced
}

// Dollars is an amount of money. It may be written with its sign.
type Dollars float64

func (d *Dollars) read(text []byte) error {
	amount, err := strconv.ParseFloat(strings.TrimPrefix(strings.Trim(string(text), "\"' \n"), "$"), 64)
	if err != nil || amount < 0 || math.IsNaN(amount) || math.IsInf(amount, 0) {
		return errors.New("must be the dollars for a million tokens, such as 3 or 0.25")
	}
	*d = Dollars(amount)
	return nil
}
