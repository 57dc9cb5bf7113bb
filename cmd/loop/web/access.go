package web

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

const (
	keyFile      = "web.key"
	minKeyLength = 16
	cookieLife   = 365 * 24 * time.Hour
)

var headers = map[string]string{
	"Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
}

// keyIn returns a state directory's key. It is kept, so that a bookmark and a scraper outlive a restart.
func keyIn(stateDir string) (string, error) {
	path := filepath.Join(stateDir, keyFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		text = []byte(rand.Text() + "\n")
		err = errors.Join(os.MkdirAll(stateDir, 0o700), renameio.WriteFile(path, text, 0o600))
	}
	key := strings.TrimSpace(string(text))
	if err == nil && (len(key) < minKeyLength || url.QueryEscape(key) != key) {
		err = fmt.Errorf("%s must hold %d or more letters and digits: delete it to get a new key", path, minKeyLength)
	}
	return key, err
}

// URL is the address, with its key, of a state directory's page that listens at an address.
func URL(address, stateDir string) (string, error) {
	key, err := keyIn(stateDir)
	return urlOf(address, key), err
}

func urlOf(address, key string) string {
	host, port, _ := net.SplitHostPort(address) // it has been checked
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port) + "/?key=" + key
}

// guard lets through only a request that has the key, and that names this machine.
func (s *Site) guard(next http.Handler) http.HandlerFunc {
	// A browser shares a host's cookies among its ports.
	cookieName := fmt.Sprint("loop-key-", s.Addr().(*net.TCPAddr).Port)
	isKey := func(text string) bool { return subtle.ConstantTimeCompare([]byte(text), []byte(s.key)) == 1 }
	return func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		inCookie := slices.ContainsFunc(r.CookiesNamed(cookieName), func(c *http.Cookie) bool { return isKey(c.Value) })
		inAddress := isKey(r.URL.Query().Get("key"))
		switch {
		case !inCookie && !inAddress && (!strings.EqualFold(scheme, "Bearer") || !isKey(token)):
			w.Header().Set("WWW-Authenticate", `Bearer realm="loop"`)
			http.Error(w, "This page needs its key. Open the address that `loop web` prints.", http.StatusUnauthorized)
		case !s.isOwnName(r):
			http.Error(w, "This page is not served under that name. If the name is yours, add it to web.hosts.", http.StatusForbidden)
		default:
			if inAddress {
				http.SetCookie(w, &http.Cookie{Name: cookieName, Value: s.key, Path: "/", MaxAge: int(cookieLife.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode})
			}
			next.ServeHTTP(w, r)
		}
	}
}

// isOwnName refuses a name that a stranger's DNS has pointed at this machine.
func (s *Site) isOwnName(r *http.Request) bool {
	name := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	local := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	ip := net.ParseIP(name)
	return name == "localhost" || name != "" && name == s.name || ip.IsLoopback() || ip.Equal(local.IP) || slices.Contains(s.Config().Web.Hosts, name)
}

// Exposed is the warning for a site that IsExposed.
const Exposed = "other machines can reach the page, and its key travels unencrypted; use it only inside a VPN or a tunnel"

func (s *Site) IsExposed() bool { return !s.Addr().(*net.TCPAddr).IP.IsLoopback() }
