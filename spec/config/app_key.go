package config

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
)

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
