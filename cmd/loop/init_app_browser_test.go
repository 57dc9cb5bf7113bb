//go:build browser

package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// $LOOP_TEST_SCREENSHOT names a file for a picture of loop's page.
func TestBrowserCreatesAndInstallsTheApp(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal("this test needs chromium on PATH")
	}
	path := os.Getenv("PATH") // Debian's chromium is a script
	h, _ := setupHealthy(t)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.Env("PATH="+path), chromedp.WindowSize(900, 760),
		chromedp.DisableGPU, chromedp.WSURLReadTimeout(time.Minute), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	defer cancel()
	ctx, _ = chromedp.NewContext(ctx)
	defer chromedp.Cancel(ctx) //nolint:errcheck // the allocator kills a browser that does not close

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
