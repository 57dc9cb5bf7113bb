package scenarios

import (
	"bufio"
	"io"
	"maps"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec/api"
	"loop/spec/scenarios/harness"
)

const policies = `SELECT seq FROM events WHERE kind = 'policy.set'`

func TestAGoodConfigurationIsTakenAndABadOneRefused(t *testing.T) {
	w := newWorld(t)
	w.Start()
	issue := w.Started("Fix the login")
	issue.Comment("hubot", tagged("before"))
	expect(w, "a reload with no change", w.Reload(), true)
	expect(w, "the policies", len(w.Query(policies)), 1)

	w.Config.AuthorizedUsers, w.Config.Prompt.Template = []string{user, "hubot"}, "In new words: $payload_excerpt"
	w.WriteConfig()
	expect(w, "a good reload", w.Reload(), true)

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	w.Check(err)
	defer taken.Close()
	good, hook := *w.Config, *w.Config.Webhook
	for cause, spoil := range map[string]func(){
		"retry.attempts":         func() { w.Config.Retry.Attempts = -1 },
		"unknown variable $typo": func() { w.Config.Prompt.Template = "$typo" },
		"stateDir cannot change": func() { w.Config.StateDir = w.Path("elsewhere") },
		"set NO_SUCH_SECRET":     func() { w.Config.Webhook.SecretEnv = "NO_SUCH_SECRET" },
		"a free address":         func() { w.Config.Webhook.Listen = taken.Addr().String() },
	} {
		w.Config.AuthorizedUsers = []string{user}
		spoil()
		w.WriteConfig()
		expect(w, "a reload with "+cause, w.Reload(), false)
		expectIn(w, "the log", w.DaemonLog(), cause)
		*w.Config, *w.Config.Webhook = good, hook
	}
	w.WriteConfig()

	issue.Comment("hubot", tagged("after"))
	expect(w, "what the agent heard", heard(w, issue.Ref(), "after"), []string{"after"})
	w.WaitPrompt(issue.Ref(), "In new words: {")
	expect(w, "the policies", len(w.Query(policies)), 2)
	expect(w, "the launches", len(launches(w, issue.Ref(), 1)), 1)
}

func TestReloadsRefuseNoWebhookAndRepeatNoPaste(t *testing.T) {
	w := newWorld(t)
	w.Config.GitHub.Reactions = false
	w.Start()
	issue := w.Started("Fix the login")
	var want []string
	var done atomic.Bool
	var sender sync.WaitGroup
	sender.Go(func() {
		for !done.Load() {
			name := strconv.Itoa(len(want))
			want = append(want, name)
			issue.Comment(user, tagged(name))
		}
	})
	defer sender.Wait()
	defer done.Store(true)
	for range 10 {
		expect(w, "the reload", w.Reload(), true)
	}
	done.Store(true)
	sender.Wait()

	issue.Comment(user, tagged("last"))
	expect(w, "webhooks without a 202", len(w.GitHub.FailedWebhooks()), 0)
	expect(w, "what the agent heard", heard(w, issue.Ref(), "last"), append(want, "last"))
	expectNoAttemptSpent(w)
}

func TestWhoeverConnectedBeforeAReloadIsAnsweredAfterIt(t *testing.T) {
	w := newWorld(t)
	w.Start()
	req := harness.Signed(w.WebhookURL(), "ping", []byte(`{"zen":"slow"}`))
	conn, err := net.Dial("tcp", req.URL.Host)
	w.Check(err)
	defer conn.Close()
	control, err := api.Dial(t.Context(), api.SocketPath(w.Config.StateDir))
	w.Check(err)
	defer control.Close()
	// Once later callers are answered, those two have been accepted.
	w.Post("ping", []byte(`{"zen":"quick"}`))
	w.Loop("status")

	w.Config.Instance = "renamed"
	w.WriteConfig()
	expect(w, "the reload", w.Reload(), true)
	answer := func(conn net.Conn, req *http.Request) string {
		w.Check(req.Write(conn))
		resp, err := http.ReadResponse(bufio.NewReader(conn), req)
		w.Check(err)
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		w.Check(err)
		return resp.Status + " " + string(body)
	}
	expectIn(w, "the webhook's answer", answer(conn, req), "202 Accepted")
	req, err = http.NewRequest(api.HealthRoute.Method, "http://loop"+api.HealthRoute.Path, nil)
	w.Check(err)
	expectIn(w, "the control API's answer", answer(control, req), "200 OK", `"renamed"`)
}

func TestAReloadTakesANewWebhookSecretAndClosesOrOpensTheListener(t *testing.T) {
	w := newWorld(t)
	w.Config.Env.File = w.Write("env", "")
	w.Start()
	w.Write("env", w.Config.Webhook.SecretEnv+"=a-rotated-secret\n")
	expect(w, "the reload", w.Reload(), true)
	expect(w, "the status under the old secret", w.Post("ping", []byte(`{}`)), http.StatusUnauthorized)
	w.GitHub.SendWebhooks(w.WebhookURL(), "a-rotated-secret")
	issue := w.Started("Fix the login")

	hook := w.Config.Webhook
	w.GitHub.OnWebhook(nil)
	w.Config.Webhook = nil
	w.WriteConfig()
	expect(w, "a reload without the listener", w.Reload(), true)
	w.Config.Webhook = hook
	w.WriteConfig()
	expect(w, "a reload with it", w.Reload(), true)
	addresses := regexp.MustCompile(`msg=ready .*webhook=(\S+)`).FindAllStringSubmatch(w.DaemonLog(), -1)
	expect(w, "how often it was ready with a listener", len(addresses), 3)
	w.GitHub.SendWebhooks(addresses[2][1], "a-rotated-secret")
	issue.Comment(user, tagged("at the new address"))
	w.WaitPrompt(issue.Ref(), tagged("at the new address"))
}

func TestAReloadKeepsToRetryAfter(t *testing.T) {
	w := newWorld(t)
	w.Start()
	issue := w.Repo.OpenIssue(user, "Fix the login", "")
	w.GitHub.Fail(fake.Fault{Method: "POST", Status: http.StatusTooManyRequests, RetryAfter: 3000})
	expectRefusal(w, "comment --item 1 Hello", 1, "secondary rate limit on writes holds until")
	w.GitHub.TakeRequests()

	expect(w, "the reload", w.Reload(), true)
	expectRefusal(w, "comment --item 1 Hello", 1, "secondary rate limit on writes holds until")
	expect(w, "a write was sent", slices.ContainsFunc(w.GitHub.Requests(), func(r fake.Request) bool { return r.Method == http.MethodPost }), false)
	expect(w, "the comments", len(issue.Comments()), 0)
}

func TestAnUnsureCommentIsNotPostedAgainAfterAReloadOrAKill(t *testing.T) {
	for name, interrupt := range map[string]func(*harness.World){
		"reload": func(w *harness.World) { expect(w, "the reload", w.Reload(), true) },
		"kill":   func(w *harness.World) { w.Kill(); w.Start() },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Start()
			issue := w.Repo.OpenIssue(user, "Fix the login", "")
			w.GitHub.Fail(fake.Fault{Method: "POST", Stored: true, Status: http.StatusBadGateway})
			w.GitHub.Fail(fake.Fault{Method: "GET", Path: "/comments", Status: http.StatusBadGateway, Times: -1})
			expectRefusal(w, "comment --item 1 Hello", 1, "may or may not have the post")

			interrupt(w)
			w.GitHub.Heal()
			expect(w, "the URL", w.Loop("comment", "--item", "1", "Hello"), issue.Comments()[0].URL()+"\n")
			expect(w, "the comments", len(issue.Comments()), 1)
			expect(w, "the recorded comments", len(w.Query(`SELECT seq FROM events WHERE kind = 'control.comment'`)), 1)
		})
	}
}

func TestAReloadDoesNotCutANoticeShort(t *testing.T) {
	w := newWorld(t)
	w.Start()
	var posts atomic.Int32
	reloaded := make(chan struct{})
	release := sync.OnceFunc(func() { close(reloaded) })
	defer release()
	w.GitHub.Before(func(r fake.Request) {
		if r.Method == http.MethodPost && posts.Add(1) == 1 {
			<-reloaded
		}
	})
	issue := w.Repo.OpenIssue(user, "Fix the login", "")
	issue.Comment(user, "/loop stop\n/loop pause")
	w.Wait("the notice to be on its way", func() bool { return posts.Load() == 1 })
	expect(w, "the reload", w.Reload(), true)
	w.Loop("comment", "--item", "1", "Hello") // time enough for a second copy to be sent
	release()
	w.Wait("an empty outbox", func() bool { return len(w.Query(`SELECT key FROM state WHERE kind = 'post'`)) == 0 })
	expect(w, "the posts", posts.Load(), 2)
}

func TestARotatedSecretStaysMasked(t *testing.T) {
	const oldToken, oldKey = "dummy-token-of-no-known-shape", "dummy-key-before-the-rotation"
	t.Parallel()
	w := harness.New(t, binary, fake.Options{Token: oldToken})
	w.Unsetenv("GH_TOKEN")
	w.Install("gh", "echo "+oldToken)
	w.Config.Env.File = w.Write("env", "DEPLOY_KEY="+oldKey+"\n")
	w.Config.Agent.Command = []string{w.Install("leaky", "echo token "+oldToken+" key "+oldKey+"; exec cat")}
	w.Start()
	issue := w.Repo.OpenIssue(user, "Fix the login", "")
	issue.Label(user, "loop")
	w.WaitFor(`SELECT 1 FROM events WHERE kind = 'session.started'`)
	w.Wait("the secrets to show", func() bool {
		return strings.Contains(w.Tmux("capture-pane", "-p", "-t", w.Item(issue.Ref()).Session.Pane), oldKey)
	})

	w.Write("env", "DEPLOY_KEY=dummy-key-after-the-rotation\n")
	w.Install("gh", "echo dummy-token-after-the-rotation")
	w.GitHub.SetToken("dummy-token-after-the-rotation")
	expect(w, "the reload", w.Reload(), true)
	w.Loop("comment", "--item", "1", "With the new token.")
	w.Loop("sessions", "stop", "1")
	w.WaitFor(`SELECT 1 FROM events WHERE kind = 'session.ended'`)
	scrollback := slices.Collect(maps.Values(files(w, filepath.Join(w.Config.StateDir, "scrollback"))))
	expectIn(w, "the scrollback", strings.Join(scrollback, ""), "token [redacted] key [redacted]")
}
