package environ_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loop/spec/config"
	"loop/tmux/environ"
)

func withEnvFile(t *testing.T, text string, process ...string) *environ.Boundary {
	t.Helper()
	cfg := config.Default()
	cfg.Env.File = filepath.Join(t.TempDir(), "env")
	if err := os.WriteFile(cfg.Env.File, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	b, err := environ.New(cfg, process, nil)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestWhichProxyIsChosen(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "http://shell:1",
		"HTTPS_PROXY=file:2":              "http://file:2",
		"https_proxy=socks5://file:2":     "socks5://file:2",
		"HTTPS_PROXY=":                    "<nil>",
		"no_proxy=.example":               "<nil>",
		"HTTPS_PROXY=http://me:p%w@file:": "HTTPS_PROXY in env.file is not an address: write it as http://HOST:PORT, and percent-encode any password",
	} {
		transport, err := withEnvFile(t, text, "https_proxy=http://shell:1").Transport()
		got := fmt.Sprint(err)
		if err == nil {
			proxy, _ := transport.Proxy(httptest.NewRequest(http.MethodGet, "https://github.example/", nil))
			got = fmt.Sprint(proxy)
		}
		if got != want {
			t.Errorf("with %q: got %s, want %s", text, got, want)
		}
	}
}

func TestCertificatesFromTheEnvFile(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	file := filepath.Join(t.TempDir(), "ours.pem")
	b := withEnvFile(t, "SSL_CERT_FILE="+file)
	if _, err := b.Transport(); err == nil || !strings.Contains(err.Error(), "SSL_CERT_FILE") {
		t.Errorf("with no such file: %v", err)
	}
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	transport, err := b.Transport()
	if err != nil {
		t.Fatal(err)
	}
	response, err := (&http.Client{Transport: transport}).Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if !slices.Contains(b.ForGit(), "GIT_SSL_CAINFO="+file) {
		t.Errorf("git gets %q", b.ForGit())
	}
}
