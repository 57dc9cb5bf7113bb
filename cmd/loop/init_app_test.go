package main

import (
	"bufio"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/google/go-cmp/cmp"

	"loop/ingress/github/fake"
	"loop/spec/config"
)

// startInitApp runs `loop init --app` until it prints its address. wait returns the rest, once it has exited with status.
func startInitApp(h setupHome, flags ...string) (address string, wait func(status int) string) {
	h.Helper()
	reader, writer := io.Pipe()
	exited := make(chan int, 1)
	go func() {
		defer writer.Close()
		exited <- run(append([]string{"init", "--app"}, flags...), strings.NewReader(""), writer, writer)
	}()
	out := bufio.NewReader(reader)
	start, err := out.ReadString('?')
	state, _ := out.ReadString('\n')
	if err != nil {
		h.Fatalf("no address in:\n%s", start)
	}
	return strings.TrimSpace(start[strings.Index(start, "http://"):] + state), func(status int) string {
		h.Helper()
		rest, _ := io.ReadAll(out)
		if got := <-exited; got != status {
			h.Fatalf("exit %d, want %d\n%s", got, status, rest)
		}
		return string(rest)
	}
}

// browse gets a page, or posts a form to it, and follows redirects.
func browse(h setupHome, status int, address string, form url.Values) string {
	h.Helper()
	get := http.Get
	if form != nil {
		get = func(address string) (*http.Response, error) { return http.PostForm(address, form) }
	}
	resp, err := get(address)
	if err != nil {
		h.Fatal(err)
	}
	defer resp.Body.Close()
	page, _ := io.ReadAll(resp.Body)
	if resp.StatusCode != status {
		h.Fatalf("%s: status %d, want %d\n%s", address, resp.StatusCode, status, page)
	}
	return string(page)
}

// submitManifest presses a button on loop's page, and returns the address to which GitHub sends the browser back.
func submitManifest(h setupHome, address, button string) string {
	h.Helper()
	find := func(page, pattern string) string {
		match := regexp.MustCompile(pattern).FindStringSubmatch(page)
		if match == nil {
			h.Fatalf("no %s in:\n%s", pattern, page)
		}
		return html.UnescapeString(match[1])
	}
	page := browse(h, http.StatusOK, address, nil)
	form := url.Values{"manifest": {find(page, `name="manifest" value="(.*?)"`)}}
	return find(browse(h, http.StatusOK, find(page, `formaction="([^"]*)">Create it for `+button), form), `href="(.*?)"`)
}

func TestInitAppExtendsAConfiguration(t *testing.T) {
	h, hub := setupHealthy(t)
	before := "# Mine.\n" + h.read(setupConfigFile)
	h.write("dotfiles/loop.yaml", before)
	h.write(".config/loop/app.pem", "another key")
	_ = os.Remove(setupConfigFile)
	if err := os.Symlink("../../dotfiles/loop.yaml", setupConfigFile); err != nil {
		t.Fatal(err)
	}
	address, wait := startInitApp(h)
	root, _, _ := strings.Cut(address, "?")
	browse(h, http.StatusForbidden, root, nil)
	back := submitManifest(h, address, "the organization octo")
	browse(h, http.StatusForbidden, back+"x", nil)
	hub.Fail(fake.Fault{Path: "conversions", Status: 500})
	h.has(browse(h, http.StatusBadGateway, back, nil), "Reload this page")
	h.has(browse(h, http.StatusOK, back, nil), "Install")
	install := hub.URL() + "apps/loop-octo/installations/new"
	out := wait(0)
	h.has(out, "ssh -N -L", "Created the App loop-octo", install)

	app := hub.Apps()[0]
	want := map[string]string{"metadata": "read", "issues": "write", "pull_requests": "write", "contents": "write", "actions": "read", "checks": "read", "statuses": "read"}
	if diff := cmp.Diff(want, app.Permissions); diff != "" || app.Owner != "octo" || app.Public {
		t.Errorf("owner %s, public %v\n%s", app.Owner, app.Public, diff)
	}
	info, err := os.Stat(".config/loop/app-2.pem")
	if err != nil || info.Mode().Perm() != 0o600 || h.read(".config/loop/app-2.pem") != app.PEM() || h.read(".config/loop/app.pem") != "another key" || strings.Contains(out, "PRIVATE") {
		t.Errorf("the key: %v, %v", info, err)
	}
	added := fmt.Sprintf(`app: {id: %d, privateKeyFile: "app-2.pem"}, `, app.ID)
	if got := h.read("dotfiles/loop.yaml"); got != strings.Replace(before, "github: {", "github: {"+added, 1) {
		t.Errorf("the configuration became:\n%s", got)
	}
	h.has(h.loop(1, "doctor"), "not installed", install)
	browse(h, http.StatusOK, install, url.Values{})
	h.has(h.loop(0, "doctor"), "loop posts as loop-octo[bot]", "has the permissions")
	h.has(h.loop(2, "init", "--app"), "already names App")
}

func TestInitAppAuthorizesThePersonWhoRanIt(t *testing.T) {
	for _, c := range []struct {
		token, repos, button, says string
		users                      []string
	}{
		{"dummy-token", "octo/app", "the organization octo", "Only octocat may", []string{"octocat"}},
		{"", "octocat/app", "my own account", "Only octocat may", []string{"octocat"}},
		{"", "octo/app", "the organization octo", "List your login under authorizedUsers", nil},
		{"dummy-token", "octo/app", "octocat", "so octo cannot install it yet", []string{"octocat"}},
		{"dummy-token", "octo/app acme/api", "the organization acme", "1. Install it", []string{"octocat"}},
	} {
		t.Run(c.says, func(t *testing.T) {
			h, hub := setupHealthy(t)
			t.Setenv("GH_TOKEN", c.token)
			h.write(setupConfigFile, "repos: "+c.repos+"\ngithub:\n  baseURL: "+hub.URL())
			address, wait := startInitApp(h)
			browse(h, http.StatusOK, submitManifest(h, address, c.button), nil)
			h.has(wait(0), c.says)
			if cfg := h.config(); !slices.Equal(cfg.AuthorizedUsers, c.users) || hub.Apps()[0].Public != (len(cfg.Repos) > 1) {
				t.Errorf("users %v, public %v", cfg.AuthorizedUsers, hub.Apps()[0].Public)
			}
		})
	}
}

func TestInitAppDoesNotTakeAPersonForAnOrganization(t *testing.T) {
	h, hub := setupHealthy(t)
	h.write(setupConfigFile, "repos: octocat/app acme/api\nauthorizedUsers: [Octocat]\ngithub:\n  baseURL: "+hub.URL())
	address, wait := startInitApp(h)
	page := browse(h, http.StatusOK, address, nil)
	if h.has(page, "the organization acme"); strings.Contains(page, "/organizations/octocat/") {
		t.Errorf("a button leads to a page that GitHub does not have:\n%s", page)
	}
	browse(h, http.StatusOK, submitManifest(h, address, "my own account"), nil)
	wait(0)
}

func TestInitAppKeepsTheKeyIfTheConfigurationBreaksMeanwhile(t *testing.T) {
	h, hub := setupHealthy(t)
	address, wait := startInitApp(h)
	h.write(setupConfigFile, "lable: x\n")
	browse(h, http.StatusOK, submitManifest(h, address, "my own account"), nil)
	h.has(wait(1), "was not changed", `app: {id: 1001, privateKeyFile: "app.pem"}`, "/installations/new")
	if h.read(".config/loop/app.pem") != hub.Apps()[0].PEM() || h.read(setupConfigFile) != "lable: x\n" {
		t.Error("the key or the file is lost")
	}
}

func TestInitAppWritesAFirstConfiguration(t *testing.T) {
	h := newSetupHome(t)
	hub, err := fake.Start(fake.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer hub.Close()
	// A first configuration is for github.com, or a server behind https, so the fake stands in by way of the template.
	original := starterTemplate
	defer func() { starterTemplate = original }()
	starterTemplate = template.Must(template.New("").Parse(original.Root.String() + "github:\n  baseURL: " + hub.URL() + "\n"))
	h.has(h.loop(2, "init", "--app"), "no git remote")

	address, wait := startInitApp(h, "--repo", "octocat/app")
	browse(h, http.StatusOK, submitManifest(h, address, "my own account"), nil)
	h.has(wait(0), "Wrote ", "for octocat/app", "Install it")
	if cfg := h.config(); *cfg.GitHub.App != (config.App{ID: 1001, PrivateKeyFile: h.dir + "/.config/loop/app.pem"}) || !slices.Equal(cfg.AuthorizedUsers, []string{"octocat"}) {
		t.Errorf("the configuration is:\n%s", h.read(setupConfigFile))
	}
}

func TestInitSaysThatNoQuestionWillNotify(t *testing.T) {
	h := newSetupHome(t)
	h.has(h.loop(0, "init", "--repo", "a/b"), "notifies nobody of their own comment", "loop init --app", "bot account")
}
