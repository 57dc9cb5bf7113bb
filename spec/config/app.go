package config

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"loop/spec"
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

// LacksUsers reports that some repository has no authorizedUsers, and that self, whom loop posts as, cannot stand in for them.
func (c *Config) LacksUsers(self string) bool {
	inherits := func(repo string) bool { return c.Overrides[repo].AuthorizedUsers == nil }
	return (len(c.Repos) == 0 || slices.ContainsFunc(c.Repos, inherits)) && c.topPolicy(self).AuthorizedUsers == nil
}

// OnlySelfCanAnswer reports that self, whom loop posts as, is the one person who may steer.
// GitHub notifies nobody of their own comment, so no question would reach anyone.
func (c *Config) OnlySelfCanAnswer(self string) bool {
	people := slices.DeleteFunc(slices.Clone(c.topPolicy(self).AuthorizedUsers), spec.IsBot)
	return len(people) > 0 && !slices.ContainsFunc(people, func(login string) bool { return !strings.EqualFold(login, self) })
}

// Key is an App's private key.
type Key struct {
	RSA     *rsa.PrivateKey
	Text    string // lines of base64: those of the file, and those of the key as PKCS#1 and as PKCS#8
	Exposed bool   // other users may read the file
}

var (
	// pemBlock is looser than encoding/pem: a key that went through a form or a variable may be indented, or on one line.
	pemBlock  = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)(?:-----END |$)`)
	pastedKey = regexp.MustCompile(`^(MII|LS0tLS1CRUdJTi)[A-Za-z0-9+/]{50}`)
)

// ReadKey reads the App's key. Its errors repeat nothing of the file.
func (a *App) ReadKey() (Key, error) {
	key, err := readKey(a.PrivateKeyFile)
	if err != nil {
		return Key{}, fmt.Errorf("github.app.privateKeyFile: %s %w", a.PrivateKeyFile, err)
	}
	return key, nil
}

// pemLines returns a key as GitHub and as openssl write it, since a copy need not have the form of loop's file.
func pemLines(key *rsa.PrivateKey) (lines []string) {
	pkcs8, _ := x509.MarshalPKCS8PrivateKey(key) // it has been parsed
	for _, der := range [][]byte{x509.MarshalPKCS1PrivateKey(key), pkcs8} {
		for line := range slices.Chunk(der, 48) { // 64 characters
			lines = append(lines, base64.StdEncoding.EncodeToString(line))
		}
	}
	return lines
}

func readKey(path string) (Key, error) {
	const fix = `: name the .pem file from "Generate a private key" on the App's settings page`
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Key{}, errors.New("does not exist" + fix)
	case err == nil && (!info.Mode().IsRegular() || info.Size() > maxFile):
		return Key{}, errors.New("is not a key's file" + fix)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Key{}, fmt.Errorf("cannot be read (%w): let loop's user read it", errors.Unwrap(err))
	}
	text, _ := DecodeText(data) // what is not text holds no key
	problem := "holds no private key" + fix
	for _, block := range pemBlock.FindAllStringSubmatch(text, -1) {
		label, lines := block[1], strings.Fields(strings.NewReplacer(`\r`, " ", `\n`, " ").Replace(block[2]))
		der, _ := base64.StdEncoding.DecodeString(strings.Join(lines, "")) // a part of a key does not parse
		parsed, err := x509.ParsePKCS8PrivateKey(der)
		if err != nil {
			parsed, err = x509.ParsePKCS1PrivateKey(der)
		}
		key, isRSA := parsed.(*rsa.PrivateKey)
		switch {
		case err == nil && isRSA:
			return Key{RSA: key, Text: strings.Join(append(lines, pemLines(key)...), "\n"), Exposed: info.Mode()&0o077 != 0}, nil
		case strings.Contains(label, "ENCRYPTED") || slices.Contains(lines, "Proc-Type:"):
			problem = "has a passphrase, which loop cannot ask for: save a copy without one, with `openssl rsa`"
		case err != nil && (label == "RSA PRIVATE KEY" || label == "PRIVATE KEY"):
			problem = "holds a key that is damaged or cut short: copy the file again"
		case strings.HasSuffix(label, "PRIVATE KEY"):
			problem = "holds another kind of key than an App's, such as one for ssh" + fix
		}
	}
	return Key{}, errors.New(problem)
}
