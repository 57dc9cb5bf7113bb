package config

import (
	"errors"
	"net/url"
	"strings"
)

// App is the GitHub App that loop posts as.
type App struct {
	ID             int    `json:"id"`
	PrivateKeyFile string `json:"privateKeyFile"`
}

func (c *Config) validateIdentity(p *problems) {
	if p.lines["github.tokenEnv"] == 0 && c.onEnterpriseServer() {
		c.GitHub.TokenEnv = append([]string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}, c.GitHub.TokenEnv...)
	}
	app := c.GitHub.App
	if app == nil {
		return
	}
	if app.ID < 1 && p.lines["github.app.id"] == 0 {
		p.add("github.app.id", "is missing: give the App ID from the App's settings page")
	} else if app.ID < 1 {
		p.add("github.app.id", "must be the App ID from the App's settings page")
	}
	p.applyToName("github.app.privateKeyFile", &app.PrivateKeyFile, func(path string) (string, error) {
		switch {
		case path == "":
			return "", errors.New("is missing: name the .pem file that GitHub gave you")
		case strings.Contains(path, "PRIVATE KEY") || strings.Contains(path, "\n") || pastedKey.MatchString(path):
			return "", errors.New("must be the name of the key's file, and not the key")
		}
		return c.path(path)
	})
}

func (c *Config) onEnterpriseServer() bool {
	u, err := url.Parse(c.GitHub.BaseURL)
	return err == nil && u.Hostname() != "api.github.com" && !strings.HasSuffix(u.Hostname(), ".ghe.com")
}
