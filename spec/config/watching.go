package config

import (
	"errors"
	"math"
	"net/url"
	"strconv"
	"strings"

	"loop/spec"
)

// Report names the issue on which the daemon keeps the report up to date.
type Report struct {
	Issue string `json:"issue"`
}

// Web says where the page is served.
type Web struct {
	Listen string   `json:"listen,omitempty"` // if it is empty, the daemon serves no page
	Hosts  []string `json:"hosts,omitempty"`  // other names under which it may be asked for
}

func (c *Config) validateWatching(p *problems) {
	p.applyToName("report.issue", &c.Report.Issue, func(text string) (string, error) {
		ref, err := spec.ParseRef(text, c.Repos)
		if err != nil && text != "" {
			return "", errors.New("must be owner/repo#N, or an issue's URL")
		}
		return string(ref), nil
	})
	if c.Web.Listen != "" {
		p.applyToName("web.listen", &c.Web.Listen, ListenAddress)
	}
	p.applyToList("web.hosts", &c.Web.Hosts, endsWord, pageHost)
}

// pageHost returns the name in a host or a URL.
func pageHost(text string) (string, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || strings.Contains(u.Host, "*") {
		return "", errors.New("must be one host's name, such as desk.example.com")
	}
	return strings.ToLower(u.Hostname()), nil
}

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
