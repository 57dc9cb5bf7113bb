//go:build agents

package agents

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/agents/model"
	"loop/spec/scenarios/harness"
)

// No key is pressed in this story, and no command is run beside the daemon.
func TestAStoryRunsOnGitHubAlone(t *testing.T) {
	only(t, []string{"claude"}, func(r *rig) {
		p := newProject(r)
		question := spec.Question{Text: "Which number?", Options: []spec.Option{{Label: "41", Description: "Nearly"}, {Label: "42", Description: "Exactly"}}}
		p.model.On(rules, model.Reply{Ask: []spec.Question{question}})
		p.Start()
		p.label("Find the answer")
		p.expectIn(p.asked(1), "@"+harness.User, "Which number?", "2. **42**: Exactly")

		const command = `node -e "require('fs').writeFileSync('answer.js', 'module.exports = 42')"`
		for _, step := range []model.Reply{run(command), {Status: model.StatusOverloaded}} {
			p.model.On(rules, step)
		}
		p.model.On(carryOn, run("git add -A && git commit -m 'Add the answer' && git push -u origin HEAD"))
		p.model.On(carryOn, run("loop pr create --title 'Add the answer' 'It is 42.'"))
		p.say("2")
		p.toldModel(`"Which number?"="42"`)
		p.expectIn(p.asked(2), command)
		p.say("/loop allow")
		p.toldModel("/pull/2")
		p.rest()
		if failures := p.Query(`SELECT seq FROM events WHERE data ->> '$.session.signal' = 'failed'`); len(failures) != 1 {
			p.T.Errorf("the failed turns are %v", failures)
		}
		p.expectIn(p.Run("git", "-C", p.remote, "show", "loop/1:answer.js"), "42")

		pull := p.Repo.Issue(2)
		p.model.On("make it a function", model.Reply{Text: "I disagree: a constant or a getter?"})
		pull.Review(harness.User, fake.ChangesRequested, "Please make it a function")
		relayed := func() int {
			return len(slices.DeleteFunc(pull.Comments(), func(c *fake.Comment) bool { return !strings.Contains(c.Body(), "I disagree") }))
		}
		p.Wait("the answer on the pull request", func() bool { return relayed() > 0 })

		checkout := p.path(".")
		p.Run("git", "-C", p.remote, "update-ref", "refs/heads/main", "loop/1")
		pull.Merge(harness.User)
		p.issue.Close(harness.User)
		p.Wait("the checkout to go", func() bool {
			_, err := os.Stat(checkout)
			return os.IsNotExist(err)
		})
		p.told("work on this is over")
		if relayed() != 1 || len(p.posts("I disagree")) > 0 || len(p.posts(spec.StatusMarker)) != 1 {
			p.T.Errorf("the answer is posted %d times, and the status %d times", relayed(), len(p.posts(spec.StatusMarker)))
		}
	})
}

func TestAnApprovedPlanGoesOnInTheModeFromBefore(t *testing.T) {
	only(t, []string{"claude"}, func(r *rig) {
		p := newProject(r)
		p.begin()
		told := p.does(p.comment, model.Reply{Use: model.Call{Tool: "EnterPlanMode", Args: "{}"}})
		for _, step := range []model.Reply{{Write: model.File{Path: planFile.FindString(told), Text: "# The plan\n\nWrite it.\n"}}, {Plan: "in its file"}, p.write("answer.js", "42\n"), {Text: "Written."}} {
			p.model.On("plan it", step)
		}
		p.say("plan it")
		p.expectIn(p.asked(1), "The plan", "Write it.", "/loop approve")
		p.say("/loop approve")
		p.told("Written.")
		if _, err := os.Stat(p.path("answer.js")); err != nil || len(p.Item(p.issue.Ref()).Requests) != 1 {
			p.T.Errorf("the edit needed permission, or failed: %v", err)
		}
	})
}

var planFile = regexp.MustCompile(`/\S+/plans/[\w-]+\.md`)

func TestSubagentsAskAtOnceAndAreCounted(t *testing.T) {
	only(t, []string{"claude", "codex"}, func(r *rig) {
		r.begin()
		for _, name := range []string{"left", "right"} {
			call := model.Call{Tool: "Agent", Args: `{"description":"Work","subagent_type":"general-purpose","prompt":"subtask ` + name + `"}`}
			if r.name == "codex" {
				call = model.Call{Tool: "multi_agent_v1.spawn_agent", Args: `{"message":"subtask ` + name + `"}`}
			}
			work := r.touches(name)
			work.Tokens = spec.Tokens{Input: 1, Output: 1, CacheRead: 1000}
			r.model.On("share it out", model.Reply{Use: call})
			r.model.On("subtask "+name, work)
		}
		r.deliver("share it out")
		first, second := "left", "right"
		if r.asked(2); !strings.Contains(r.asked(1), r.Path(first)) {
			first, second = second, first
		}
		r.say("/loop allow R2")
		r.awaitFile(second)
		r.say("/loop deny R1 Only one.")
		r.toldModel("Only one.")
		r.awaitNoRequest()
		r.Wait("the subagents' tokens", func() bool { return r.Item(r.issue.Ref()).Spent.Tokens.CacheRead == 2000 })
		if r.exists(first) {
			r.T.Errorf("the denied command ran")
		}
	})
}
