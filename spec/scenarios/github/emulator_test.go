//go:build github

package github

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/harness"
)

// The person and loop have an account each.
const (
	personsToken = "dummy-token-of-the-person"
	seed         = `
tokens:
  ` + personsToken + `: {login: ` + user + `, scopes: [repo, user, "admin:repo_hook"]}
  ` + harness.Token + `: {login: hubot, scopes: [repo, user]}
github:
  users: [{login: ` + user + `}, {login: hubot}]
  orgs: [{login: octo, members: [{login: ` + user + `, role: admin}, {login: hubot, role: admin}]}]
  repos: [{owner: octo, name: app, auto_init: true}]
`
)

// emulator is a GitHub that others wrote: npm's emulate.
type emulator struct {
	*harness.World
	url string
}

// startEmulator points the world's loop at an emulator on loopback, in place of the fake.
func startEmulator(t *testing.T, w *harness.World) emulator {
	free, err := net.Listen("tcp", "127.0.0.1:0") // it must be told its address, and so cannot choose its port
	w.Check(err)
	e := emulator{w, "http://" + free.Addr().String()}
	cmd := exec.Command(installed(t, "node"), installed(t, "node_modules/emulate/dist/index.js"), "start", "--service", "github",
		"--host", "127.0.0.1", "--port", fmt.Sprint(free.Addr().(*net.TCPAddr).Port), "--base-url", e.url, "--seed", w.Write("seed.yaml", seed))
	log, err := os.Create(w.Path("emulator.log"))
	w.Check(err)
	defer log.Close()
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = w.Home, []string{"HOME=" + w.Home}, log, log
	w.Check(free.Close())
	w.Check(cmd.Start())
	output := func() string { return string(must(os.ReadFile(log.Name()))) }
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have failed to start
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("the emulator's log:\n%s", output())
		}
	})
	w.Wait("the emulator to listen", func() bool { return strings.Contains(output(), e.url) })
	w.Config.GitHub.BaseURL = e.url + "/"
	return e
}

// person makes a request under octo/app, which must succeed.
func (e emulator) person(method, path, body string) gjson.Result {
	e.T.Helper()
	req, err := http.NewRequest(method, e.url+"/repos/octo/app/"+path, strings.NewReader(body))
	e.Check(err)
	req.Header.Set("Authorization", "Bearer "+personsToken)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	e.Check(err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	e.Check(err)
	if resp.StatusCode >= 300 {
		e.T.Fatalf("%s %s: %s\n%s", method, path, resp.Status, answer)
	}
	return gjson.ParseBytes(answer)
}

// awaitPost returns the row of a list that loop has posted with text in it.
func (e emulator) awaitPost(list, text string) (post gjson.Result) {
	e.T.Helper()
	e.Wait(fmt.Sprintf("%q in %s", text, list), func() bool {
		for _, post = range e.person("GET", list, "").Array() {
			if post.Get("user.login").Str == "hubot" && strings.Contains(post.Get("body").Str, text) {
				return true
			}
		}
		return false
	})
	return post
}

func TestTheWebhookStoryRunsOnAGitHubThatOthersWrote(t *testing.T) {
	w := harness.New(t, binary, fake.Options{})
	obeyOrders(w)
	w.Config.GitHub.Reactions = false // the emulator has none
	e := startEmulator(t, w)
	w.Start()
	e.person("POST", "hooks", fmt.Sprintf(`{"events":["issues","issue_comment","pull_request","pull_request_review","pull_request_review_comment"],
		"config":{"url":%q,"secret":%q,"content_type":"json"}}`, w.WebhookURL(), harness.Secret))
	say := func(text string) { e.person("POST", "issues/1/comments", fmt.Sprintf(`{"body":%q}`, text)) }

	e.person("POST", "issues", `{"title":"Paint the shed","body":"It peels."}`)
	e.person("POST", "issues/1/labels", `{"labels":["loop"]}`)
	w.WaitPrompt(item, "Paint the shed")
	expectIn(w, "the ticket", order(w, say, `loop ticket show; loop ask 'Which colour?'`), "It peels.", "Run order-0.")
	if question := e.awaitPost("issues/1/comments", "Which colour?").Get("html_url").Str; w.Item(item).Question != question {
		t.Errorf("the item waits on %q, want %q", w.Item(item).Question, question)
	}
	say("Blue, please.")
	w.WaitPrompt(item, "Blue, please.")
	if question := w.Item(item).Question; question != "" {
		t.Errorf("after the answer, the item waits on %s", question)
	}

	// The emulator has no git, and so hears of no push.
	e.person("POST", "git/refs", `{"ref":"refs/heads/loop/1","sha":`+e.person("GET", "git/ref/heads/main", "").Get("object.sha").Raw+`}`)
	order(w, say, `git commit -q --allow-empty -m Paint; git push -q; loop pr create --title Paint --body 'In blue.'`)
	pull := e.awaitPost("pulls", "In blue.\n\nCloses #1")

	e.person("POST", "pulls/2/reviews", `{"event":"REQUEST_CHANGES","body":"Too dark."}`)
	expectIn(w, "the review", w.WaitPrompt(item, "Too dark."), "changes_requested")
	inline := e.person("POST", "pulls/2/comments", `{"body":"This wall.","path":"shed.go","line":3,"side":"RIGHT","commit_id":`+pull.Get("head.sha").Raw+`}`).Get("id").Raw
	expectIn(w, "the inline comment", w.WaitPrompt(item, "This wall."), `"path":"shed.go","line":3`)
	order(w, say, `loop pr reply `+inline+` 'Lighter now.'`)
	// The emulator puts it in no thread: it reads in_reply_to_id where GitHub's description has in_reply_to.
	e.awaitPost("pulls/2/comments", "Lighter now.")

	say("/loop status")
	e.awaitPost("issues/1/comments", noticeMarker)
	for _, own := range []string{"Which colour?", "Lighter now.", noticeMarker} {
		if strings.Contains(strings.Join(w.Log(item).Prompts(), "\n"), own) {
			t.Errorf("the agent was sent loop's own post, %q", own)
		}
	}

	e.person("PUT", "pulls/2/merge", `{}`)
	w.WaitPrompt(item, `"merged":true`)
	e.person("PATCH", "issues/1", `{"state":"closed"}`)
	w.Wait("the item to close and its agent to end", func() bool {
		panes, _ := w.TmuxCommand("list-panes", "-a", "-F", "#{@loop-item}").Output() // the server may end with its last pane
		return !w.Item(item).Closed.IsZero() && !strings.Contains(string(panes), item)
	})
	w.Stop()
	if requests := w.GitHub.Requests(); len(requests) > 0 {
		t.Errorf("loop asked the fake: %v", requests)
	}
}
