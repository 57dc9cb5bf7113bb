//go:build browser

package scenarios

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/agents/model"
	"loop/spec/scenarios/harness"
)

// tab is a browser's one tab.
type tab struct {
	*harness.World
	ctx context.Context
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	b.Check(chromedp.Do(b.ctx, steps...))
}

func (b tab) value(script string) string {
	b.T.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	b.Check(err)
	return value
}

func (b tab) text(selector string) string {
	return b.value(fmt.Sprintf("document.querySelector(%q)?.innerText", selector))
}

func (b tab) awaitText(selector, text string) {
	b.T.Helper()
	b.Wait(selector+" to show "+text, func() bool { return strings.Contains(b.text(selector), text) })
}

func (b tab) follow(step chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	_, err := chromedp.RunResponse(b.ctx, step)
	b.Check(err)
}

// look checks what must hold of every page, and leaves pictures of it in $LOOP_TEST_SCREENSHOTS.
func (b tab) look(name string, parts ...string) {
	b.T.Helper()
	expectIn(b.World, name, b.text("body"), parts...)
	expect(b.World, name+": what hostile text has done", b.value(`window.hacked ?? document.querySelectorAll("main img, main script").length`), "0")
	expect(b.World, name+": it scrolls sideways", b.value("document.documentElement.scrollWidth > document.documentElement.clientWidth"), "false")
	expect(b.World, name+": what is loaded from elsewhere", b.value(`performance.getEntriesByType("resource").map(r => r.name).filter(n => !n.startsWith(origin))`), "")
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		b.Check(err)
		backgrounds[b.value("getComputedStyle(document.body).backgroundColor")] = true
		if dir := os.Getenv("LOOP_TEST_SCREENSHOTS"); dir != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			b.Check(err)
			b.Check(os.MkdirAll(dir, 0o700))
			b.Check(os.WriteFile(filepath.Join(dir, name+"-"+b.value("innerWidth")+"-"+scheme+".png"), picture, 0o600))
		}
	}
	expect(b.World, name+": the number of backgrounds", len(backgrounds), 2)
}

// night leaves an item in each condition. It returns the one that waits for a permission.
func night(w *harness.World, answers *model.Server) *fake.Issue {
	start := func(title string, reply model.Reply, want spec.Situation) *fake.Issue {
		reply.Tokens = turnTokens
		answers.On(title, reply)
		issue := w.Started(title)
		awaitSituation(w, issue, want)
		return issue
	}
	withPull := func(title, conclusion string, want spec.Situation) (issue, pull *fake.Issue) {
		issue = start(title, model.Reply{Text: "The change is pushed."}, spec.SituationIdle)
		pull = w.Repo.OpenPull(user, fake.Pull{Title: title, Body: fmt.Sprint("Fixes #", issue.Ref().Number())})
		if conclusion != "" {
			w.Repo.RunWorkflow(pull.Pull().Head, "CI", fake.Job{Name: "test", Conclusion: conclusion})
		}
		awaitSituation(w, issue, want)
		return issue, pull
	}
	issue, pull := withPull("Login fails on an empty password", "success", spec.SituationReview)
	pull.Merge(user)
	issue.Close(user)
	awaitSituation(w, issue, spec.SituationMerged)
	withPull("Show prices in the buyer's currency", "success", spec.SituationReview)
	start("Export the invoices as CSV", model.Reply{After: make(chan struct{})}, spec.SituationWorking)
	withPull("Retry uploads that time out", "", spec.SituationCI)
	return start("Add an index to the orders table", model.Reply{Run: "touch migrated"}, spec.SituationPermission)
}

func TestWeb(t *testing.T) {
	for _, width := range []int64{390, 1280} {
		t.Run(fmt.Sprint(width), func(t *testing.T) {
			w := newWorld(t)
			answers := withScriptedClaude(w)
			w.Config.Web.Listen, w.Config.Workspace.CloseGrace.Duration = "127.0.0.1:0", 0
			w.Start()
			page, b := w.DaemonsPage(), tab{w, harness.Browser(t)}
			b.do(chromedp.EmulateViewport(width, 600), chromedp.Navigate(page.Root))
			expect(w, "the page without the key", b.text("body"), "This page needs its key. Open the address that `loop web` prints.\n")

			b.do(chromedp.Navigate(page.URL()))
			expect(w, "the address bar", b.value("location"), page.Root+"/")
			b.look("empty", "No work is open")
			b.value("window.isSameDocument = true")
			asking := night(w, answers)
			b.awaitText("#needs-person", "Add an index")
			b.awaitText("#done", "Login fails")
			b.look("board", "Export the invoices", "CI passed", "/loop allow")

			for range 20 {
				if b.do(chromedp.KeyEvent(kb.Tab)); strings.HasPrefix(b.text(":focus"), "Add an index") {
					break
				}
			}
			answers.On("Add an index", model.Reply{After: make(chan struct{})})
			asking.Comment(user, "/loop allow")
			b.awaitText("#working", "Add an index")
			expect(w, "no reload has happened", b.value("window.isSameDocument"), "true")
			expect(w, "the focus after the move", b.text(":focus"), "Add an index to the orders table")
			b.follow(chromedp.KeyEvent(kb.Enter))
			b.look("timeline", "touch migrated", "/loop allow")

			attack := w.Started("Fix " + hostileHTML + strings.Repeat("W", 150))
			answers.On("look at", model.Reply{Text: "Seen " + hostileHTML})
			comment := attack.Comment(user, "Please look at "+hostileHTML)
			b.do(chromedp.Navigate(page.Root))
			b.awaitText("main", "Fix <img src=x")
			b.look("hostile-board")
			b.do(chromedp.Navigate(fmt.Sprint(page.Root, "/items/octo/app/", attack.Ref().Number())))
			b.awaitText("main", "Seen <img src=x")
			b.value(`document.querySelector("summary").click()`)
			attack.Comment("mallory", "One more thing")
			b.awaitText("main", "One more thing")
			b.look("hostile-timeline", "Please look at <img src=x", `\u202e`, "Update from loop")
			b.follow(chromedp.Click(chromedp.CSS(".tabs a:last-child")))
			b.look("terminal", "Seen <img src=x")

			b.follow(chromedp.Click(chromedp.CSS(`a[href="/why"]`)))
			b.follow(chromedp.SendKeys(chromedp.CSS("#url"), comment.URL()+kb.Enter))
			b.look("why", "Delivered at")
			b.follow(chromedp.Click(chromedp.CSS(`a[href="/charts"]`)))
			b.look("charts", "Tokens a day", "Time to a pull request", "Time waiting for people")

			b.do(chromedp.Navigate(page.Root))
			w.Stop()
			b.awaitText("body", "has lost its server")
			b.do(chromedp.Navigate(w.Web().URL()))
			b.look("down", "The daemon is not running", "Export the invoices")
		})
	}
}
