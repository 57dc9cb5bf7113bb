//go:build hosts

package hosts_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"loop/spec"
	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/agents/model"
	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/hosts"
	"loop/spec/scenarios/standin"
)

func (r *rig) kubectl(args ...string) string {
	r.t.Helper()
	return hosts.Kubectl(r.t, "", append(args, "--namespace="+r.far.Host.Namespace, "--selector=app.kubernetes.io/instance="+r.far.Instance)...)
}

func (r *rig) awaitObjects(pods, claims int) {
	r.t.Helper()
	r.Wait("the pods and claims", func() bool {
		time.Sleep(time.Second) // kubectl is costly
		names := r.kubectl("get", "pods,persistentvolumeclaims", "--output=name")
		return strings.Count(names, "pod/") == pods && strings.Count(names, "persistentvolumeclaim/") == claims
	})
}

func TestADeletedPodLosesNoCommentAndNoCommit(t *testing.T) {
	r := newRig(t, hosts.Kubernetes)
	r.Start()
	k := newTalk(r, 1)
	issue := k.issues[0]
	r.does(issue, "git commit -q --allow-empty -m Unpushed; echo draft >uncommitted")
	for range 3 {
		before := len(r.Log(issue.Ref()).Of(standin.Started))
		r.kubectl("delete", "pods", "--wait=false")
		for range 30 {
			k.say()
		}
		r.Wait("the next agent", func() bool {
			k.say()
			time.Sleep(200 * time.Millisecond)
			return len(r.Log(issue.Ref()).Of(standin.Started)) > before
		})
		k.awaitAll()
	}
	heard, repeats := map[string]bool{}, 0
	for _, prompt := range r.Log(issue.Ref()).Prompts() {
		for _, text := range remark.FindAllString(prompt, -1) {
			if heard[text] && !strings.Contains(prompt, "possible repeat") {
				t.Errorf("%s came again unmarked:\n%s", text, prompt)
			} else if heard[text] {
				repeats++
			}
			heard[text] = true
		}
	}
	if lost := slices.DeleteFunc(k.sent[issue.Ref()], func(text string) bool { return heard[text] }); len(lost) > 0 {
		t.Errorf("lost: %v", lost)
	}
	r.expectIn(r.does(issue, "git log -1 --format=%s; cat uncommitted"), "Unpushed\ndraft")
	t.Logf("3 pods deleted during %d comments; %d marked repeats", k.count, repeats)
}

func TestARestartOfTheAPIServerLosesNothing(t *testing.T) {
	r := newRig(t, hosts.Kubernetes)
	r.Start()
	k := newTalk(r, 2)
	r.does(k.issues[0], "git commit -q --allow-empty -m Unpushed")
	text, err := os.ReadFile(hosts.Lab(t, "state/cluster/api.pid"))
	r.Check(err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	r.Check(err)
	for i := range 100 {
		if k.say(); i == 50 {
			r.Check(syscall.Kill(pid, syscall.SIGKILL)) // the lab starts it again
		}
	}
	r.WaitFor(`SELECT seq FROM events WHERE data ->> '$.session.phase' = ?`, spec.PhaseUnreachable)
	k.expectEachOnce()
	r.does(k.issues[0], "git push")
	r.expectIn(r.onGitHub("log", "-1", "--format=%s", "loop/1"), "Unpushed")
}

func TestParkingDeletesThePodAndTheConversationOutlivesIt(t *testing.T) {
	standIn := new(model.Server)
	r := newRig(t, hosts.Kubernetes)
	agent := &r.Config.Agent
	agent.Profile, agent.Command, agent.MaxSessions, agent.ParkAfter.Duration = "claude", mimic.Command("claude", serve(t, standIn).URL), 1, time.Second
	r.Start()
	first := r.Started("The first words")
	resumes := func(text string) {
		t.Helper()
		first.Comment(harness.User, text)
		r.Wait(text+" in the same conversation", func() bool {
			return slices.ContainsFunc(standIn.Requests(), func(request model.Request) bool {
				return request.Count(text) > 0 && request.Count("The first words") > 0
			})
		})
	}
	resumes("Before all")
	pod := r.kubectl("get", "pods", "--output=name")
	hosts.Kubectl(t, "", "exec", "--namespace="+r.far.Host.Namespace, pod, "--", "touch", r.Item(first.Ref()).Session.Dir+"/draft")
	r.kubectl("delete", "pods")
	resumes("After the pod was lost")

	second := r.Started("Second")
	r.WaitFor(`SELECT item FROM sessions WHERE item = ? AND phase = ?`, first.Ref(), spec.PhaseParked)
	r.awaitObjects(1, 2)
	second.Close(harness.User)
	r.awaitObjects(0, 1)
	resumes("After the parking")
	first.Close(harness.User)
	r.WaitFor(`SELECT seq FROM events WHERE item = ? AND kind = ? AND data LIKE '%untracked%'`, first.Ref(), spec.WorkspaceKept)
	r.awaitObjects(0, 1)
}

func TestAPodThatCannotStartIsAWaitWithItsReason(t *testing.T) {
	r := newRig(t, hosts.Kubernetes)
	far := r.far.Host
	good, err := os.ReadFile(far.PodTemplate)
	r.Check(err)
	r.Check(os.WriteFile(far.PodTemplate, append(good, "  nodeSelector: {disk: none}\n"...), 0o600))
	far.Image = "lab.invalid/missing:1"
	r.Config.Hosts["far"], r.Config.Retry.Attempts = far, 1
	r.Start()
	issue := r.Repo.OpenIssue(harness.User, "Waiting", "")
	issue.Label(harness.User, r.Config.Label)
	shows := func(reason string) {
		r.Wait(reason, func() bool {
			time.Sleep(time.Second)
			return strings.Contains(r.Try("status").Stdout, reason)
		})
	}
	shows("Unschedulable")
	r.Check(os.WriteFile(far.PodTemplate, good, 0o600))
	shows("ErrImageNeverPull")
	r.Config.Hosts["far"] = r.far.Host
	r.WriteConfig()
	r.Reload()
	r.WaitPrompt(issue.Ref(), "Waiting")
}

func TestStraysAreFoundAtTheStart(t *testing.T) {
	r := newRig(t, hosts.Kubernetes)
	r.Start()
	issue := r.Started("One")
	r.does(issue, "git commit -q --allow-empty -m Unpushed")
	r.Stop()
	r.Check(os.RemoveAll(r.Config.StateDir))
	r.expectIn(r.Try("doctor").Stdout, "far has pod/loop-app-1-", "far has persistentvolumeclaim/loop-app-1-")
	r.Start()
	r.WaitFor(`SELECT seq FROM events WHERE item = ? AND kind = ?`, issue.Ref(), spec.SessionFound)
	r.awaitObjects(0, 1) // this ledger has not started the item
	issue.Comment(harness.User, "/loop start")
	r.expectIn(r.does(issue, "git log -1 --format=%s"), "Unpushed")
}
