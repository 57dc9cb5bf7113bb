// Package scenarios tells end-to-end stories: the real binary, SQLite, tmux, git
// and HTTP, with only GitHub and the agent faked. Each ends with a replay.
package scenarios

import (
	"os"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/harness"
)

const user = harness.User

var binary string

func TestMain(m *testing.M) {
	mimic.Main()
	os.Exit(harness.Main(m, &binary))
}

func newWorld(t *testing.T) *harness.World {
	t.Parallel()
	return harness.New(t, binary, fake.Options{})
}
