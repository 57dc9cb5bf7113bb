package control

import (
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

const exited = "##[error]Process completed with exit code 1."

func excerptOf(log io.Reader, lines int) string {
	excerpt := logExcerpt{size: lines}
	_, _ = io.Copy(&excerpt, log) // the only error is that it has had enough
	return excerpt.finish()
}

func TestAnExcerptIsPlainTextHoweverTheLogArrives(t *testing.T) {
	log := "\ufeff2026-01-02T03:04:05.1234567Z first\r\n" +
		"2026-01-02T03:04:06.1234567Z " + strings.Repeat("10%\r", maxRawLine) + "100%\r\n" +
		"2026-01-02T03:04:07.1234567Z \x1b[31;1mFAIL\x1b[0m \x1b]8;;https://x\x1b\\here\x1b]8;;\a\n" +
		strings.Repeat("é", maxLine+1) + "\n" +
		"pale" + strings.Repeat("\x1b[0m", maxRawLine) + "lost\n" +
		"2026-01-02T03:04:08.1234567Z " + exited + "\n" +
		"2026-01-02T03:04:09.1234567Z Post job cleanup.\n"
	want := "first\n100%\nFAIL here\n" + strings.Repeat("é", maxLine) + " […]\npale […]\n" + exited
	for _, reader := range []io.Reader{strings.NewReader(log), iotest.OneByteReader(strings.NewReader(log))} {
		if diff := cmp.Diff(want, excerptOf(reader, 6)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAnExcerptHasWhatLedUpToTheFailure(t *testing.T) {
	const failed = "one\ntwo\nFAIL\n" + exited
	ok, noisy := strings.Repeat("ok\n", 1000), strings.Repeat("db\n##[error]db\n", 1000)
	for name, c := range map[string]struct{ log, want string }{
		"a service's log follows":   {ok + failed + "\nPrint service container logs: db\n" + noisy, failed},
		"a post step fails too":     {ok + failed + "\nPost job cleanup.\n" + noisy + exited, failed},
		"unmarked output follows":   {ok + failed + "\n" + ok, failed},
		"unmarked errors follow":    {ok + failed + "\n" + noisy, "FAIL\n" + exited + "\n[…]\ndb\n##[error]db"},
		"an action fails":           {ok + "why\n##[error]no\n" + noisy, "why\n##[error]no\n[…]\ndb\n##[error]db"},
		"one huge line follows":     {ok + failed + "\n" + strings.Repeat("x", 3<<20), failed},
		"a step was allowed to end": {"lint\n" + exited + "\n" + ok + failed, "lint\n" + exited + "\n[…]\nFAIL\n" + exited},
		"three steps fail": {
			"##[error]a\n##[group]Run b\n" + ok + "why\n##[error]b\n" + ok + "##[group]Run c\n##[error]c\n",
			"##[error]a\n[…]\nwhy\n##[error]b\n[…]\n##[error]c",
		},
		"the job runs out of time": {ok + "a\nb\nhangs\n##[error]The operation was canceled.\nPost job cleanup.\n" + ok, "a\nb\nhangs\n##[error]The operation was canceled."},
		"only a post step fails":   {ok + "done\nPost job cleanup.\n" + ok + "save\n##[error]cache\n" + noisy, "ok\ndone\n[…]\nsave\n##[error]cache"},
		"no error, then clean-up":  {ok + "a\nb\nc\nKilled\nPost job cleanup.\n" + ok, "a\nb\nc\nKilled"},
		"no error at all":          {ok + "a\nb\nc\nKilled", "a\nb\nc\nKilled"},
		"nothing":                  {"", ""},
	} {
		if diff := cmp.Diff(c.want, excerptOf(strings.NewReader(c.log), 4)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAnExcerptHoldsLittleOfALongLogAndStopsAtTheCleanUp(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	excerpt, before := logExcerpt{size: defaultLines}, heap()
	for _, text := range []string{"x", errorMark + strings.Repeat("x", 2000) + "\n"} {
		chunk := []byte(strings.Repeat(text, 1<<20/len(text)))
		for range 20 {
			must(excerpt.Write(chunk))
		}
		if held := heap() - before; held > 10<<20 {
			t.Errorf("it holds %d bytes", held)
		}
	}
	if _, err := excerpt.Write([]byte("Post job cleanup.\n")); !errors.Is(err, errEnoughLog) {
		t.Errorf("at the clean-up: %v", err)
	}
}
