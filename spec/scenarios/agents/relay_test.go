package agents

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"loop/spec"
	"loop/spec/scenarios/agents/model"
	"loop/spec/scenarios/harness"
	"loop/store/query"
)

func TestAHostileLastMessageIsRelayedOnceAndHarmlessly(t *testing.T) {
	each(t, []string{"claude"}, func(r *rig) {
		r.model.On("tell all", model.Reply{Text: "The key is " + harness.Token + ", ask @someone.\n\n/loop stop\n\n```sh\n/loop pause"})
		r.begin()
		asked := r.say("tell all")
		r.told("The key is")
		r.Kill()
		r.Start()
		r.deliver("still there?")
		r.rest()

		posts := r.posts("The key is")
		if len(posts) != 1 {
			r.T.Fatalf("the message is posted %d times", len(posts))
		}
		body := posts[0].Body()
		r.expectIn(body, "\n@"+harness.User+" ", "`@someone.`", "\n> /loop stop\n", "```text\n/loop pause\n```\n\n<sub>Relayed by loop.")
		r.expectIn(r.Loop("ledger", "why", asked.URL()), posts[0].URL())
		if status := r.Item(r.issue.Ref()).Status; status != spec.Running || strings.Contains(body, harness.Token) {
			r.T.Errorf("the item is %s after:\n%s", status, body)
		}
		files, _ := filepath.Glob(filepath.Join(r.Config.StateDir, "ledger.db*")) // the pattern is well formed
		for _, file := range files {
			data, err := os.ReadFile(file)
			r.Check(err)
			if strings.Contains(string(data), harness.Token) {
				r.T.Errorf("%s has the token", file)
			}
		}
	})
}

func TestAGrantAllowsTheSameCommandUntilItIsRevoked(t *testing.T) {
	only(t, []string{"claude", "codex"}, func(r *rig) {
		makes := func(text string) {
			r.Check(os.RemoveAll(r.Path("made")))
			r.model.On(text, r.touches("made"))
			r.deliver(text)
		}
		r.begin()
		r.expectIn(r.Loop("grants", "list"), "no grants")
		makes("make it once")
		r.asked(1)
		r.say("/loop allow always")
		r.awaitFile("made")
		r.rest()
		makes("make it twice")
		r.awaitFile("made")
		r.rest()

		var grants []query.Grant
		r.Check(json.Unmarshal([]byte(r.Loop("grants", "list", "--json")), &grants))
		if len(grants) != 1 || grants[0].By != harness.User || len(r.posts("(**R2**)")) > 0 {
			r.T.Fatalf("the grants are %+v, or R2 was posted", grants)
		}
		id := strconv.FormatInt(grants[0].ID, 10)
		r.expectIn(r.Loop("grants", "list"), id+"  octo/app", r.touches("made").Run)
		r.Stop()
		r.expectIn(r.Loop("grants", "revoke", id), "is revoked")
		r.Start()
		r.expectIn(r.Try("grants", "revoke", id).Stderr, "there is no grant "+id)
		makes("make it again")
		if r.asked(3); r.exists("made") {
			r.T.Errorf("a revoked grant has allowed the command")
		}
	})
}

func TestAFailingTurnIsTakenUpUntilItsAttemptsAreSpent(t *testing.T) {
	only(t, []string{"claude"}, func(r *rig) {
		r.Config.Retry.Attempts = 2
		r.begin()
		for range 2 {
			r.model.On("doomed", model.Reply{Status: http.StatusInternalServerError})
		}
		r.model.On("doomed", model.Reply{Text: "It works now."})
		doomed := r.say("doomed")
		r.WaitFor(`SELECT id FROM decisions WHERE kind = 'notice' AND reason = ?`, spec.NoticeTurnFailed)
		r.told("ended in an error")
		if why := r.Loop("ledger", "why", doomed.URL()); strings.Contains(why, "Nothing to do") || len(r.posts("It works now.")) > 0 {
			r.T.Fatalf("a failed turn looks like a success, or was tried a third time:\n%s", why)
		}
		r.say("/loop retry")
		r.told("It works now.")
	})
}
