//go:build !race

// The race detector empties pools at random, so that a regular expression seems to allocate megabytes.

package markdown

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"loop/spec"
)

const (
	maxBody      = 256 << 10
	maxAllocated = 20 << 20
)

var readings = map[string]func(body string){
	"comment":     func(body string) { SelfAuthored(body); Read(body) },
	"Closes":      func(body string) { Closes(body, "a/b") },
	"Mentions":    func(body string) { Mentions(body, "a/b", "x") },
	"Images":      func(body string) { Images(body) },
	"ClosingLine": func(body string) { ClosingLine(body) },
}

// fill repeats unit after head, up to GitHub's limit. The marker at its end leaves SelfAuthored no short cut.
func fill(head, unit string) string {
	const tail = "x " + spec.Marker
	return head + strings.Repeat(unit, max(maxBody-len(head)-len(tail), 0)/max(len(unit), 1)) + tail
}

// series joins a unit's forms for 1, 2, 3 and so on, up to GitHub's limit.
func series(unit func(n int) string) string {
	var body strings.Builder
	for n := 1; body.Len()+len(unit(n)) < maxBody-100; n++ {
		body.WriteString(unit(n))
	}
	return fill(body.String(), "")
}

func costlyBodies() map[string]string {
	bodies := map[string]string{
		"16000 escaped backticks": strings.Repeat("\\``\n", 16000) + spec.Marker,
		"500 items, 4000 breaks":  strings.Repeat("- ", 500) + strings.Repeat("\n", 4000) + spec.Marker,
		"blank lines in items":    fill(strings.Repeat("- ", maxNesting-1)+"a", "\n"),
		"quoted blank lines":      fill("> "+strings.Repeat("- ", maxNesting-2)+"a\n", ">\n"),
		"lazy lines in items":     fill(strings.Repeat("- ", maxNesting-1)+"a\n", "a\n"),
		"one long tag":            fill("<a", " b=c"),
		"one long argument":       fill("/loop start ", "Ａ"),
		"one long ending":         fill("/loop start", "🚀"),
		"one long courtesy":       fill("the-loop start ", "ok "),
		"one long reference":      fill("fixes a/", "b") + "#1",
		"one long description":    fill("![", "[a]"),
		"growing backticks":       series(func(n int) string { return strings.Repeat("`", n) + "a\n" }),
		"growing indentation":     series(func(n int) string { return strings.Repeat("  ", n) + "- a\n" }),
		"different numbers":       series(func(n int) string { return fmt.Sprintf("fix #%d ", n) }),
		"different addresses":     series(func(n int) string { return fmt.Sprintf("fix http://x/a/%s/issues/%d ", strings.Repeat("b", 1900), n) }),
		"different long words":    series(func(n int) string { return fmt.Sprintf("fix %s#%d ", strings.Repeat("b", 1900), n) }),
		"different images":        series(func(n int) string { return fmt.Sprintf("![](http://%d)", n) }),
	}
	for _, unit := range []string{
		"\\``\n", "`a``", "`\n", "` ", "`a`\n\n", "```\n", "\n", "\r", "\t", "a\n", "a\n\n", "é\n", "\xff", "\xff\n", "界", "Aaaaa\n", "- ", "-\n", "- a\n", "1. ", "> ", ">", ">\n", "> - ", "# a\n", "a\n=\n",
		"*a ", "_", "[", "[a](", "[a]: b\n", "![", "![://", "<img ", "<img ://", "<", "<A", "<A>\n\n", "<pre>", "<pre>\n", "</", "<!--", "<!---->", "<code>", "<blockquote>", "&\n", "&&&&&\n", "<<<<<\n",
		"#1", "#1 ", "#a", "fix #1 ", "http://", "/loop\n", "/loop stop\n", "/loop statr\n", "/lopp x\n", "loop a\n", "/loop a b\n", "／ｌｏｏｐ\n", "sent via a\n", "-- \n", ":\n", "a\n:\n", "A:B\n", "De:\n", "De:\nA:\nA:\nA:\nA:\n",
		"--A\n", "De: Al\nA: Al\nA: Al\nA: Al\n", "De: Al\n", "É 1:11>:\n", "ÉÉÉÉÉ 1:11>:\n", "&&&&;\n", "On 1:11 aaaaaaaa:\n", strings.Repeat("\xff", 12) + ":\n", "\xff\xff\xff\xff\xff:\n", "AAAAA:\n", "1:11:\n", "É 1:11:\n", "On 2026 wrote:\n", "On 1:11 wrote:\n>\n\n", "________\n", spec.Marker[:len(spec.Marker)-1], "`" + spec.Marker + "`",
		strings.Repeat("- ", 39) + "a\n", strings.Repeat("- ", maxNesting) + "a\n", strings.Repeat("É", 190) + "\n\xff\n1:11:\n", strings.Repeat("\xff", 390) + "\n\xff\n1:11:\n",
	} {
		bodies[fmt.Sprintf("%.20q×%d", unit, len(unit))] = fill("a\n\n", unit)
	}
	return bodies
}

func allocatedBy(read func(string), body string) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	read(body)
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// An eighth of the limit keeps the test quick, and shows a cost that is not linear as well. The benchmark reads them whole.
func TestNoTextIsCostlyToRead(t *testing.T) {
	for shape, body := range costlyBodies() {
		limit := uint64(maxAllocated)
		if len(body) > maxBody/2 {
			body, limit = body[:maxBody/8]+spec.Marker, limit/8
		}
		for name, read := range readings {
			if allocated := allocatedBy(read, body); allocated > limit {
				t.Errorf("%s of %s allocates %d bytes", name, shape, allocated)
			}
		}
	}
}

func TestALongCommentLosesNothing(t *testing.T) {
	log := strings.Repeat("2026-01-05 09:14:07 INFO `worker` [3] GET https://x/a?b=c#d - 200 <ok>\n", 3000)
	for _, above := range []string{log, "```\n" + log + "```", strings.Repeat("x", 200000), strings.Repeat("- ", 100000) + "x", strings.Repeat("\\``\n", 16000)} {
		body := above + "\n\n/loop stop\nFixes #7 ![a](https://x/1)\n\n```\n/loop start\n```\n> /loop pause\n\n"
		got := fmt.Sprint(summary(Read(body)), Closes(body, "a/b"), Mentions(body, "a/b", "x"), Images(body), SelfAuthored(body), SelfAuthored(body+spec.Marker))
		if want := "stop text[a/b#7] [a/b#7] [https://x/1] false true"; got != want {
			t.Errorf("under %.40q: got %s, want %s", above, got, want)
		}
	}
}

// FuzzCost repeats what the fuzzer finds, since only a long text shows a cost that is not linear.
// Fuzzing slows all code down, so time is compared with that of a plain text of short lines.
func FuzzCost(f *testing.F) {
	const size, mostTimesSlower = maxBody / 8, 5
	plain := fill("", "a\n")[:size] + spec.Marker
	f.Add("", "\\``\n")
	f.Add(strings.Repeat("- ", 500), "\n")
	f.Add("On 1:11 wrote:\n", "> /loop stop\nfixes #1 <img src=http://x>\n")
	f.Fuzz(func(t *testing.T, head, unit string) {
		body := fill(head, unit)
		body = body[:min(len(body), size)] + spec.Marker
		for name, read := range readings {
			if allocated := allocatedBy(read, body); allocated > maxAllocated/8 {
				t.Errorf("%s allocates %d bytes", name, allocated)
			}
			// Time is watched only while fuzzing, and by the best of some tries, as the machine may be busy.
			for try := 1; isFuzzing() && timeOf(read, body) > mostTimesSlower*timeOf(readings["comment"], plain); try++ {
				if try == 5 {
					t.Fatalf("%s takes %v", name, timeOf(read, body))
				}
			}
		}
		if calls := Read("/loop stop\n\n" + body).Calls; len(calls) == 0 || calls[0].Command != spec.CommandStop {
			t.Error("the text hides the command above it")
		}
	})
}

func isFuzzing() bool { return flag.Lookup("test.fuzz").Value.String() != "" }

// timeOf is processor time, which other work on the machine changes less than it does the clock's.
func timeOf(read func(string), body string) time.Duration {
	var before, after syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &before)
	read(body)
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &after)
	return time.Duration(after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano())
}

// BenchmarkCostliestText reports the time and the memory of each reading's worst shape.
func BenchmarkCostliestText(b *testing.B) {
	bodies := costlyBodies()
	for _, name := range slices.Sorted(maps.Keys(readings)) {
		b.Run(name, func(b *testing.B) {
			best, allocated := map[string]time.Duration{}, map[string]uint64{}
			for b.Loop() {
				for shape, body := range bodies {
					took := timeOf(readings[name], body)
					best[shape], allocated[shape] = min(cmp.Or(best[shape], took), took), allocatedBy(readings[name], body)
				}
			}
			slowest, largest := keyOfMax(best), keyOfMax(allocated)
			b.Logf("slowest: %s; largest: %s", slowest, largest)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(best[slowest].Seconds()*1e3, "worst-ms")
			b.ReportMetric(float64(allocated[largest])/1e6, "worst-MB")
		})
	}
}

func keyOfMax[V cmp.Ordered](m map[string]V) string {
	return slices.MaxFunc(slices.Collect(maps.Keys(m)), func(a, b string) int { return cmp.Compare(m[a], m[b]) })
}
