package host_test

import (
	"strings"
	"time"

	"loop/spec/host"
)

var scriptChecks = map[string]func(*suite){
	"a script runs in the workspace, and its failure is no error": func(s *suite) {
		w := s.prepare(1)
		run := func(text string, timeout time.Duration) host.Result {
			script := host.Script{Item: launchID(1).Item, Dir: w.Dir, Text: text, Stdin: "given\n", Port: 4100, Timeout: timeout}
			return must[host.Result](s)(s.host.Run(s.Context(), must[host.Script](s)(script, nil)))
		}
		failed := run(`git branch --show-current; echo "$THE_LOOP_PORT"; cat >&2; exit 7`, time.Minute)
		s.equal("the status", failed.Status, 7)
		s.equal("the output", strings.TrimSpace(failed.Output), "loop/1\n4100\ngiven")

		long := run("seq 100000", time.Minute)
		s.equal("the end of a long output is kept", len(long.Output) <= host.MaxOutput && strings.HasSuffix(strings.TrimSpace(long.Output), "\n100000"), true)
		s.equal("one that never ends timed out", run("sleep 600", 100*time.Millisecond).TimedOut, true)
	},
}
