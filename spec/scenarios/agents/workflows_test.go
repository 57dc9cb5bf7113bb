//go:build agents

package agents

import (
	"fmt"
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/agents/model"
	"loop/spec/scenarios/harness"
)

// newWorkflowProject has one slot, so that another issue parks the agent.
func newWorkflowProject(r *rig, workflow string) *project {
	p := newProject(r)
	p.Config.Agent.MaxSessions, p.Config.Agent.ParkAfter.Duration = 1, 1
	p.issue = p.Repo.OpenIssue(harness.User, "Find the answer", "Do it, and open a pull request at once.")
	p.Start()
	p.issue.Label(harness.User, p.Config.Label+":"+workflow)
	return p
}

// inStep is in the prompt that begins a step.
func inStep(number int, name string) string {
	return fmt.Sprintf("You are in step %d, %q.", number, name)
}

func submit(text string) model.Reply { return run("loop submit <<'EOF'\n" + text + "\nEOF") }

// version waits until a version is posted and the agent rests, and returns the post.
func (p *project) version(number int, step string) string {
	p.T.Helper()
	heading := fmt.Sprintf("**version %d** of the step `%s`", number, step)
	p.told(heading)
	p.rest()
	p.status("The step is waiting for approval")
	posts := p.posts(heading)
	if len(posts) != 1 {
		p.T.Fatalf("%s is posted %d times", heading, len(posts))
	}
	return posts[0].Body()
}

// parkAndRestart has another issue take the only slot and finish, and then kills the daemon and starts it again.
func (p *project) parkAndRestart() {
	p.T.Helper()
	waiting := p.issue
	p.label("Something else")
	p.rest()
	p.issue.Close(harness.User)
	p.issue = waiting
	p.await(spec.PhaseParked)
	p.Kill()
	p.Start()
}

func (p *project) awaitLastStep() {
	p.T.Helper()
	p.Wait("the workflow's end", func() bool { return p.Item(p.issue.Ref()).Workflow.Step() == nil })
}

func (p *project) pullRequest() *fake.Issue {
	p.T.Helper()
	pulls := p.Item(p.issue.Ref()).Pulls
	if len(pulls) != 1 {
		p.T.Fatalf("the pull requests are %v", pulls)
	}
	return p.Repo.Issue(pulls[0].Number())
}

// expectNoDialog goes by the hooks, since a half-drawn screen also holds deliveries for a moment.
func (p *project) expectNoDialog() {
	p.T.Helper()
	if dialogs := p.Query(`SELECT data FROM events WHERE data ->> '$.session.signal' = 'dialog'`); len(dialogs) > 0 {
		p.T.Errorf("dialogs: %q", dialogs)
	}
}

const tooEarly = "no pull request can be opened before a person has approved the step"

func TestThePlanWorkflowRunsFromALabelToAPullRequest(t *testing.T) {
	each(t, all, func(r *rig) {
		r.answer(inStep(1, "plan"), run("loop ticket show"), run("loop pr create --title 'Too early' 'No plan.'"), submit("**Goal**: `answer.js` exports 41."))
		p := newWorkflowProject(r, "plan")
		p.expectIn(p.version(1, "plan"), "@"+harness.User, "`answer.js` exports 41", "/loop approve")
		p.toldModel(tooEarly)
		p.status("- [ ] **plan** (now)")

		p.answer("It is one more", submit("**Goal**: `answer.js` exports 42."))
		p.say("It is one more than that.")
		p.expectIn(p.version(2, "plan"), "exports 42")
		p.issue.Comment("outsider", "/loop approve")
		p.deliver("Looks good, approved")
		p.rest()

		p.parkAndRestart()
		if p.conversation().Count(inStep(2, "work")) > 0 || p.Item(p.issue.Ref()).Workflow.At != 0 {
			p.T.Fatalf("prose, an outsider or a restart has opened the gate")
		}
		p.answer(inStep(2, "work"),
			p.write("answer.js", "module.exports = 42\n"), run("npm test && git add -A && git commit -m 'Add the answer'"), run("git push"),
			run("loop pr create --title 'Add the answer' 'It is 42.'"), submit("The answer is in place."))
		conversation := p.deliver("/loop approve Keep it to one line.")
		if conversation.Count(rules) != 1 || conversation.Count("It is one more") != 1 || conversation.Count(inStep(2, "work")) != 1 {
			p.T.Errorf("the work does not begin in the plan's conversation, with the note: %q", conversation.Said)
		}
		p.awaitLastStep()
		p.rest()
		p.status("- [x] plan (approved)\n- [x] work\n", fmt.Sprint("#", p.pullRequest().Ref().Number()))
		p.expectIn(p.pushed("loop/1"), "Add the answer\nStart")
		p.expectNoDialog()
	})
}

// Claude Code's plan mode tells the model to end with ExitPlanMode, whatever loop's prompt says.
func TestAPlanFromPlanModeIsTheStepsVersion(t *testing.T) {
	only(t, []string{"claude"}, func(r *rig) {
		p := newWorkflowProject(r, "plan")
		p.rest()
		file := planFile.FindString(strings.Join(p.conversation().Said, "\n"))
		p.answer("Go on", model.Reply{Write: model.File{Path: file, Text: "# The plan\n\nWrite it.\n"}}, model.Reply{Plan: "in its file"})
		p.say("Go on")
		p.expectIn(p.version(1, "plan"), "Write it.")
		p.toldModel("loop has taken this plan as your submission")

		p.answer("Why that", model.Reply{Plan: "the same again"}, model.Reply{Text: "It is the least work."})
		p.say("Why that?")
		p.told("It is the least work.")
		if len(p.posts("**version 2**")) > 0 {
			p.T.Errorf("the same plan is posted again")
		}

		p.answer(inStep(2, "work"), p.write("answer.js", "42\n"), model.Reply{Text: "Written."})
		p.say("/loop approve")
		p.told("Written.")
		p.expectIn(p.git(p.path("."), "status --short"), "answer.js")
	})
}

// Gemini's plan mode tells the model to use these tools, whose dialogs only the terminal could answer.
func TestGeminiIsSentToTheVerbsInPlaceOfItsOwnDialogs(t *testing.T) {
	only(t, []string{"gemini"}, func(r *rig) {
		question := `{"questions":[{"question":"Which?","header":"Number","type":"text"}]}`
		r.answer(inStep(1, "plan"), model.Reply{Use: model.Call{Tool: "ask_user", Args: question}},
			model.Reply{Write: model.File{Path: "plan.md", Text: "Write it.\n"}}, model.Reply{Use: model.Call{Tool: "exit_plan_mode", Args: `{"plan_filename":"plan.md"}`}},
			submit("Write it."))
		p := newWorkflowProject(r, "plan")
		p.version(1, "plan")
		p.expectNoDialog()
	})
}

func TestTheSpecWorkflowRunsFromALabelToAPullRequest(t *testing.T) {
	each(t, all, func(r *rig) {
		const folder = "docs/specs/issue-1/"
		p := newWorkflowProject(r, "spec")
		p.rest()
		commit := func(subject string) model.Reply { return run("git add -A && git commit -m '" + subject + "'") }
		p.answer("Go on", p.write(folder+"requirements.md", "## Requirements\n\nREQ-1. It is 41.\n"), commit("Requirements"),
			run("loop submit --file "+folder+"requirements.md"))
		p.say("Go on")
		p.expectIn(p.version(1, "requirements"), "REQ-1. It is 41.")

		p.answer("It is one more", run("git rm "+folder+"requirements.md"), p.write(folder+"requirements.md", "## Requirements\n\nREQ-1. It is 42.\n"), commit("Revise"),
			run("loop submit --file "+folder+"requirements.md"))
		p.say("It is one more than that.")
		p.expectIn(p.version(2, "requirements"), "REQ-1. It is 42.")
		p.answer("Why not a string", run("loop comment 'Callers add to it.'"))
		question := p.say("Why not a string?")
		p.told("Callers add to it.")
		p.rest()

		p.parkAndRestart()
		p.answer(inStep(2, "design"), run("git diff"), p.write(folder+"design.md", "## Approach\n\nA constant.\n"), commit("Design"), submit("A constant."))
		p.answer(inStep(3, "testing-plan"), p.write(folder+"testing-plan.md", "## Cases\n\nT-1. `npm test`\nResult: not run yet\n"), commit("Testing plan"),
			run("loop pr create --title 'Too early' 'Not approved.'"), run("loop submit --file "+folder+"testing-plan.md"))
		approval := p.say("/loop approve Keep it to one line.")
		p.expectIn(p.version(1, "testing-plan"), "T-1.")
		p.toldModel("+## Review comments") // it was there when the step began
		p.toldModel(tooEarly + ` "testing-plan"`)
		p.status("- [x] requirements (approved)\n- [x] design\n- [ ] **testing-plan** (now)\n- [ ] tasks\n")

		p.answer(inStep(4, "tasks"), p.write(folder+"tasks.md", "- [ ] 1. Write it\n"), commit("Tasks"), submit("One task."))
		p.answer(inStep(5, "work"), p.write("answer.js", "module.exports = 42\n"), commit("Add the answer"), submit("It is written."))
		p.answer(inStep(6, "verification"), run("npm test"), run("git push"), run("loop pr create --title 'Add the answer' 'One case passed.'"),
			submit("1 passed, 0 failed, 0 not run."))
		p.say("/loop approve")
		p.awaitLastStep()
		p.rest()
		p.status("- [x] testing-plan (approved)\n- [x] tasks\n- [x] work\n- [x] verification\n", fmt.Sprint("#", p.pullRequest().Ref().Number()))

		requirements := p.Run("git", "-C", p.remote, "show", "loop/1:"+folder+"requirements.md")
		p.expectIn(requirements, "REQ-1. It is 42.\n\n## Review comments\n\n### Version 2, approved by "+harness.User,
			question.URL(), "> Why not a string?", approval.URL(), "Keep it to one line.")
		if strings.Contains(requirements, "It is one more") || strings.Count(requirements, "approved by") != 1 {
			p.T.Errorf("the record has another version's comment, or the approval twice:\n%s", requirements)
		}
		p.expectIn(p.Run("git", "-C", p.remote, "show", "loop/1:"+folder+"testing-plan.md"), "## Review comments\n\n### Version 1, approved by "+harness.User)
		for i, step := range p.Item(p.issue.Ref()).Workflow.Steps {
			if p.conversation().Count(inStep(i+1, step.Name)) == 0 {
				p.T.Errorf("the conversation lacks the step %s", step.Name)
			}
		}
		p.expectNoDialog()
	})
}
