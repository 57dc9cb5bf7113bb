package config

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"loop/spec"
)

// Price is what a million tokens of each kind cost.
type Price struct {
	Input      Dollars `json:"input"`
	Output     Dollars `json:"output"`
	CacheRead  Dollars `json:"cacheRead"`
	CacheWrite Dollars `json:"cacheWrite"`
}

// Prices has the price of each model, under the name that its agent's transcript gives it.
type Prices map[string]Price

// Cost returns what a model's tokens cost, if the model has a price.
func (prices Prices) Cost(u spec.Usage) (dollars float64, isPriced bool) {
	p, isPriced := prices[u.Model]
	return float64(p.Input*Dollars(u.Input)+p.Output*Dollars(u.Output)+p.CacheRead*Dollars(u.CacheRead)+p.CacheWrite*Dollars(u.CacheWrite)) / 1e6, isPriced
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
