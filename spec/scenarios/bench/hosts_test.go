//go:build bench

package bench

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"loop/spec"
	"loop/spec/config"
	"loop/spec/host"
	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/hosts"
	"loop/tmux/remote/resident"
	"loop/tmux/remote/wire"
)

// senderOn returns a world whose agents run on a host, or locally if that is zero.
func senderOn(b *testing.B, far config.Host) *sender {
	s := newSender(b)
	s.AddRemote(s.repo)
	s.Config.Workspace.Mode, s.Config.Workspace.Dir = "worktree", ""
	if far.Kind != "" {
		s.Config.Agent.Host, s.Config.Hosts = "far", map[string]config.Host{"far": far}
	}
	return s
}

func BenchmarkDeliveryOverALink(b *testing.B) {
	const samples = 151
	linked := senderOn(b, hosts.Stdio(b, binary).Host)
	local := senderOn(b, config.Host{})
	times := map[*sender][]time.Duration{linked: nil, local: nil}
	for s := range times {
		s.Start()
		s.startSessions(1)
	}
	for range samples { // in turns, so that a change in the machine's load meets both
		for s := range times {
			req := harness.Signed(s.WebhookURL(), "issue_comment", s.body(1, "One more thing."))
			times[s] = append(times[s], s.timeToSubmit(func() {
				resp, err := http.DefaultClient.Do(req)
				s.Check(err)
				resp.Body.Close()
			}))
		}
	}
	ratio := median(times[linked]).Seconds() / median(times[local]).Seconds()
	figure("Signed POST to submit in the pane, over a stdio link, p50", fmt.Sprintf("%s (%.2f×)", ms(median(times[linked])), ratio),
		ms(median(times[local]))+" on the local host", "at most 2×", ratio <= 2)
}

// simulated is a Host with no tmux and no git, whose agent takes each prompt at once.
type simulated struct {
	host.Host
	prompts *atomic.Int64

	mu    sync.Mutex
	agent []host.Found
}

func (*simulated) Prepare(_ context.Context, plan spec.CheckoutPlan) (host.Workspace, error) {
	return host.Workspace{Dir: "/work", Checkout: spec.Checkout{Branch: plan.Branch, Base: "main"}}, nil
}

func (*simulated) Save(context.Context, spec.Ref) error { return nil }

func (s *simulated) Launch(_ context.Context, id host.LaunchID, in host.Workspace, _ host.LaunchSpec) (*host.Started, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	started := host.Started{Process: spec.Process{Pane: "%0", Profile: "generic", Dir: in.Dir, Branch: in.Branch}, Checkout: in.Checkout}
	s.agent = []host.Found{{ID: id, Started: started}}
	return &started, nil
}

func (s *simulated) Running(context.Context) ([]host.Found, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.agent, nil
}

func (s *simulated) List(ctx context.Context) (map[string]string, error) {
	running, err := s.Running(ctx)
	states := map[string]string{}
	for _, agent := range running {
		states[agent.ID.Nonce] = "idle"
	}
	return states, err
}

func (*simulated) Look(context.Context, host.Agent) (host.Observation, error) {
	return host.Observation{Phase: spec.PhaseIdle, TakesPrompt: true}, nil
}

func (s *simulated) Deliver(context.Context, host.Agent) (host.Observation, error) {
	s.prompts.Add(1)
	return host.Observation{Outcome: host.Submitted}, nil
}

// BenchmarkManyLinks has the real daemon, links and `loop host` relays. Only what is behind each host's socket is simulated.
func BenchmarkManyLinks(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("it reads /proc")
	}
	const sessions, comments, settle, span = 500, 1000, 10 * time.Second, time.Minute
	far, root := hosts.Stdio(b, binary).Host, b.TempDir()
	far.Command = append(far.Command, resident.RootEnv+"="+root)
	s := senderOn(b, far)
	// At one write a second, these would keep the outbox busy through the idle minute.
	s.Config.Agent.MaxSessions, s.Config.Ticket.Status, s.Config.GitHub.Reactions = sessions, false, false
	var prompts atomic.Int64
	for number := 1; number <= sessions; number++ {
		dir := filepath.Join(root, s.Config.Instance, s.item(number).FileName())
		listener, err := resident.Listen(filepath.Join(dir, "host.sock"))
		s.Check(err)
		machine := &resident.Machine{Host: &simulated{prompts: &prompts}}
		server := &resident.Server{StateDir: dir, Log: slog.New(slog.DiscardHandler), Build: func(wire.Settings, *resident.Machine) (*resident.Machine, error) { return machine, nil }}
		go server.Serve(b.Context(), listener) //nolint:errcheck // a host that fails holds up its item
	}
	s.Start()
	empty := procKB(s.PID(), "RssAnon")
	s.startSessions(sessions)
	time.Sleep(settle)

	before := cpu(s.World, s.PID())
	var peak int64
	for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(time.Second) {
		peak = max(peak, procKB(s.PID(), "RssAnon"))
	}
	idle := cpu(s.World, s.PID()) - before
	before = cpu(s.World, s.PID())
	for i := range comments {
		want := prompts.Load() + 1
		s.Post("issue_comment", s.body(1+i%sessions, "One more thing."))
		s.Wait("the prompt", func() bool { return prompts.Load() >= want })
	}
	fmt.Printf("\nThe daemon with %d sessions on simulated hosts\n  idle      %.1f MB of private memory; %.2f%% of a core\n  a comment %s of processor time\n  baseline  %.1f MB just after the start\n",
		sessions, float64(peak)/1024, 100*idle.Seconds()/span.Seconds(), ms((cpu(s.World, s.PID())-before)/comments), float64(empty)/1024)
}
