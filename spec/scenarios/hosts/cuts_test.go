//go:build hosts

package hosts_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/api"
	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/hosts"
	"loop/spec/scenarios/standin"
	"loop/tmux/remote/resident"
)

var kinds = map[string]hosts.Kind{"sandbox": hosts.Sandbox, "ssh": hosts.SSH, "kubernetes": hosts.Kubernetes}

func onEach(t *testing.T, names []string, story func(*rig)) {
	for _, name := range names {
		t.Run(name, func(t *testing.T) { story(newRig(t, kinds[name])) })
	}
}

var everyKind = []string{"sandbox", "ssh", "kubernetes"}

func TestAnItemsLifeInTheLab(t *testing.T) { onEach(t, everyKind, itemsLife) }

func TestTurnsCrossTheLinkInTheLab(t *testing.T) { onEach(t, everyKind, turnsCross) }

func TestScriptsRunBesideTheAgentInTheLab(t *testing.T) { onEach(t, everyKind, scriptsRunThere) }

func TestAForkInTheLab(t *testing.T) { onEach(t, everyKind, aForksPull) }

func TestLargeFilesInTheSandbox(t *testing.T) { largeFiles(newRig(t, hosts.Sandbox)) }

// talk writes numbered comments on some items, and checks what their agents got.
type talk struct {
	*rig
	issues []*fake.Issue
	sent   map[spec.Ref][]string
	count  int
}

func newTalk(r *rig, items int) *talk {
	k := &talk{rig: r, sent: map[spec.Ref][]string{}}
	for range items {
		k.issues = append(k.issues, r.Started("An issue"))
	}
	return k
}

var remark = regexp.MustCompile(`remark-\d+\.`)

func (k *talk) say() {
	issue, text := k.issues[k.count%len(k.issues)], fmt.Sprintf("remark-%d.", k.count)
	k.count++
	k.sent[issue.Ref()] = append(k.sent[issue.Ref()], text)
	issue.Comment(harness.User, text)
}

func (k *talk) heard(item spec.Ref) []string {
	return remark.FindAllString(strings.Join(k.Log(item).Prompts(), "\n"), -1)
}

func (k *talk) awaitAll() {
	k.t.Helper()
	for item, sent := range k.sent {
		k.Wait("the last comment on "+string(item), func() bool { return slices.Contains(k.heard(item), sent[len(sent)-1]) })
	}
	k.WaitFor(`SELECT 1 WHERE (SELECT sum(queue) FROM sessions) = 0`)
}

// expectEachOnce also checks that each item has had one agent.
func (k *talk) expectEachOnce() {
	k.t.Helper()
	k.awaitAll()
	for item, sent := range k.sent {
		if heard, starts := k.heard(item), len(k.Log(item).Of(standin.Started)); !slices.Equal(heard, sent) || starts != 1 {
			k.t.Errorf("%s had %d agents, which heard\n%v\nand not\n%v", item, starts, heard, sent)
		}
	}
}

func TestAHundredCutsLoseRepeatAndMisrouteNothing(t *testing.T) {
	onEach(t, everyKind, func(r *rig) {
		const cuts, between = 100, 10
		r.Agent.Script = ""
		r.Start()
		k := newTalk(r, 2)
		cut := func() int { return r.signalTransports(syscall.SIGKILL) }
		if r.far.Host.Kind == "sandbox" {
			cut = r.interpose()
		}
		for range cuts {
			done := make(chan int)
			for i := range between {
				if k.say(); i == between/2 { // somewhere in the deliveries that these set off
					time.AfterFunc(rand.N(30*time.Millisecond), func() { done <- cut() })
				}
			}
			if n := <-done; n == 0 {
				r.t.Fatal("there was no link to cut")
			}
			k.awaitAll()
			k.say() // so that both links are up for the next cut
			k.say()
			k.awaitAll()
		}
		k.expectEachOnce()
		r.t.Logf("%d comments, %d cuts; %d calls were left without an answer", k.count, cuts, strings.Count(r.DaemonLog(), "no answer on the link"))
	})
}

func TestALinkThatGoesSilentIsReplaced(t *testing.T) {
	r := newRig(t, hosts.SSH)
	r.Start()
	k := newTalk(r, 1)
	if r.signalTransports(syscall.SIGSTOP) != 1 {
		t.Fatal("there was no link to silence")
	}
	began := time.Now()
	k.say()
	k.expectEachOnce()
	t.Logf("the comment arrived after %s", time.Since(began).Round(time.Second))
}

// signalTransports signals the daemon's own ssh or kubectl, for every item.
func (r *rig) signalTransports(signal syscall.Signal) (count int) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", r.PID()))
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		for _, child := range strings.Fields(string(children)) {
			argv, _ := os.ReadFile("/proc/" + child + "/cmdline")
			if pid, _ := strconv.Atoi(child); strings.HasSuffix(string(argv), "\x00loop\x00host\x00") && syscall.Kill(pid, signal) == nil {
				count++
			}
		}
	}
	return count
}

// interpose puts the test between the daemon and its sandboxes, which have no transport to kill.
func (r *rig) interpose() (cut func() int) {
	r.Stop()
	links := make(chan net.Conn, 100)
	sockets, _ := filepath.Glob(filepath.Join(r.Config.StateDir, "places/*/sandbox/host.sock"))
	for _, socket := range sockets {
		r.Check(os.Rename(socket, socket+".real"))
		listener, err := resident.Listen(socket)
		r.Check(err)
		r.t.Cleanup(func() { listener.Close() })
		go resident.Forward(listener, func() (io.ReadWriteCloser, error) {
			conn, err := api.Dial(r.t.Context(), socket+".real")
			if err == nil {
				links <- conn
			}
			return conn, err
		})
	}
	r.Start()
	return func() (n int) {
		for ; len(links) > 0; n++ {
			(<-links).Close()
		}
		return n
	}
}
