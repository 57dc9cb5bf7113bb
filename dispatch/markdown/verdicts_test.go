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
		"/loop allow 2":                      {Command: approve, Target: spec.Target{Request: 2}},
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
	} {
		if got := Read(body).Calls; len(got) > 0 {
			t.Errorf("%q runs %+v", body, got)
		}
	}
}

func TestAssentAndAddressee(t *testing.T) {
	for body, want := range map[string]Reading{
		"Yes, go ahead":            {Assent: true},
		"LGTM":                     {Assent: true},
		"👍":                        {Assent: true},
		"Ok, but why Redis?":       {},
		"Yes.\nAnd drop the cache": {},
		"@Hubot what do you say":   {Addressee: "hubot"},
		"Ask @hubot":               {},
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
