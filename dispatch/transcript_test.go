package dispatch_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"loop/dispatch"
	"loop/spec"
)

var update = flag.Bool("update", false, "rewrite the transcripts' decisions")

// A transcript in testdata is comments (#), inputs (>) and the decisions that each
// input brings, indented. An input is "KIND #N key=value…", or one of:
//
//	new key=value…  a new ledger, with changes to the policy
//	wait 5s         time passes and timers fire
//	running #N      labelled, started and given its first prompt; prints nothing
//	ready #N        the launched agent starts and is idle; prints nothing
//	working #N      the same with Claude Code, which is then in its first turn; prints nothing
//	take #N         what waits is pasted and confirmed; prints nothing
//	paste #N        what waits is prepared and pasted
//
// Conditions are printed only after "new conditions=yes", and a launch's settings after "new launches=yes".
// Each event takes one second; t=N is N seconds after "new" by GitHub's clock.
func TestTranscripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	newer, _ := filepath.Glob("testdata/newer/*.txt")
	if len(files) == 0 || len(newer) == 0 {
		t.Fatal("no transcripts")
	}
	for _, file := range append(files, newer...) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			w := &world{t: t}
			for line := range strings.Lines(string(want)) {
				if !strings.HasPrefix(line, " ") {
					w.out.WriteString(line)
				}
				if input, ok := strings.CutPrefix(line, "> "); ok {
					w.play(strings.TrimSpace(input))
				}
			}
			if *update {
				if err := os.WriteFile(file, []byte(w.out.String()), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if diff := gocmp.Diff(string(want), w.out.String()); diff != "" {
				t.Errorf("go test ./dispatch -update rewrites it (-want +got):\n%s", diff)
			}
		})
	}
}

type nothing struct{}

func (nothing) Global() *spec.Global     { return &spec.Global{} }
func (nothing) Item(spec.Ref) *spec.Item { return nil }
func (nothing) Head(string) *spec.Head   { return nil }
func (nothing) Post(string) *spec.Post   { return nil }

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

type world struct {
	t     *testing.T
	out   strings.Builder
	quiet bool
	state *dispatch.State
	seq   int64
	now   time.Time
	post  string // the last one decided

	showsConditions, showsLaunches bool
}

// input is one parsed line.
type input struct {
	verb, arg string
	values    map[string]string
}

var token = regexp.MustCompile(`(\w+)=("(?:[^"\\]|\\.)*"|\S*)`)

func parse(line string) input {
	fields := append(strings.Fields(line), "")
	in := input{verb: fields[0], arg: fields[1], values: map[string]string{}}
	for _, m := range token.FindAllStringSubmatch(line, -1) {
		if text, err := strconv.Unquote(m[2]); err == nil {
			m[2] = text
		}
		in.values[m[1]] = strings.ReplaceAll(m[2], "MARKER", spec.Marker)
	}
	return in
}

func (in input) text(key, fallback string) string {
	if value, ok := in.values[key]; ok {
		return value
	}
	return fallback
}

func (in input) number(key string, fallback int) int {
	n, _ := strconv.Atoi(in.text(key, strconv.Itoa(fallback)))
	return n
}

func (in input) duration(key string) time.Duration {
	d, _ := time.ParseDuration(in.values[key])
	return d
}

func (in input) is(key string) bool { return in.values[key] == "yes" }

func (w *world) play(line string) {
	switch in := parse(line); in.verb {
	case "new":
		w.state, w.seq, w.now = dispatch.NewState(nothing{}), 0, epoch
		w.showsConditions, w.showsLaunches = in.is("conditions"), in.is("launches")
		w.silently(strings.Replace(line, "new", "policy.set", 1))
	case "running":
		w.silently("issues.labeled "+in.arg, strings.Replace(line, "running", "ready", 1), "paste "+in.arg)
		if len(w.state.Item(spec.Ref("octo/app"+in.arg)).Queue) > 0 {
			w.silently("delivery.confirmed " + in.arg)
		}
	case "working":
		w.silently(strings.Replace(line, "working", "running", 1)+" agent=claude", "session.changed "+in.arg+" phase=working")
	case "take":
		w.silently("paste "+in.arg, "delivery.confirmed "+in.arg)
	case "ready":
		w.silently(strings.Replace(line, "ready", "session.started", 1), "session.changed "+in.arg+" phase=idle")
	case "paste":
		w.play("delivery.prepared " + in.arg)
		w.play("delivery.pasted " + in.arg)
	case "wait":
		d, _ := time.ParseDuration(in.arg)
		w.now = w.now.Add(d)
		for number := range 20 {
			if it := w.state.Item(spec.NewRef("octo/app", number)); it != nil {
				if left, needed := dispatch.Due(w.state, it, w.now); needed && left == 0 {
					w.decide(spec.Event{Source: spec.SourceLoop, Kind: spec.TimerDue, Item: it.Ref})
				}
			}
		}
	default:
		w.decide(w.event(in))
		w.now = w.now.Add(time.Second)
	}
}

func (w *world) silently(lines ...string) {
	was := w.quiet
	w.quiet = true
	for _, line := range lines {
		w.play(line)
	}
	w.quiet = was
}

func (w *world) decide(e spec.Event) {
	w.seq++
	e.Seq, e.At = w.seq, w.now
	before, _ := json.Marshal(w.state.Changed)
	decisions := dispatch.Decide(w.state, &e)
	if after, _ := json.Marshal(w.state.Changed); string(after) != string(before) {
		w.t.Errorf("deciding event %d changed the state", e.Seq)
	}
	if err := w.state.Apply(&e, decisions); err != nil || len(decisions) == 0 {
		w.t.Errorf("event %d: %d decisions, %v", e.Seq, len(decisions), err)
	}
	for _, d := range decisions {
		if d.Kind == spec.DecideNotice || d.Kind == spec.DecideReact {
			w.post = d.Detail.Post
		}
		if !w.quiet && (w.showsConditions || d.Kind != spec.DecideCondition) {
			fmt.Fprintf(&w.out, "    %s\n", strings.ReplaceAll(w.describe(d), "octo/app#", "#"))
		}
	}
}

func (w *world) describe(d spec.Decision) string {
	text := fmt.Sprintf("%s %s %s", d.Kind, cmp.Or(d.Item, "-"), d.Reason)
	if d.Detail.Deliveries != nil {
		text += fmt.Sprint(" ", d.Detail.Deliveries)
	}
	if d.Detail.Pending != nil && d.Detail.Pending.Repeat {
		text += " as a repeat"
	}
	if d.Detail.Pull != "" {
		text += " pull " + string(d.Detail.Pull)
	}
	if name := cmp.Or(d.Detail.Step, d.Detail.Workflow); name != "" && spec.Reason(spec.NoticeWorkflow) != d.Reason {
		text += " " + name
	}
	if d.Detail.Comments != nil {
		text += fmt.Sprint(" with comments ", d.Detail.Comments)
	}
	if s := d.Detail.Settings; s != nil && d.Kind == spec.DecideTrack {
		text += fmt.Sprint(" ", s.Profile, s.Command, s.Host)
	}
	if d.Kind == spec.DecideSpawn && w.showsLaunches {
		it := w.state.Item(d.Item)
		text += fmt.Sprintf(" %s%v%s port %d %+v", it.Settings.Profile, it.Settings.Command, it.Settings.Host, it.Port, it.Session.Mode)
	}
	if d.Detail.Request != 0 {
		text += fmt.Sprint(" R", d.Detail.Request)
	}
	if c := d.Detail.Condition; c != nil && c.Pull != "" {
		text += strings.TrimRight(fmt.Sprintf(" with %s %s %s", c.Pull, c.PullState, c.CI), " ")
	}
	for _, used := range d.Detail.Usage {
		text += fmt.Sprintf(" %s+%d", used.Model, used.Total())
	}
	if d.Detail.Mention != "" && w.showsConditions {
		text += " @" + d.Detail.Mention
	}
	if d.Kind == spec.DecideNotice || d.Kind == spec.DecideReact || d.Kind == spec.DecideRelay || spec.Is(d.Reason, spec.AnswerPlace) && d.Detail.About.On != "" {
		text += " on " + strings.TrimPrefix(d.Detail.About.URL(""), "/octo/app/")
	}
	if (d.Kind == spec.DecideNotice || d.Kind == spec.DecideAlert) && d.Detail.Cause != "" {
		text += " for " + string(d.Detail.Cause)
	}
	if spec.Is(d.Reason, spec.CommandRead) {
		text += " " + string(d.Detail.Command)
	}
	if d.Kind == spec.DecideNotice && d.Detail.Command != "" {
		text += " suggests " + string(d.Detail.Command)
	}
	for _, other := range d.Detail.Others {
		text += " +" + strings.TrimPrefix(other.URL(""), "/octo/app/")
	}
	if d.Detail.Attempts != 0 {
		text += fmt.Sprint(" after ", d.Detail.Attempts)
	}
	if until := cmp.Or(d.Detail.RetryAt, d.Detail.GraceUntil, d.Detail.GatherUntil); !until.IsZero() {
		text += " wait " + until.Sub(w.now).String()
	}
	return text
}
