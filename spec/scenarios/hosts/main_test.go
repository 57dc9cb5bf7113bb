package hosts_test

import (
	"os"
	"testing"

	"loop/spec/scenarios/harness"
)

var binary string

func TestMain(m *testing.M) { os.Exit(harness.Main(m, &binary)) }
