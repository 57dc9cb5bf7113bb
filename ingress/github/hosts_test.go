package github_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"loop/ingress/github"
	"loop/ingress/github/fake"
	"loop/spec"
)

// posingAs is a client whose every request, whatever host it names, is answered by a fake with no socket.
func posingAs(t *testing.T, baseURL string) (*fake.Server, *github.Client) {
	hub := fake.New(fake.Options{})
	client, err := github.New(github.Options{BaseURL: baseURL, Token: "dummy-token", Transport: hub.Transport()})
	if err != nil {
		t.Fatal(err)
	}
	return hub, client
}

func TestGraphQLIsFoundOnEveryKindOfGitHub(t *testing.T) {
	for base, want := range map[string]string{
		"https://api.github.com/": "api.github.com/graphql", "https://api.octo.ghe.com": "api.octo.ghe.com/graphql",
		"https://git.example.com/api/v3/": "git.example.com/api/graphql",
	} {
		hub, client := posingAs(t, base)
		pull := hub.AddRepo("octo/app").OpenPull("alice", fake.Pull{Draft: true})
		err := client.MarkReady(t.Context(), pull.Ref())
		if sent := hub.Requests()[1]; err != nil || pull.Pull().Draft || sent.Host+sent.Path != want {
			t.Errorf("%s: %v, after %+v", base, err, sent)
		}
		if err := client.ResolveThread(t.Context(), "octo/app#9", 1); err == nil || !strings.Contains(err.Error(), "Could not resolve") {
			t.Errorf("%s: a refusal with status 200 gave %v", base, err)
		}
	}
}

func TestASpentGraphQLQuotaHoldsUpNothingElse(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/graphql" {
			w.Header().Set("X-RateLimit-Resource", "graphql")
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.Header().Set("X-RateLimit-Reset", fmt.Sprint(time.Now().Add(time.Hour).Unix()))
		}
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // so that a limit is an error, and not a wait
	defer cancel()
	client := clientOf(t, server.URL)
	must(t, client.MarkReady(ctx, "octo/app#1"))
	_, err := client.Repo(ctx, "octo/app")
	must(t, err)
}

func TestAPrivateImageIsFetchedByItsSignedAddressWithNoToken(t *testing.T) {
	hub, client := posingAs(t, "https://api.github.com/")
	attach := func(data string) string {
		return "https://github.com/user-attachments/assets/" + path.Base(hub.Attach(fake.Attachment{Data: []byte(data)}))
	}
	other, source := attach("other"), attach("wanted")
	issue := hub.AddRepo("octo/app").OpenIssue("alice", "Crash", other+" "+source)
	attachments, _ := client.Attachments("https://github.com")
	rendered, err := attachments.Rendered(t.Context(), spec.Object{Kind: spec.ObjectTicket, On: issue.Ref()})
	if err != nil {
		t.Fatal(err)
	}
	data, err := attachments.Fetch(t.Context(), source, rendered)
	if sent := hub.Requests()[1]; err != nil || string(data) != "wanted" || sent.Host != "private-user-images.githubusercontent.com" || sent.Token != "" {
		t.Errorf("got %q and %v, after %+v", data, err, sent)
	}
}

func TestOnEnterpriseServerTheTokenStaysBehindAtARedirect(t *testing.T) {
	hub, client := posingAs(t, "https://git.example.com/api/v3/")
	id := path.Base(hub.Attach(fake.Attachment{Data: []byte("wanted")}))
	first := path.Base(hub.Attach(fake.Attachment{Redirect: "https://media.git.example.com/user/1/files/" + id + "?jwt=signed-" + id}))
	attachments, _ := client.Attachments("https://git.example.com")
	data, err := attachments.Fetch(t.Context(), "https://git.example.com/storage/user/1/files/"+first, nil)
	if sent := hub.Requests(); err != nil || string(data) != "wanted" || sent[0].Token == "" || sent[1].Token != "" {
		t.Errorf("got %q and %v, after %+v", data, err, sent)
	}
}

func TestOnlyGitHubsOwnAttachmentsCount(t *testing.T) {
	const id = "19c8c8f2-0000-45b9-9b1f-af9551e870b8"
	_, client := posingAs(t, "https://api.github.com/")
	attachments, _ := client.Attachments("https://github.com")
	for address, want := range map[string]bool{
		"https://github.com/user-attachments/assets/" + id:                 true,
		"https://github.com/octo/app/assets/12/" + id:                      true,
		"https://user-images.githubusercontent.com/1/2-" + id + ".png":     true,
		"http://github.com/user-attachments/assets/" + id:                  false,
		"https://github.com:8443/user-attachments/assets/" + id:            false,
		"https://github.com.example.com/user-attachments/assets/" + id:     false,
		"https://github.com@example.com/user-attachments/assets/" + id:     false,
		"https://github.com/user-attachments/assets/" + id + "/../../../x": false,
		"https://github.com/octo/app/raw/main/a.png":                       false,
		"https://camo.githubusercontent.com/abc":                           false,
		"https://other.s3.amazonaws.com/a.png":                             false,
	} {
		if attachments.Has(address) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}
