package scenarios

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/config"
	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/agents/model"
	"loop/spec/scenarios/harness"
)

// hostileHTML is text that would act if it were taken for HTML, and that would turn the rest of its line round.
const hostileHTML = `<img src=x onerror="window.hacked=1"></blockquote></pre></title><script>window.hacked=1</script>` + "\u202e"

var turnTokens = spec.Tokens{Input: 400, Output: 2100, CacheRead: 38000, CacheWrite: 5200}

// withScriptedClaude has the world's agents answer as the returned model says.
func withScriptedClaude(w *harness.World) *model.Server {
	answers := &model.Server{}
	server := httptest.NewServer(answers)
	w.T.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	w.Config.Agent.Profile, w.Config.Agent.Command = "claude", mimic.Command("claude", server.URL)
	price := func(d config.Dollars) *config.Dollars { return &d }
	w.Config.Prices = config.Prices{mimic.Model: {Input: price(3), Output: price(15), CacheRead: price(0.3), CacheWrite: price(3.75)}}
	return answers
}

func awaitSituation(w *harness.World, issue *fake.Issue, want spec.Situation) {
	w.T.Helper()
	w.Wait(string(issue.Ref())+" to be "+string(want), func() bool { return w.Item(issue.Ref()).Condition.Situation == want })
}

func TestThePageShowsTheWorkAsText(t *testing.T) {
	w := newWorld(t)
	answers := withScriptedClaude(w)
	w.Config.Web.Listen = "127.0.0.1:0"
	w.WriteConfig()
	own := w.Web()
	expectIn(w, "the board with no ledger", own.Get("/"), "No work is open", "The daemon is not running")
	expectIn(w, "the charts with no ledger", own.Get("/charts"), "No tokens have been counted")
	expectIn(w, "the metrics with no ledger", own.Get("/metrics"), "loop_daemon_up 0", "loop_deliveries_total 0")

	w.Start()
	issue := w.Started("Fix " + hostileHTML)
	awaitSituation(w, issue, spec.SituationIdle)
	expectIn(w, "the first metrics", own.Get("/metrics"), "loop_deliveries_total 1\n")
	answers.On("look at", model.Reply{Text: "Seen " + harness.Token + hostileHTML, Tokens: turnTokens})
	comment := issue.Comment(user, "Please look at "+hostileHTML)
	w.Wait("the answer", func() bool { return strings.Contains(w.Loop("ledger", "why", comment.URL()), "has answered") })
	w.Repo.RunWorkflow(w.Repo.OpenPull(user, fake.Pull{Title: "Fix", Body: "Fixes #1"}).Pull().Head, "CI", fake.Job{Name: "test", Conclusion: "success"})
	awaitSituation(w, issue, spec.SituationReview)

	expectIn(w, "the log", w.Loop("sessions", "logs", "1"), "> "+user+": Please look at <img")

	check := func(page harness.Page, daemonRuns bool) {
		for path, parts := range map[string][]string{
			"/":                          {"Waiting for a person", "#2 · CI passed", "45,7", "$0.06", "Fix &lt;img"},
			"/items/octo/app/1":          {"Please look at &lt;img", "deliver comment", "the comment is queued for the agent", "Update from loop", "Seen "},
			"/items/Octo/App/2?all=1":    {"octo/app#1", "condition review"},
			"/items/octo/app/1/terminal": {"Seen ", "loop sessions attach octo/app#1"},
			"/charts":                    {"Input, output and cache tokens", "45.7k", `width="100.0%"`},
			"/why?url=" + url.QueryEscape(comment.URL()):    {"Delivered at", "The agent has answered"},
			"/why?url=" + url.QueryEscape(`">`+hostileHTML): {"not the link of a comment"},
			"/why?url=1": {"a whole ticket", `href="/items/octo/app/1"`},
		} {
			html := page.Get(path)
			expectIn(w, path, html, parts...)
			expect(w, path+" says that the daemon is down", strings.Contains(html, "The daemon is not running: this"), !daemonRuns)
			if found := regexp.MustCompile(`<img src=x|<script>|` + harness.Token).FindString(html); found != "" {
				t.Errorf("%s has %s", path, found)
			}
			expect(w, path+" has a hidden character", strings.Contains(html, "\u202e"), strings.Contains(path, "%3E")) // only what the reader has typed
		}
		metrics := page.Get("/metrics")
		expectIn(w, "the metrics", metrics, `loop_items{condition="needs-person"} 1`, `loop_items{condition="working"} 0`, "loop_deliveries_total 2\n",
			`loop_delivery_delay_seconds_bucket{le="600"} 2`, "loop_give_ups_total 0\n", `loop_tokens_total{kind="cache_write",model="`+mimic.Model+`"} 520`, "loop_writes_waiting ")
		expect(w, "a label names an item", strings.Contains(metrics, "octo/app"), false)
	}
	check(w.DaemonsPage(), true)
	w.Stop()
	check(own, false)
	missing := own.Try(http.MethodGet, "/items/octo/app/99?key="+own.Key)
	expect(w, "an unknown item's status", missing.Status, http.StatusNotFound)
	expectIn(w, "its page", missing.Body, "The ledger has nothing on octo/app#99")
}

func TestThePageAnswersOnlyWithItsKeyAndUnderItsOwnName(t *testing.T) {
	w := newWorld(t)
	w.Config.Web.Hosts = []string{"desk.example.com"}
	w.WriteConfig()
	page := w.Web()
	name, _, _ := strings.Cut(page.Try(http.MethodGet, "/?key="+page.Key).Header.Get("Set-Cookie"), "=")
	bearer := []string{"Authorization", "Bearer " + page.Key}
	for path, want := range map[string]int{
		"/": 200, "/charts": 200, "/why": 200, "/metrics": 200, "/static/style.css": 200, "/static/live.js": 200,
		"/items/octo/app/1": 404, "/items/octo/app/1/terminal": 404, "/items/octo/app/x": 404, "/static/": 404, "/templates/why.html": 404,
	} {
		status := func(headers ...string) int { return page.Try(http.MethodGet, path, headers...).Status }
		expect(w, path+" without the key",
			[]int{status(), status("Authorization", "Bearer "), status("Authorization", "Bearer x"+page.Key), status("Cookie", name+"="+page.Key[1:]), page.Try(http.MethodGet, path+"?key=").Status},
			[]int{401, 401, 401, 401, 401})
		expect(w, path+" with it", []int{status(bearer...), status("Cookie", name+"="+page.Key)}, []int{want, want})
	}
	for host, want := range map[string]int{
		"localhost:1": 200, "[::1]:1": 200, "Desk.example.com": 200, "evil.example.com": 403, "localhost.example.com": 403, "127.0.0.1.example.com": 403, "192.0.2.1": 403,
	} {
		expect(w, "the status for "+host, page.Try(http.MethodGet, "/", append(bearer, "Host", host)...).Status, want)
	}
	expect(w, "a POST's status", page.Try(http.MethodPost, "/", bearer...).Status, http.StatusMethodNotAllowed)
	header := page.Try(http.MethodGet, "/?key="+page.Key).Header
	expectIn(w, "the headers", header.Get("Content-Security-Policy")+header.Get("Set-Cookie"), "default-src 'none'", "HttpOnly", "SameSite=Lax")

	expect(w, "the key of another run", w.Web().Key, page.Key)
	keyFile := filepath.Join(w.Config.StateDir, "web.key")
	info, err := os.Stat(keyFile)
	w.Check(err)
	expect(w, "its file's mode", info.Mode().Perm(), 0o600)
	expectRefusal(w, "web --listen "+strings.TrimPrefix(page.Root, "http://"), 1, "address already in use", "choose a free address")
	expectRefusal(w, "web --listen nowhere", 2, "--listen must be host:port")
	w.Check(os.WriteFile(keyFile, []byte("\n"), 0o600))
	expectRefusal(w, "web --listen 0", 1, "web.key", "delete it")
}

func TestAReloadStartsAndEndsTheDaemonsPage(t *testing.T) {
	w := newWorld(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	w.Check(err)
	defer taken.Close()
	w.Config.Web.Listen = taken.Addr().String()
	w.WriteConfig()
	expectRefusal(w, "web", 1, w.Config.Web.Listen, "address already in use") // so it has tried web.listen
	w.Start()
	expectIn(w, "the log", w.DaemonLog(), "serves no page", "address already in use")
	reload := func(address string) bool {
		w.Config.Web.Listen = address
		w.WriteConfig()
		return w.Reload()
	}
	expect(w, "a reload with the address in use is taken", reload(taken.Addr().String()), true)
	taken.Close()
	reload(taken.Addr().String())
	reload(strings.Replace(taken.Addr().String(), "127.0.0.1", "localhost", 1))
	expect(w, "how often a page was begun", strings.Count(w.DaemonLog(), "serving the page"), 2)
	page := w.DaemonsPage()
	expectIn(w, "the board", page.Get("/"), "No work is open")
	expectIn(w, "what loop web says", w.Loop("web"), page.URL()+"\nThe daemon serves")

	reload("")
	w.Wait("the page to go", func() bool {
		answer, err := http.Get(page.Root)
		if err == nil {
			answer.Body.Close()
		}
		return err != nil
	})
}
