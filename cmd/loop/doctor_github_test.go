package main

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"

	"loop/ingress/github"
	"loop/ingress/github/fake"
)

// setupApp is setupHealthy with an App in place of the token.
func setupApp(t *testing.T) (setupHome, *fake.Server, *fake.Installation) {
	h, hub := setupHealthy(t)
	app := hub.AddApp("helper")
	h.write("loop.env", "THE_LOOP_GH_WEBHOOK_SECRET=dummy-secret\n")
	h.write("app.pem", app.PEM())
	h.write(setupConfigFile, strings.Replace(h.read(setupConfigFile), "github: {", fmt.Sprintf("github: {app: {id: %d, privateKeyFile: ~/app.pem}, ", app.ID), 1))
	return h, hub, app.Install(hub.Repo("octo/app"))
}

func TestDoctorChecksAnApp(t *testing.T) {
	h, hub, _ := setupApp(t)
	out := h.loop(0, "doctor")
	if h.has(out, "ok    app        loop posts as helper[bot]", "has the permissions"); strings.Contains(out, "warn ") {
		t.Errorf("not all is ok:\n%s", out)
	}
	for _, r := range hub.Requests() {
		if r.Method != http.MethodGet && !strings.HasSuffix(r.Path, "/access_tokens") {
			t.Errorf("it sent %s %s", r.Method, r.Path)
		}
	}
	hub.AddRepo("acme/api")
	h.has(h.loop(1, "doctor", "--repo", "acme/api", "--repo", "octo/app"), "not installed on acme/api", "/apps/helper/installations/new", "ok    repo       octo/app")

	_ = os.Chmod("app.pem", 0o644)
	h.has(h.loop(0, "doctor"), "warn  app", "chmod 600")
	h.write(setupConfigFile, strings.Replace(h.read(setupConfigFile), "[hubot]", "", 1))
	h.has(h.loop(1, "doctor"), "nobody is authorized by default")
	h.has(h.loop(2, "run", "--once"), "list your login under authorizedUsers")
	h.write("app.pem", hub.AddApp("other").PEM())
	h.has(h.loop(1, "doctor"), "fail  app        ask GitHub which App this is: GitHub refused the key")
	h.write("app.pem", "dummy")
	h.has(h.loop(1, "doctor"), "app.pem holds no private key")
	h.has(h.loop(2, "config", "validate"), "config.yaml:8: github.app.privateKeyFile", "holds no private key")
}

func TestDoctorAdvisesNoTokenWhenAnAppCannotFetch(t *testing.T) {
	h, _, _ := setupApp(t)
	h.write(setupConfigFile, strings.Replace(h.read(setupConfigFile), "~/{repo}", "~/nowhere/{repo}", 1))
	h.has(h.loop(1, "doctor"), "fail  clone", "give the App read access")
}

func TestDoctorWarnsWhenNoPersonMayAnswer(t *testing.T) {
	h, _, _ := setupApp(t)
	h.write(setupConfigFile, strings.Replace(h.read(setupConfigFile), "[hubot]", "['helper[bot]']", 1))
	h.has(h.loop(0, "doctor"), "warn  users", "lists only bots", "list your login")
}

func TestDoctorNamesTheVariableOfARefusedToken(t *testing.T) {
	h, hub := setupHealthy(t)
	h.write(setupConfigFile, strings.Replace(h.read(setupConfigFile), hub.URL(), hub.URL()+"api/v3/", 1))
	others := strings.Replace(h.read("loop.env"), "dummy-token", "dummy-of-github-com", 1) + "GITHUB_ENTERPRISE_TOKEN=\nGH_ENTERPRISE_TOKEN="
	h.write("loop.env", others)
	h.has(h.loop(1, "doctor"), "refused the token", "came from GH_TOKEN", "in GH_ENTERPRISE_TOKEN")
	h.write("loop.env", others+"dummy-revoked")
	h.has(h.loop(1, "doctor"), "came from GH_ENTERPRISE_TOKEN")
	h.write("loop.env", others+"dummy-token")
	h.has(h.loop(0, "doctor"), "belongs to octocat")
}

func TestDoctorNamesEachMissingPermission(t *testing.T) {
	for _, p := range github.Permissions {
		less, status, says := map[string]string{"write": "read"}[p.Level], 1, "fail  access     octo/app: loop lacks "+p.String()
		if p.Optional {
			status, says = 0, strings.Replace(says, "fail", "warn", 1)
		}
		t.Run("an App without "+p.String(), func(t *testing.T) {
			h, _, installation := setupApp(t)
			installation.SetPermission(p.Key, less)
			h.has(h.loop(status, "doctor"), says, "/settings/installations/")
		})
		t.Run("a fine-grained token without "+p.String(), func(t *testing.T) {
			h, hub := setupHealthy(t)
			h.write("loop.env", strings.Replace(h.read("loop.env"), "dummy-token", "github_pat_dummy", 1))
			hub.SetToken("github_pat_dummy")
			permissions := maps.Clone(hub.AddApp("with-all").Permissions)
			permissions[p.Key], permissions["checks"] = less, ""
			hub.SetPermissions(permissions)
			if p.Key == "checks" { // no such token can have it
				says = "has the permissions that it needs"
			}
			h.has(h.loop(status, "doctor"), says)
			for _, r := range hub.Requests() {
				if r.Method != http.MethodGet && r.Status < 400 {
					t.Errorf("%s %s took effect", r.Method, r.Path)
				}
			}
		})
	}
}
