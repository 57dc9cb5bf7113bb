package markdown

import (
	"slices"
	"testing"

	"loop/spec"
)

func TestAVerdictNamesItsRequestAndKeepsItsNote(t *testing.T) {
	const approve, deny = spec.CommandApprove, spec.CommandDeny
	for body, want := range map[string]Call{
		"/loop allow":                        {Command: approve},
		"**/Loop Approve**, thanks!":         {Command: approve},
		"/loop allow\n\nSent from my iPhone": {Command: approve},
		"/loop allow R2":                     {Command: approve, Target: spec.Target{Request: 2}},
		"/loop allow 2":                      {Command: approve, Target: spec.Target{Request: 2, Unprefixed: true}},
		"/loop allow always 2":               {Command: approve, Target: spec.Target{Request: 2, Unprefixed: true, Always: true}},
		"/loop allow request R1":             {Command: approve, Args: "request R1", Target: spec.Target{Mentioned: 1}},
		"/loop allow always, it is safe":     {Command: approve, Args: ", it is safe", Target: spec.Target{Always: true}},
		"/loop approve version 1 instead":    {Command: approve, Args: "version 1 instead", Target: spec.Target{Version: 1}},
		"/loop approve v2 but keep the flag": {Command: approve, Args: "v2 but keep the flag", Target: spec.Target{Version: 2}},
		"/loop approve can you add a test?":  {Command: approve, Args: "can you add a test?"},
		"/loop approve Good. Why tabs?":      {Command: approve, Args: "Good. Why tabs?"},
		"/loop approve no need for docs":     {Command: approve, Args: "no need for docs"},
		"/loop deny use R2 for storage":      {Command: deny, Args: "use R2 for storage"},
		"/loop allow always r12":             {Command: approve, Target: spec.Target{Request: 12, Always: true}},
		"/loop allow R2 always, please":      {Command: approve, Target: spec.Target{Request: 2, Always: true}},
		"/loop approve always run the tests": {Command: approve, Args: "always run the tests"},
		"/loop approve 2 coats, then":        {Command: approve, Args: "2 coats, then"},
		"/loop approve v3":                   {Command: approve, Target: spec.Target{Version: 3}},
		"/loop approve version 3":            {Command: approve, Target: spec.Target{Version: 3}},
		"/loop approve v2 of the API stays":  {Command: approve, Args: "v2 of the API stays"},
		"/loop deny is that needed?":         {Command: deny, Args: "is that needed?"},
		"/loop deny R1 Not on Main":          {Command: deny, Args: "Not on Main", Target: spec.Target{Request: 1}},
		"/loop deny always":                  {Command: deny, Args: "always"},
	} {
		if got := Read(body).Calls; len(got) != 1 || got[0] != want {
			t.Errorf("%q is %+v, want %+v", body, got, want)
		}
	}
}

func TestWordsAboutAVerdictGiveNone(t *testing.T) {
	for _, body := range []string{
		"Yes", "I would say /loop allow", "`/loop allow`", "> /loop allow", "```\n/loop allow\n```", "<!--\n/loop allow\n-->",
		"> May it run?\n\n/loop allow", "What happens if I type\n/loop allow", "/loop allow does nothing here", "/loop alow", "/loop allowed",
		"/loop allow would delete my data, right?", "/loop allow or /loop deny? What does it do?", "/loop allow always?", "/loop allow ?", "/loop allow R2?",
		"/loop allow what exactly", "/loop allow not yet", "/loop allow no", "/loop allow only if it is the test database", "/loop allow R1 and R2",
		"/loop allow always, but only for this issue", "/loop allow always - just this once",
		"/loop approve ?", "/loop approve no", "/loop approve not yet", "/loop approve lets it push?", "/loop approve and /loop deny are the two",
	} {
		if got := Read(body).Calls; len(got) > 0 {
			t.Errorf("%q runs %+v", body, got)
		}
	}
}

func TestAssentAndAddressee(t *testing.T) {
	for body, want := range map[string]Reading{
		"Yes, go ahead":                          {Assent: true},
		"LGTM":                                   {Assent: true},
		"👍":                                      {Assent: true},
		"Ok, but why Redis?":                     {},
		"Yes.\nAnd drop the cache":               {},
		"@Hubot what do you say":                 {Addressee: "hubot"},
		"Ask @hubot":                             {},
		"> Which?\n> A or B\n\n@hubot your call": {Addressee: "hubot"},
		"> @octocat Which?\n\nYes":               {Assent: true},
	} {
		if got := Read(body); got.Assent != want.Assent || got.Addressee != want.Addressee {
			t.Errorf("%q is %+v", body, got)
		}
	}
}

func TestOwnLinesLeaveOutQuotesAndSignatures(t *testing.T) {
	if got := OwnLines("> Which?\n\n2\r\nblue\n\nSent from my iPhone"); !slices.Equal(got, []string{"2", "blue"}) {
		t.Errorf("%q", got)
	}
}

func TestAnInterruptRunsWhateverFollowsIt(t *testing.T) {
	for _, text := range []string{"cannot push to main", "can't you see that is prod", "won't work, use pg", "should be tabs", "is that the production database?!"} {
		if got := Read("/loop interrupt " + text).Calls; len(got) != 1 || got[0].Command != spec.CommandInterrupt {
			t.Errorf("%q runs %+v", text, got)
		}
	}
}

func TestAStartNamesItsWorkflowInPlainWords(t *testing.T) {
	for args, want := range map[string]Call{
		"plan": {Word: "plan", WordIsAll: true}, "`spec`, please": {Word: "spec", WordIsAll: true}, "plan carefully": {Word: "plan"},
		"with plan": {Word: "plan"}, "in plan mode": {Word: "plan"}, "workflow paln": {Word: "paln", WordIsAll: true},
		"with the spec workflow": {Word: "spec", WordIsAll: true}, "with the spec in docs/": {Word: "with"},
		"with .github/workflows/ci.yml": {Word: "github/workflows/ci.yml"},
	} {
		if got := Read("/loop start " + args).Calls[0]; got.Word != want.Word || got.WordIsAll != want.WordIsAll {
			t.Errorf("%q is %+v, want %+v", args, got, want)
		}
	}
}
