package config

import (
	"errors"
	"net/url"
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
