package environ

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// proxyNames are each read in upper and in lower case, and programs differ in which they prefer.
var proxyNames = []string{"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"}

// proxySetting returns a variable of proxyNames. Either spelling in env.file wins over both in the process.
func (b *Boundary) proxySetting(name string) (value string, inFile bool) {
	lower := strings.ToLower(name)
	_, hasUpper := b.file[name]
	if _, hasLower := b.file[lower]; hasUpper || hasLower {
		return cmp.Or(b.file[name], b.file[lower]), true
	}
	return cmp.Or(b.process[name], b.process[lower]), false
}

// ForGit is Scrubbed, with the proxy and the certificates that env.file names.
func (b *Boundary) ForGit() []string {
	env := b.Scrubbed()
	set := func(name, value string) {
		env = append(slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }), name+"="+value)
	}
	for _, name := range proxyNames {
		if value, inFile := b.proxySetting(name); inFile {
			set(name, value)
			set(strings.ToLower(name), value)
		}
	}
	if file := b.file["SSL_CERT_FILE"]; file != "" {
		set("SSL_CERT_FILE", file)
		set("GIT_SSL_CAINFO", file) // most builds of git ignore the other
	}
	return env
}

// Transport is the network for loop's own requests, with the same proxy and certificates.
func (b *Boundary) Transport() (*http.Transport, error) {
	var settings httpproxy.Config
	for name, field := range map[string]*string{"HTTPS_PROXY": &settings.HTTPSProxy, "HTTP_PROXY": &settings.HTTPProxy, "NO_PROXY": &settings.NoProxy} {
		value, inFile := b.proxySetting(name)
		if inFile && name != "NO_PROXY" && value != "" && !isProxyAddress(value) { // it would be passed over in silence
			return nil, fmt.Errorf("%s in env.file is not an address: write it as http://HOST:PORT, and percent-encode any password", name)
		}
		*field = value
	}
	proxyFor := settings.ProxyFunc()
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) }

	if file := b.file["SSL_CERT_FILE"]; file != "" {
		certificates, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("read SSL_CERT_FILE of env.file: %w", err)
		}
		roots, _ := x509.SystemCertPool() // without the system's, the file's are the only ones
		roots = cmp.Or(roots, x509.NewCertPool())
		if !roots.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("SSL_CERT_FILE of env.file holds no certificate: %s must be in PEM form", file)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return transport, nil
}

func isProxyAddress(text string) bool {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	address, err := url.Parse(text)
	return err == nil && address.Hostname() != ""
}
