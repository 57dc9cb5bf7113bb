package sandbox

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"loop/spec/config"
	"loop/tmux/remote/resident"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhatAListAllows(t *testing.T) {
	list := []string{"api.example.test", "*.cdn.test", "model.test:8443", "[2001:db8::1]", "[2001:db8::2]:8443"}
	for address, want := range map[string]bool{
		"api.example.test:443": true, "api.example.test:80": true, "api.example.test:22": false,
		"x.api.example.test:443": false, "api.example.test.other.test:443": false,
		"a.b.cdn.test:443": true, "cdn.test:443": false, "notcdn.test:443": false,
		"model.test:8443": true, "model.test:443": false,
		"[2001:db8::1]:443": true, "[2001:db8::1]:22": false, "[2001:db8::2]:8443": true, "[2001:db8::2]:443": false,
	} {
		if name, port, _ := net.SplitHostPort(address); isListed(list, name, port) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}

func TestAnAddressIsBounded(t *testing.T) {
	const longestIPv6 = "2001:0db8:0000:0000:0000:ffff:198.151.100.200"
	for name, want := range map[string]bool{
		":": false, "::": true, longestIPv6: true, longestIPv6 + "0": false,
		"a": true, strings.Repeat("a", 253): true, strings.Repeat("a", 254): false,
	} {
		if isAddress(name, "443") != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}

func TestAListReplacesTheDefaultUnlessItNamesIt(t *testing.T) {
	for list, want := range map[*[]string]string{
		new([]string): "model.test:8443 api.anthropic.com pypi.org", {}: "", {"own.test"}: "own.test",
		{"default", "own.test"}: "model.test:8443 api.anthropic.com pypi.org own.test",
	} {
		s := Sandbox{Host: config.Host{AllowHosts: *list}, Profile: "claude", Getenv: func(string) string { return "https://model.test:8443/v1" }}
		reached := slices.DeleteFunc(strings.Fields("model.test:8443 api.anthropic.com api.openai.com pypi.org own.test default"), func(name string) bool {
			return !slices.Contains(s.Allowed(), name)
		})
		if got := strings.Join(reached, " "); got != want {
			t.Errorf("%#v allows %q", *list, got)
		}
	}
}

// startProxy returns a sandbox's proxy, which itself goes through via unless that is nil.
func startProxy(t *testing.T, via *url.URL, allow ...string) (Sandbox, *url.URL) {
	s := Sandbox{Host: config.Host{AllowHosts: allow}, Folder: resident.Folder(t.TempDir())}
	check(t, s.Allow())
	server := httptest.NewServer(newProxy(s.Folder, func(*http.Request) (*url.URL, error) { return via, nil }))
	t.Cleanup(server.Close)
	address, err := url.Parse(server.URL)
	check(t, err)
	return s, address
}

func TestTheProxyReachesWhatIsListedAndNotesTheRest(t *testing.T) {
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		var visits atomic.Int64
		site := start(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "visit ", visits.Add(1)) }))
		defer site.Close()
		address := site.Listener.Addr().String()
		get := func(proxy *url.URL) string {
			transport := site.Client().Transport.(*http.Transport).Clone()
			transport.Proxy, transport.DisableKeepAlives = http.ProxyURL(proxy), true
			response, err := (&http.Client{Transport: transport}).Get(site.URL)
			if err != nil {
				return err.Error()
			}
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			return response.Status + " " + string(body)
		}
		s, proxy := startProxy(t, nil, "other.test")
		if got := get(proxy) + get(proxy); strings.Count(got, "Forbidden") != 2 || visits.Load() != 0 || !slices.Equal(s.Refused(), []string{address}) {
			t.Errorf("unlisted: %s; refused %v", got, s.Refused())
		}
		_, behind := startProxy(t, proxy, address)
		if get(behind); visits.Load() != 0 {
			t.Error("the operator's own proxy was passed over")
		}
		s.AllowHosts = []string{address}
		check(t, s.Allow())
		if got := get(proxy) + ", " + get(behind); got != "200 OK visit 1, 200 OK visit 2" {
			t.Errorf("listed: %s", got)
		}
	}
}

func TestNoMountShowsWhatIsPrivate(t *testing.T) {
	root := t.TempDir()
	path := func(name string) string { return filepath.Join(root, name) }
	for _, dir := range []string{"home/state/places", "home/tools"} {
		check(t, os.MkdirAll(path(dir), 0o700))
	}
	check(t, os.Symlink(path("home"), path("link")))
	for name, want := range map[string]string{
		"home": "would see", "link": "would see", ".": "would see", "home/state/places": "is in stateDir", "missing": "cannot be given", "home/tools": "<nil>",
	} {
		s := Sandbox{Host: config.Host{ReadOnly: []string{path(name)}}, StateDir: path("home/state"), Private: []string{path("home"), ""}}
		if _, err := s.mounts(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}

func TestOnlyTheSignInLeavesTheOperatorsHome(t *testing.T) {
	home := t.TempDir()
	check(t, os.Mkdir(filepath.Join(home, ".claude"), 0o700))
	for name, text := range map[string]string{
		".claude/.credentials.json": `{"token":"dummy"}`, ".claude/history.jsonl": "private",
		".claude.json": `{"oauthAccount":{"id":1},"projects":{"private":{}},"mcpServers":{"private":{}}}`,
	} {
		check(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
	}
	var got string
	for _, file := range (Sandbox{Profile: "claude", Getenv: func(name string) string { return map[string]string{"HOME": home}[name] }}).SignInFiles() {
		got += fmt.Sprintf("%s %s\n", file.Name, file.Data)
	}
	if want := ".claude/.credentials.json {\"token\":\"dummy\"}\n.claude.json {\"oauthAccount\":{\"id\":1}}\n"; got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestAConnectionEndsWithItsEntry(t *testing.T) {
	for name, start := range map[string]func(http.Handler) *httptest.Server{"plain": httptest.NewServer, "tunnel": httptest.NewTLSServer} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			}))
			defer site.Close()
			s, proxy := startProxy(t, nil, site.Listener.Addr().String())
			client := site.Client()
			client.Transport.(*http.Transport).Proxy, client.Timeout = http.ProxyURL(proxy), 20*time.Second
			response, err := client.Get(site.URL)
			check(t, err)
			defer response.Body.Close()
			s.AllowHosts = []string{"other.test"}
			check(t, s.Allow())
			if _, err := io.ReadAll(response.Body); os.IsTimeout(err) {
				t.Error("the connection stayed open")
			}
		})
	}
}

func TestAnAddressOnLoopbackIsRefused(t *testing.T) {
	for _, c := range []struct {
		entry, server string
		refused       bool
	}{
		{"default", "http://localhost:4000", true}, {"own.test", "http://[::1]:4000", true},
		{"127.0.0.1:4000", "", true}, {"default", "http://model.test:4000", false},
	} {
		s := Sandbox{Host: config.Host{AllowHosts: []string{c.entry}}, Folder: resident.Folder(t.TempDir()), Profile: "claude", Getenv: func(string) string { return c.server }}
		if _, err := s.keeper(); strings.Contains(fmt.Sprint(err), "its own loopback") != c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
