package main

import (
	"strings"
	"testing"

	"loop/ingress/github/fake"
)

// wantPrinted runs a command, and checks that it prints each of the parts.
func (r *verbRig) wantPrinted(t *testing.T, command string, parts ...string) {
	t.Helper()
	out := r.loop(0, "", "", strings.Fields(command)...)
	for _, part := range parts {
		if !strings.Contains(out, part) {
			t.Errorf("%s does not print %q:\n%s", command, part, out)
		}
	}
}

func TestStatusAndLogsExplainWhatIsNoPlainFailure(t *testing.T) {
	r := newVerbRig(t, "")
	r.daemon()
	r.enterSession()
	pull := r.repo.OpenPull("octocat", fake.Pull{})
	head := pull.Pull().Head
	r.repo.RunWorkflow(head, "CI", fake.Job{Name: "test", Conclusion: "cancelled", Annotations: []string{fake.TimedOut}, Log: "hangs\n"})
	r.repo.ReportCheck(head, "dco", "DCO", "action_required", "Sign off:\ngit rebase --signoff")
	r.repo.AwaitApproval(head, "Deploy")
	pull.SetMergeable("dirty")
	r.wantPrinted(t, "pr status 2", "It conflicts with its base", `timed_out    "test"`, `awaiting_approval "Deploy"`, "waits for a person to approve")
	r.wantPrinted(t, "pr status 2 --json", `"conflict"`)
	r.wantPrinted(t, "pr logs 2", "failed jobs: 2\n",
		"Result: action_required\nIt reports\n| DCO\n| Sign off:\n| git rebase --signoff\nNo log:",
		"Result: timed_out\nIt reports\n| "+fake.TimedOut+"\nLog\n| hangs\n")

	pull.SetMergeable("unknown")
	r.repo.RefuseChecks()
	r.wantPrinted(t, "pr status 2", "GitHub has not worked out yet")
	r.wantPrinted(t, "pr logs 2", "may have run out of time: 1.")
}
