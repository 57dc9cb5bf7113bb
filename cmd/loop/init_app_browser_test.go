//go:build browser

package main

import (
	"errors"
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"loop/spec/scenarios/harness"
)

// $LOOP_TEST_SCREENSHOT names a file for a picture of loop's page.
func TestBrowserCreatesAndInstallsTheApp(t *testing.T) {
	ctx := harness.Browser(t)
	h, _ := setupHealthy(t)
	address, wait := startInitApp(h)
	if err := chromedp.Do(ctx, chromedp.Navigate(address)); err != nil {
		t.Fatal(err)
	}
	text, err := chromedp.Run(ctx, chromedp.Text(chromedp.CSS("body")))
	if h.has(text, "Issues: write", "octo/app"); err != nil {
		t.Fatal(err)
	}
	if file := os.Getenv("LOOP_TEST_SCREENSHOT"); file != "" {
		picture, err := chromedp.Run(ctx, chromedp.CaptureScreenshot())
		if err := errors.Join(err, os.WriteFile(file, picture, 0o600)); err != nil {
			t.Error(err)
		}
	}
	for _, button := range []chromedp.CSS{`button[formaction*="/organizations/octo/"]`, "#create", "#install"} {
		if _, err := chromedp.RunResponse(ctx, chromedp.Click(button)); err != nil {
			t.Fatalf("%s: %v", button, err)
		}
	}
	h.has(wait(0), "Created the App loop-octo")
	h.has(h.loop(0, "doctor"), "loop posts as loop-octo[bot]", "has the permissions")
}
