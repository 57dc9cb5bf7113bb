package github_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"loop/ingress/github"
	"loop/spec"
)

func TestABranchWithNothingToMergeIsToldApart(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusUnprocessableEntity)
		_, _ = io.WriteString(w, `{"message": "Validation Failed",
			"errors": [{"resource": "PullRequest", "code": "custom", "message": "No commits between main and loop/7"}]}`)
	}))
	defer server.Close()
	client, err := github.New(github.Options{BaseURL: server.URL, Token: "dummy-token"})
	if err != nil {
		t.Fatal(err)
	}
	_, err = client.CreatePull(t.Context(), "octo/app", spec.Ticket{Title: "Fix", Branch: "loop/7", Base: "main"})
	if !errors.Is(err, github.ErrNoCommits) || !github.Permanent(err) {
		t.Errorf("got %v", err)
	}
}
