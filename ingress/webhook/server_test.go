package webhook_test

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"loop/dispatch/engine/enginetest"
	"loop/ingress/webhook"
	"loop/spec"
	"loop/spec/config"
	"loop/spec/scenarios/payloads"
)

const (
	secret   = "It's a Secret to Everybody"
	form     = "application/x-www-form-urlencoded"
	patience = time.Minute
)

// rig is a server on a real ledger.
type rig struct {
	webhook.Ledger
	t      *testing.T
	addr   string
	client *http.Client
	stop   func()
	before func(spec.Event) error // runs ahead of each commit

	mu       sync.Mutex
	recorded []spec.Entry
	payloads [][]byte
}

func (r *rig) Submit(ctx context.Context, events ...spec.Event) ([]spec.Entry, error) {
	if r.before != nil {
		if err := r.before(events[0]); err != nil {
			return nil, err
		}
	}
	entries, err := r.Ledger.Submit(ctx, events...)
	if err == nil && entries[0].Event.Seq != 0 {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.recorded, r.payloads = append(r.recorded, entries[0]), append(r.payloads, events[0].Payload)
	}
	return entries, err
}

func (r *rig) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.recorded)
}

func start(t *testing.T, before func(spec.Event) error, adjust ...func(*webhook.Server)) *rig {
	t.Helper()
	cfg := config.Default()
	cfg.Repos = []string{"octo/app", "codertocat/hello-world"}
	r := &rig{Ledger: enginetest.New(t, cfg.Policy("Codertocat")), t: t, before: before}
	server, err := webhook.New(r, secret, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range adjust {
		f(server)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r.addr = listener.Addr().String()
	r.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: patience}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- server.Serve(ctx, listener) }()
	r.stop = cancel
	t.Cleanup(func() {
		r.client.CloseIdleConnections()
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return r
}

func sign(body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("sha256=%x", mac.Sum(nil))
}

// comment is a payload of at least size bytes.
func comment(id, size int) string {
	body := fmt.Sprintf(`{"action":"created","repository":{"full_name":"octo/app"},"issue":{"number":1},`+
		`"comment":{"id":%d,"body":"a+b & 100%% é"},"padding":"`, id)
	return body + strings.Repeat("x", max(0, size-len(body)-2)) + `"}`
}

type option func(*http.Request)

func header(name, value string) option { return func(r *http.Request) { r.Header.Set(name, value) } }
func signature(value string) option    { return header("X-Hub-Signature-256", value) }
func chunked(r *http.Request)          { r.ContentLength = -1 }

// expect posts a signed issue_comment, unless options say otherwise, and returns the answer's text.
func (r *rig) expect(status int, body string, options ...option) string {
	r.t.Helper()
	req, _ := http.NewRequest(http.MethodPost, "http://"+r.addr+"/webhook", strings.NewReader(body))
	req.Header.Set("X-GitHub-Event", "issue_comment")
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Hub-Signature-256", sign(body))
	for _, o := range options {
		o(req)
	}
	resp, err := r.client.Do(req)
	if err != nil {
		r.t.Errorf("%.40q: %v", body, err)
		return ""
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if resp.StatusCode != status || err != nil || bytes.Count(text, []byte("\n")) != 1 {
		r.t.Errorf("%.40q: %d %q, %v; want %d and one line", body, resp.StatusCode, text, err, status)
	}
	return string(text)
}

func (r *rig) dial() net.Conn {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.addr)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return conn
}

// stall announces a body, sends part of it and says no more.
func (r *rig) stall(announced, sent int) net.Conn {
	r.t.Helper()
	conn := r.dial()
	if _, err := fmt.Fprintf(conn, "POST /webhook HTTP/1.1\r\nHost: h\r\nX-Hub-Signature-256: %s\r\nContent-Length: %d\r\n\r\n%s",
		sign("other"), announced, strings.Repeat("x", sent)); err != nil {
		r.t.Fatal(err)
	}
	return conn
}

func TestNoServerWithoutASecret(t *testing.T) {
	if _, err := webhook.New(nil, " ", nil); err == nil || !strings.Contains(err.Error(), "webhook.secretEnv") {
		t.Error(err)
	}
}

func TestEverySamplePayloadIsRecordedOnceWithADecision(t *testing.T) {
	files, r := payloads.All(), start(t, nil)
	for i, f := range files {
		r.expect(202, "payload="+url.QueryEscape(string(f.Body)), header("X-GitHub-Event", f.Event), header("Content-Type", form))
		r.expect(202, string(f.Body), header("X-GitHub-Event", f.Event))
		if r.count() != i+1 {
			t.Fatalf("%d events after %s, want %d", r.count(), f.Name, i+1)
		}
		entry := r.recorded[i]
		if string(entry.Event.Kind) != f.Name || len(entry.Decisions) == 0 || spec.Is(entry.Decisions[0].Reason, spec.Unhandled) || !bytes.Equal(r.payloads[i], f.Body) {
			t.Errorf("%s: %s with %v", f.Name, entry.Event.Kind, entry.Decisions)
		}
	}
}

func TestBodiesOfEverySizeArriveWhole(t *testing.T) {
	r := start(t, nil)
	spool := t.TempDir()
	t.Setenv("TMPDIR", spool)
	var sent []string
	next := func(size int) string {
		sent = append(sent, comment(len(sent)+1, size))
		return sent[len(sent)-1]
	}
	for _, size := range []int{0, 64<<10 - 1, 64 << 10, 64<<10 + 1, 1<<20 + 1} {
		r.expect(202, next(size))
		r.expect(202, next(size), chunked)
		r.expect(202, "a=b&payload="+url.QueryEscape(next(size))+"&c", chunked, header("Content-Type", form+"; charset=utf-8"))
	}
	r.expect(202, next(webhook.MaxBody))
	if r.count() != len(sent) {
		t.Fatalf("%d of %d recorded", r.count(), len(sent))
	}
	for i, want := range sent {
		if string(r.payloads[i]) != want {
			t.Errorf("body %d, of %d bytes, changed", i, len(want))
		}
	}
	if left, _ := os.ReadDir(spool); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestRefusalsSayWhyAndStoreNothing(t *testing.T) {
	r, good, huge := start(t, nil), comment(1, 0), comment(1, webhook.MaxBody+1)
	for _, c := range []struct {
		status     int
		want, body string
		option     option
	}{
		{401, "no sha256= signature", good, signature("")},
		{401, "no sha256= signature", good, signature(strings.TrimPrefix(sign(good), "sha256="))},
		{401, "no sha256= signature", good, signature(sign(good)[:47])},
		{401, "no sha256= signature", comment(1, 8<<20), signature("")},
		{401, "wrong signature", good, signature(sign(good + " "))},
		{401, "wrong signature", comment(1, 2<<20), signature(sign(good))},
		// GitHub's own test vector: past the signature, and no JSON.
		{400, "not valid JSON", "Hello, World!", signature("sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17")},
		{400, "not valid JSON", "", chunked},
		{400, "not a JSON object", "[]", chunked},
		{400, "nested", strings.Repeat("[", 2000), chunked},
		{400, "not the name", good, header("X-GitHub-Event", "")},
		{400, "not the name", `{"action":"start"}`, header("X-GitHub-Event", "control")},
		{400, "no payload field", good, header("Content-Type", form)},
		{400, "hex digits", "payload=%7B%7", header("Content-Type", form)},
		{413, "over 25 MB", huge, signature("")},
		{413, "over 25 MB", huge, chunked},
	} {
		if got := r.expect(c.status, c.body, c.option); !strings.Contains(got, c.want) {
			t.Errorf("%.40q: %q, want %q", c.body, got, c.want)
		}
	}
	if r.count() != 0 {
		t.Errorf("%d recorded", r.count())
	}
}

func TestASenderThatReadsOnlyAfterSendingGetsItsRefusal(t *testing.T) {
	conn := start(t, nil).stall(webhook.MaxBody+1, webhook.MaxBody+1)
	if answer, err := io.ReadAll(conn); err != nil || !bytes.HasPrefix(answer, []byte("HTTP/1.1 413")) {
		t.Errorf("%q, %v", answer, err)
	}
}

func TestNothingElseIsServed(t *testing.T) {
	r := start(t, nil)
	for route, status := range map[string]int{
		"GET /healthz": 200, "POST /healthz": 405, "GET /webhook": 405, "POST /": 404, "POST /webhook/x": 404, "GET /debug/pprof/": 404,
	} {
		r.expect(status, "", func(req *http.Request) { req.Method, req.URL.Path, _ = strings.Cut(route, " ") })
	}
}

func TestAFailedCommitIs503AndCanBeRedelivered(t *testing.T) {
	var healed atomic.Bool
	r := start(t, func(spec.Event) error {
		if healed.Load() {
			return nil
		}
		return errors.New("/private/ledger.db: disk full")
	})
	if text := r.expect(503, comment(1, 0)); strings.Contains(text, "private") {
		t.Errorf("the sender is told %q", text)
	}
	healed.Store(true)
	if r.expect(202, comment(1, 0)); r.count() != 1 {
		t.Errorf("%d recorded", r.count())
	}
}

func TestShutdownFinishesTheCommitUnderWay(t *testing.T) {
	var r *rig
	r = start(t, func(spec.Event) error {
		r.stop()
		return nil
	})
	if r.expect(202, comment(1, 0)); r.count() != 1 {
		t.Errorf("%d recorded", r.count())
	}
}

func TestManyClientsAtOnce(t *testing.T) {
	r := start(t, nil)
	var clients sync.WaitGroup
	for client := range 64 {
		clients.Go(func() {
			for i := range 5 {
				r.expect(202, comment(1+client*5+i, 0))
			}
		})
	}
	if clients.Wait(); r.count() != 320 {
		t.Errorf("%d recorded", r.count())
	}
}

func TestLargeBodiesTakeTurnsAndHoldUpNoOthers(t *testing.T) {
	var inMemory atomic.Int32
	entered, release := make(chan struct{}, 4), make(chan struct{})
	r := start(t, func(e spec.Event) error {
		if len(e.Payload) > 1<<20 {
			if inMemory.Add(1) > 1 {
				t.Error("two large bodies are in memory")
			}
			entered <- struct{}{}
			<-release
			inMemory.Add(-1)
		}
		return nil
	})
	var large sync.WaitGroup
	for id := range 4 {
		large.Go(func() { r.expect(202, comment(id+1, 2<<20)) })
	}
	<-entered
	r.expect(202, comment(5, 0))
	r.expect(202, comment(6, 1<<20))
	close(release)
	large.Wait()
}

func TestStalledBodiesHoldUpNoOthers(t *testing.T) {
	r := start(t, nil)
	for range 20 {
		r.stall(webhook.MaxBody, 1<<20+1)
		r.stall(100, 1)
	}
	for id, size := range []int{0, 1 << 20, 2 << 20} {
		r.expect(202, comment(id+1, size))
	}
}

func TestAFullSpoolRefusesOnlyLargeBodies(t *testing.T) {
	r := start(t, nil, func(s *webhook.Server) { s.Shrink(64, 1<<20) })
	r.expect(503, comment(1, 2<<20+1))
	r.expect(401, comment(1, 2<<20+1), signature(sign("")))
	r.expect(202, comment(1, 2<<20)) // so both gave back what they took

	t.Setenv("TMPDIR", t.TempDir()+"/missing")
	r.expect(503, comment(2, 1<<20))
	r.expect(202, comment(2, 0))
}

func TestIdlersMakeWayButACommitKeepsItsConnection(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	r := start(t, func(e spec.Event) error {
		if e.Data.Comment.ID == 1 {
			close(entered)
			<-release
		}
		return nil
	}, func(s *webhook.Server) { s.Shrink(3, 0) })
	var oldest sync.WaitGroup
	oldest.Go(func() { r.expect(202, comment(1, 0)) })
	<-entered
	idler := r.stall(100, 1)
	r.dial()
	r.expect(202, comment(2, 0))
	if answer, err := io.ReadAll(idler); len(answer) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the idler kept its place: %q, %v", answer, err)
	}
	close(release)
	oldest.Wait()
}
