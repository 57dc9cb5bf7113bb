//go:build github

package github

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"testing"
)

// checkGraphQL returns the faults of each exchange, by GitHub's schema and GraphQL's reference implementation.
func checkGraphQL(t *testing.T, exchanges ...exchange) (faults [][]string) {
	t.Helper()
	type pair struct {
		Request json.RawMessage `json:"request"`
		Answer  json.RawMessage `json:"answer"`
	}
	pairs := []pair{}
	for _, e := range exchanges {
		pairs = append(pairs, pair{e.request, e.answer})
	}
	cmd := exec.Command(installed(t, "node"), "graphql.cjs", installed(t, "node_modules"))
	cmd.Stdin, cmd.Stderr, cmd.Env = bytes.NewReader(must(json.Marshal(pairs))), t.Output(), []string{}
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &faults)
	}
	if err != nil || len(faults) != len(exchanges) {
		t.Fatalf("check GraphQL: %v\n%s", err, out)
	}
	return faults
}
