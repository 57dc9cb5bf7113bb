package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"loop/spec"
	"loop/tmux/remote/resident"
	"loop/tmux/remote/wire"
)

const (
	// These are in the keeper's folder, out of the sandbox's sight.
	proxyFile, allowedFile, refusedFile = "proxy.sock", "allowed", "refused"
	// maxRefusals is how many addresses of one item go to the ledger.
	maxRefusals = 100
	connectWait = 30 * time.Second
	// recheckEvery is how long a connection can outlast its entry in the list.
	recheckEvery = time.Second
)

// Allow gives the proxy its list, which also ends the connections that it no longer covers.
func (s Sandbox) Allow() error {
	list := strings.Join(s.Allowed(), "\n")
	if before, err := os.ReadFile(s.Folder.Path(allowedFile)); err == nil && string(before) == list {
		return nil
	}
	return renameio.WriteFile(s.Folder.Path(allowedFile), []byte(list), 0o600, renameio.WithTempDir(string(s.Folder)))
}

// Refused returns each address that the proxy has refused, oldest first.
func (s Sandbox) Refused() []string { return readLines(s.Folder.Path(refusedFile)) }

// readLines returns nothing for a file that cannot be read, so that such a list allows nothing.
func readLines(path string) []string {
	text, _ := os.ReadFile(path)
	return strings.Fields(string(text))
}

type proxy struct {
	folder   resident.Folder
	upstream func(*http.Request) (*url.URL, error) // the operator's own proxy
	plain    *httputil.ReverseProxy
	noting   sync.Mutex
}

func newProxy(folder resident.Folder, upstream func(*http.Request) (*url.URL, error)) *proxy {
	return &proxy{folder: folder, upstream: upstream, plain: &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport:     &http.Transport{Proxy: upstream, DialContext: (&net.Dialer{Timeout: connectWait}).DialContext, DisableCompression: true, IdleConnTimeout: time.Minute},
		FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	}}
}

var addressSyntax = regexp.MustCompile(`^([a-z0-9][a-z0-9._-]*|\[[0-9a-f:.]+\]):\d{1,5}$`)

// isAddress bounds what a refusal can bring into the ledger. It checks the lengths
// itself, since a regular expression that counts them takes much memory.
func isAddress(name, port string) bool {
	const maxName, minIPv6, maxIPv6 = 253, 2, 45
	if strings.Contains(name, ":") && (len(name) < minIPv6 || len(name) > maxIPv6) {
		return false
	}
	return len(name) <= maxName && addressSyntax.MatchString(net.JoinHostPort(name, port))
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, port := strings.ToLower(r.URL.Hostname()), cmp.Or(r.URL.Port(), "80")
	address := net.JoinHostPort(name, port)
	listed := func() bool { return isListed(readLines(p.folder.Path(allowedFile)), name, port) }
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	go func() {
		defer cancel()
		for spec.Sleep(ctx, recheckEvery) == nil && listed() {
		}
	}()
	r = r.WithContext(ctx)
	switch {
	case !isAddress(name, port) || r.Method != http.MethodConnect && r.URL.Scheme != "http":
		http.Error(w, "loop's proxy takes CONNECT, and requests for http:// addresses", http.StatusBadRequest)
	case !listed():
		p.noteRefusal(address)
		http.Error(w, "loop's sandbox does not reach "+address+": the operator can add it to the host's allowHosts, as in [default, "+address+"]", http.StatusForbidden)
	case r.Method != http.MethodConnect:
		p.plain.ServeHTTP(w, r)
	default:
		p.tunnel(w, r, address)
	}
}

// isListed takes an entry without a port for 80 and 443, and *.NAME for every host under NAME.
func isListed(list []string, name, port string) bool {
	return slices.ContainsFunc(list, func(entry string) bool {
		address := url.URL{Host: entry}
		pattern, only := address.Hostname(), address.Port()
		suffix, isWild := strings.CutPrefix(pattern, "*")
		portFits := only == port || only == "" && (port == "80" || port == "443")
		return portFits && (pattern == name || isWild && strings.HasSuffix(name, suffix))
	})
}

func (p *proxy) noteRefusal(address string) {
	p.noting.Lock()
	defer p.noting.Unlock()
	path := p.folder.Path(refusedFile)
	if noted := readLines(path); len(noted) < maxRefusals && !slices.Contains(noted, address) {
		// The refusal stands even if it cannot be noted.
		_ = renameio.WriteFile(path, []byte(strings.Join(append(noted, address), "\n")), 0o600, renameio.WithTempDir(string(p.folder)))
	}
}

func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request, address string) {
	server, err := p.dial(r.Context(), address)
	if err != nil {
		http.Error(w, "loop's proxy cannot reach "+address+": "+err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, early, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer context.AfterFunc(r.Context(), func() { client.Close(); server.Close() })()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n") // if either fails, the splice ends at once
	_, _ = io.CopyN(server, early, int64(early.Reader.Buffered()))
	wire.Splice(client, server)
}

func (p *proxy) dial(ctx context.Context, address string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: connectWait}
	via, err := p.upstream(&http.Request{URL: &url.URL{Scheme: "https", Host: address}})
	var conn net.Conn
	switch {
	case err != nil:
		return nil, errors.New("the operator's HTTPS_PROXY is not an address") // err may quote its password
	case via == nil:
		return dialer.DialContext(ctx, "tcp", address)
	case via.Scheme == "https":
		conn, err = (&tls.Dialer{NetDialer: dialer}).DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "443")))
	default:
		conn, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "80")))
	}
	if err != nil {
		return nil, err
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, _ := via.User.Password(); via.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	defer time.AfterFunc(connectWait, func() { conn.Close() }).Stop()
	_ = request.Write(conn) // then there is no answer either
	// Nothing follows the answer until the client has spoken, so the buffer holds no more than it.
	answer, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // the body is the tunnel
	if err == nil && answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("the operator's proxy answered %s", answer.Status)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}
