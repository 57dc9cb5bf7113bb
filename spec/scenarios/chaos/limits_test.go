//go:build chaos

package chaos

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"loop/ingress"
	"loop/ingress/github/fake"
	"loop/ingress/webhook"
	"loop/spec/scenarios/harness"
)

// nested makes a webhook's payload depth levels deep.
func nested(h fake.Webhook, depth int) fake.Webhook {
	h.Body = fmt.Appendf(nil, `{"nested":%s%s,%s`, strings.Repeat("[", depth-1), strings.Repeat("]", depth-1), h.Body[1:])
	return h
}

func TestABodyPastALimitIsRefused(t *testing.T) {
	r := newRig(t, binary, 1)
	r.begin()
	th := r.threads[0]
	r.accept(padded(r.comment(th), webhook.MaxBody))
	r.accept(nested(r.comment(th), ingress.MaxDepth))

	h := r.comment(th)
	request := func(h fake.Webhook) *http.Request { return harness.Signed(webhookURL, h.Event, h.Body) }
	unannounced := request(padded(h, webhook.MaxBody+1))
	unannounced.ContentLength = -1
	for _, c := range []struct {
		name   string
		req    *http.Request
		status int
		text   string
	}{
		{"a byte too long", request(padded(h, webhook.MaxBody+1)), http.StatusRequestEntityTooLarge, "over 25 MB"},
		{"a byte too long, in chunks", unannounced, http.StatusRequestEntityTooLarge, "over 25 MB"},
		{"a level too deep", request(nested(h, ingress.MaxDepth+1)), http.StatusBadRequest, "nested more than 1000 deep"},
		{"ten million levels deep", request(nested(h, 10_000_000)), http.StatusBadRequest, "nested more than 1000 deep"},
	} {
		got := r.do(c.req, githubWaits)
		r.expect(c.name, got, c.status, c.text)
		t.Logf("%s: %v", c.name, got)
	}
	if n := r.count(`events WHERE kind = 'issue_comment.created' AND data LIKE '%note _ on%'`); n != 2 {
		t.Errorf("%d comments are recorded, want the two at the limits", n)
	}
	r.accept(h)
	r.judgeStrictly()
}

func TestACommentPastAFullQueueIsRefusedOnTheTicket(t *testing.T) {
	r := newRig(t, binary, 2)
	r.begin()
	full, other := r.threads[0], r.threads[1]
	r.Loop("sessions", "pause", string(full.ref))
	for range r.Config.Agent.MaxQueue {
		r.accept(r.comment(full))
	}
	if n := r.count(`gave_up`); n > 0 {
		t.Fatalf("%d were given up on within the limit", n)
	}
	start := time.Now()
	r.accept(r.comment(full))
	having := func(text string) *fake.Comment {
		all := full.Comments()
		if i := slices.IndexFunc(all, func(c *fake.Comment) bool { return strings.Contains(c.Body(), text) }); i >= 0 {
			return all[i]
		}
		return nil
	}
	r.Wait("the notice", func() bool { return having("the-loop:notice") != nil })
	t.Logf("comment %d had its notice after %v", full.comments, time.Since(start).Round(time.Millisecond))
	extra, notice := having(full.note(full.comments)), having("the-loop:notice").Body()
	for _, want := range []string{"too many updates were already waiting", fmt.Sprint("issuecomment-", extra.Object().ID), "/loop retry"} {
		if !strings.Contains(notice, want) {
			t.Errorf("the notice lacks %q:\n%s", want, notice)
		}
	}
	r.accept(r.comment(other))
	r.WaitPrompt(other.ref, other.note(1))

	r.Loop("sessions", "resume", string(full.ref))
	r.drain()
	r.accept(r.catch("/loop retry", func() { full.Comment(user, "/loop retry") }))
	r.judgeStrictly()
}

// peakMB is the most memory that the daemon has had resident.
func (r *rig) peakMB() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.PID()))
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		r.t.Skipf("the daemon's VmHWM cannot be read here: %v", err)
	}
	kB, _ := strconv.Atoi(string(match[1])) // the pattern has only digits
	return kB * 1024 / 1e6
}

// stall opens connections that send part of a request, and then a byte a second until the test ends.
func (r *rig) stall(n int, part string) {
	var slow sync.WaitGroup
	r.t.Cleanup(slow.Wait)
	for range n {
		conn, err := r.dial(r.t.Context(), "", "")
		r.Check(err)
		r.Check(conn.SetDeadline(time.Now().Add(2 * time.Minute)))
		_, err = io.WriteString(conn, part)
		slow.Go(func() {
			defer conn.Close()
			for err == nil { // the daemon may hang up on it
				select {
				case <-time.After(time.Second):
					_, err = io.WriteString(conn, "x")
				case <-r.t.Context().Done():
					return
				}
			}
		})
	}
}

func TestLargeBodiesAndSlowClientsLeaveTheDaemonSmallAndAnswering(t *testing.T) {
	const bodies, slowClients, limitMB = 20, 400, 256
	wrong := "sha256=" + strings.Repeat("0", 64)
	for _, c := range []struct {
		name   string
		sign   func(http.Header)
		status int
	}{
		{"signed", func(http.Header) {}, http.StatusAccepted},
		{"wrongly signed", func(h http.Header) { h.Set("X-Hub-Signature-256", wrong) }, http.StatusUnauthorized},
		{"unsigned", func(h http.Header) { h.Del("X-Hub-Signature-256") }, http.StatusUnauthorized},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, binary, 1)
			r.begin()
			idle := r.peakMB()
			var requests []*http.Request
			for i := range bodies {
				h := r.catch("the text", func() { r.Repo.OpenIssue(user, "Large", "the text") })
				if i%2 == 0 { // the bulk is in a field that loop reads, and must unescape
					h.Body = bytes.Replace(h.Body, []byte("the text"), bytes.Repeat([]byte(`one line of it\n`), 24<<20/16), 1)
				}
				h = padded(h, webhook.MaxBody)
				requests = append(requests, harness.Signed(webhookURL, h.Event, h.Body))
				c.sign(requests[len(requests)-1].Header)
			}
			head := "POST /webhook HTTP/1.1\r\nHost: loop\r\nX-Hub-Signature-256: " + wrong + "\r\n"
			r.stall(slowClients/4, head+"X-Slow: ")
			r.stall(slowClients/2, head+"Content-Length: 65536\r\n\r\n"+strings.Repeat("x", 60_000))
			r.stall(slowClients/4, head+"Content-Length: 26214400\r\n\r\n"+strings.Repeat("x", 200_000))

			answers := make(chan answer, bodies)
			for _, req := range requests {
				go func() { answers <- r.do(req, 2*time.Minute) }()
			}
			var comment, health, large time.Duration
			for done := false; !done; time.Sleep(50 * time.Millisecond) {
				done = len(answers) == bodies
				comment, health = max(comment, r.accept(r.comment(r.threads[0])).took), max(health, r.healthy().took)
			}
			for range bodies {
				got := <-answers
				r.expect("a large body", got, c.status, "")
				large = max(large, got.took)
			}
			r.judgeStrictly()
			peak := r.peakMB()
			t.Logf("%d bodies of 25 MiB, %d slow clients: peak %d MB (%d before); the slowest answers: large %v, comment %v, /healthz %v",
				bodies, slowClients, peak, idle, large, comment, health)
			if peak >= limitMB {
				t.Errorf("want under %d MB", limitMB)
			}
		})
	}
}
