//go:build chaos

package chaos

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/harness"
)

const (
	user = harness.User
	// githubWaits is how long GitHub gives a receiver to answer.
	githubWaits = 10 * time.Second
)

var (
	binary string
	seed   = flag.Uint64("seed", rand.Uint64(), "chooses the traffic and the moments of the faults")
)

func TestMain(m *testing.M) {
	mimic.Main()
	os.Exit(harness.Main(m, &binary))
}

// rig is a world whose webhooks the test sends itself, to know how each was answered.
type rig struct {
	*harness.World
	t       *testing.T
	threads []*thread
	prompts func(spec.Ref) []string // what an item's agents have received
	unread  string                  // prompts that may have died in a terminal, between tmux and the agent

	writing sync.Mutex
	port    sync.RWMutex // locked while the daemon is down: its port may be someone else's
}

// thread is an issue, and how many comments have been written on it.
type thread struct {
	*fake.Issue
	ref      spec.Ref
	label    fake.Webhook
	comments int
}

// newRig opens and labels issues. Nothing has been started or sent.
func newRig(t *testing.T, binary string, sessions int) *rig {
	r := &rig{World: harness.New(t, binary, fake.Options{}), t: t}
	r.Config.Agent.MaxSessions = sessions
	r.prompts = func(item spec.Ref) []string { return r.Log(item).Prompts() }
	for range sessions {
		r.open()
	}
	return r
}

func (r *rig) open() *thread {
	th := &thread{Issue: r.Repo.OpenIssue(user, "Fix the login", "")}
	th.ref, th.label = th.Ref(), r.catch(`"labeled"`, func() { th.Label(user, r.Config.Label) })
	r.threads = append(r.threads, th)
	return th
}

// catch returns, unsent, the webhook of an act that contains text.
func (r *rig) catch(text string, act func()) fake.Webhook {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.GitHub.HoldWebhooks()
	act()
	hooks := r.GitHub.TakeWebhooks()
	return hooks[slices.IndexFunc(hooks, func(h fake.Webhook) bool { return bytes.Contains(h.Body, []byte(text)) })]
}

// comment writes a thread's next comment and returns its webhook.
func (r *rig) comment(th *thread) fake.Webhook {
	th.comments++
	note := th.note(th.comments)
	return r.catch(note, func() { th.Comment(user, note) })
}

func (th *thread) note(n int) string { return fmt.Sprintf("note %d on %s.", n, th.ref) }

// begin starts the daemon and every thread's agent.
func (r *rig) begin() {
	r.Start()
	for _, th := range r.threads {
		r.deliver(th.label)
	}
	r.drain()
}

// drain waits until no delivery is under way.
func (r *rig) drain() {
	r.t.Helper()
	r.Wait("the queues to empty", func() bool { return r.waiting()+r.count(`sessions WHERE queue > 0`) == 0 })
}

// waiting counts the deliveries that are not yet pasted. Unlike the sessions view, their table never lags.
func (r *rig) waiting() int { return r.count(`deliveries WHERE state IN ('queued', 'held')`) }

func (r *rig) count(from string, args ...any) int {
	r.t.Helper()
	n, err := strconv.Atoi(r.Query(`SELECT count(*) FROM `+from, args...)[0])
	r.Check(err)
	return n
}

// restart is kill -9, a look at what is left, and a new daemon.
func (r *rig) restart(look func()) {
	r.port.Lock()
	defer r.port.Unlock()
	r.Kill()
	look()
	r.Start()
}

func (r *rig) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	r.port.RLock()
	defer r.port.RUnlock()
	address, err := url.Parse(r.WebhookURL())
	if err != nil || ctx.Err() != nil || r.t.Context().Err() != nil {
		return nil, net.ErrClosed
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address.Host)
}

// answer is what a request got. The status is 0, and the text an error, if it got nothing in time.
type answer struct {
	status int
	text   string
	took   time.Duration
}

func (a answer) String() string { return fmt.Sprintf("%d %q after %v", a.status, a.text, a.took) }

// The addresses of requests, all of which go to the daemon whatever they name.
const webhookURL, healthURL = "http://127.0.0.1/webhook", "http://127.0.0.1/healthz"

func (r *rig) do(req *http.Request, patience time.Duration) answer {
	client := http.Client{Timeout: patience, Transport: &http.Transport{DialContext: r.dial, DisableKeepAlives: true}}
	start := time.Now()
	resp, err := client.Do(req.WithContext(r.t.Context()))
	if err != nil {
		return answer{text: err.Error(), took: time.Since(start)}
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body) // the status is what a sender goes by
	return answer{resp.StatusCode, strings.TrimSpace(string(text)), time.Since(start).Round(100 * time.Microsecond)}
}

// post sends a webhook once, as GitHub does.
func (r *rig) post(h fake.Webhook) answer {
	return r.do(harness.Signed(webhookURL, h.Event, h.Body), githubWaits)
}

// deliver repeats a webhook until it gets a 202, as a redelivery would, and returns how often it did not.
func (r *rig) deliver(h fake.Webhook) (failures int) {
	const tries = 200
	for ; r.t.Context().Err() == nil; failures++ {
		got := r.post(h)
		if got.status == http.StatusAccepted {
			break
		}
		if failures == tries {
			r.t.Errorf("no 202 in %d tries: %v", tries, got)
			break
		}
		time.Sleep(time.Duration(failures) * time.Millisecond)
	}
	return failures
}

// accept sends a webhook that must get its 202 at the first try.
func (r *rig) accept(h fake.Webhook) answer {
	r.t.Helper()
	got := r.post(h)
	r.expect("an ordinary webhook", got, http.StatusAccepted, "recorded")
	return got
}

func (r *rig) expect(what string, got answer, status int, text string) {
	r.t.Helper()
	if got.status != status || !strings.Contains(got.text, text) {
		r.t.Errorf("%s: got %v, want %d with %q", what, got, status, text)
	}
}

func (r *rig) healthy() answer {
	r.t.Helper()
	req, _ := http.NewRequest(http.MethodGet, healthURL, nil) // the address is valid
	got := r.do(req, githubWaits)
	r.expect("/healthz", got, http.StatusOK, "ok")
	return got
}

func random(t *testing.T) *rand.Rand {
	t.Logf("seed %d (-seed repeats its choices, though not the machine's timing)", *seed)
	return rand.New(rand.NewPCG(*seed, 0))
}

func between(rng *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(rng.Int64N(int64(most-least)))
}
