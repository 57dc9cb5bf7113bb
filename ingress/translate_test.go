package ingress_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"loop/ingress"
	"loop/spec"
	"loop/spec/scenarios/payloads"
)

const (
	repo = `"repository":{"id":5,"full_name":"Octo/App"},"sender":{"login":"Sender"}`
	t1   = `"2024-01-01T00:00:01Z"`
	t2   = `"2024-01-01T02:00:02+02:00"`
	t3   = `"2024-01-01T00:00:03Z"`
)

func at(second int) time.Time { return time.Date(2024, 1, 1, 0, 0, second, 0, time.UTC) }

func payload(action, fields string) string {
	return fmt.Sprintf(`{"action":%q,%s,%s}`, action, fields, repo)
}

func translate(t testing.TB, source spec.Source, name, body string) spec.Event {
	t.Helper()
	e, err := ingress.Translate(source, name, []byte(body))
	if err != nil {
		t.Fatalf("%s %s: %v", name, body, err)
	}
	return e
}

func webhook(t testing.TB, name, action, fields string) spec.Event {
	t.Helper()
	return translate(t, spec.SourceWebhook, name, payload(action, fields))
}

func TestSamplePayloadsAreSoundAndDistinct(t *testing.T) {
	keys := map[string]string{}
	for _, f := range payloads.All() {
		e := translate(t, spec.SourceWebhook, f.Event, string(f.Body))
		if string(e.Kind) != f.Name || e.Data.Malformed != "" {
			t.Errorf("%s: kind %s, malformed %q", f.Name, e.Kind, e.Data.Malformed)
		}
		if other, taken := keys[e.Key]; taken {
			t.Errorf("%s and %s share the key %s", f.Name, other, e.Key)
		}
		keys[e.Key] = f.Name
		onTicket := strings.HasPrefix(f.Event, "issue") || strings.HasPrefix(f.Event, "pull_request")
		if onTicket != (e.Item != "") || onTicket && e.Data.Time.IsZero() {
			t.Errorf("%s: item %q at %v", f.Name, e.Item, e.Data.Time)
		}
	}
}

func TestInlineComment(t *testing.T) {
	got := webhook(t, "pull_request_review_comment", "created", `
		"comment":{"id":9007199254740993,"user":{"login":"Author"},"body":"a\r\n\ud83d\ude00","html_url":"c","path":"a.go","line":null,
			"original_line":4,"pull_request_review_id":8,"created_at":`+t2+`,"updated_at":`+t3+`},
		"pull_request":{"number":7,"title":"T","body":"left out","state":"open","html_url":"p","user":{"login":"Opener"},"draft":false,
			"merged_at":null,"created_at":`+t1+`,"head":{"sha":"abc","ref":"loop/3","repo":{"id":5}},"base":{"repo":{"id":5}}}`)
	got.Payload = nil
	want := spec.Event{
		Source: spec.SourceWebhook, Kind: "pull_request_review_comment.created", Item: "octo/app#7", Actor: "Author", URL: "c",
		Key: spec.Object{Kind: spec.ObjectInlineComment, ID: 9007199254740993}.Key(),
		Data: spec.Data{
			Repo: "octo/app", RepoID: 5, Time: at(2),
			Comment: &spec.Comment{ID: 9007199254740993, Author: "Author", Body: "a\r\n😀", URL: "c", Path: "a.go", Line: 4, ReviewID: 8},
			PullRequest: &spec.Ticket{
				Number: 7, Title: "T", State: "open", URL: "p", Author: "Opener", Created: at(1), IsPull: true,
				Draft: new(false), Merged: new(false), Head: "abc", Branch: "loop/3",
			},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWhoActedAndWhen(t *testing.T) {
	const times = `"created_at":` + t1 + `,"updated_at":` + t2
	const comment = `"issue":{"number":1},"comment":{"id":1,"user":{"login":"Author"},` + times + `}`
	const issue = `"issue":{"number":1,"user":{"login":"Opener"},` + times + `,"closed_at":` + t3 + `}`
	for _, c := range []struct {
		name, action, fields, actor string
		time                        time.Time
	}{
		{"issue_comment", "created", comment, "Author", at(1)},
		{"issue_comment", "edited", comment, "Sender", at(2)},
		{"issue_comment", "deleted", comment, "Sender", at(2)},
		{"issue_comment", "created", `"issue":{"number":1},"comment":{"id":1,"user":null,"created_at":"May","updated_at":` + t2 + `}`, "", at(2)},
		{"issue_comment", "created", `"issue":{"number":1},"comment":{"id":1,"created_at":"9999-12-31T23:59:59-01:00"}`, "", time.Time{}},
		{"pull_request_review", "submitted", `"pull_request":{"number":1},"review":{"id":1,"user":{"login":"Author"},"submitted_at":` + t3 + `}`, "Author", at(3)},
		{"issues", "labeled", issue, "Sender", at(2)},
		{"issues", "closed", issue, "Sender", at(3)},
		{"issues", "labeled", issue + `,"created_at":"2024-01-01T00:00:09Z"`, "Sender", at(9)},
		{"check_run", "completed", `"check_run":{"id":1,"head_sha":"a","started_at":` + t1 + `,"completed_at":` + t3 + `}`, "Sender", at(3)},
		{"workflow_run", "completed", `"workflow_run":{"id":1,"head_sha":"a",` + times + `}`, "Sender", at(2)},
	} {
		e := webhook(t, c.name, c.action, c.fields)
		if e.Actor != c.actor || e.Data.Time != c.time || e.Data.Malformed != "" {
			t.Errorf("%s %s: %q at %v, malformed %q; want %q at %v", e.Kind, c.fields, e.Actor, e.Data.Time, e.Data.Malformed, c.actor, c.time)
		}
	}
}

func TestKeys(t *testing.T) {
	// Each row is one occurrence.
	shared := [][3]string{
		{"issue_comment", "created", `"issue":{"number":1},"comment":{"id":1}`},
		{"pull_request_review_comment", "created", `"pull_request":{"number":1},"comment":{"id":1}`},
		{"pull_request_review", "submitted", `"pull_request":{"number":1},"review":{"id":1}`},
		{"issue_comment", "deleted", `"issue":{"number":1},"comment":{"id":1}`},
		{"issue_comment", "edited", `"issue":{"number":1},"comment":{"id":1,"body":"a","updated_at":` + t1 + `}`},
		{"issue_comment", "edited", `"issue":{"number":1},"comment":{"id":1,"body":"b","updated_at":` + t1 + `}`},
		{"issue_comment", "edited", `"issue":{"number":1},"comment":{"id":1,"body":"a","updated_at":` + t2 + `}`},
		{"check_run", "completed", `"check_run":{"id":1,"head_sha":"a","conclusion":"failure","completed_at":` + t1 + `}`},
		{"check_run", "completed", `"check_run":{"id":1,"head_sha":"a","conclusion":"failure","completed_at":` + t2 + `}`},
		{"check_run", "completed", `"check_run":{"id":1,"head_sha":"a","conclusion":"success","completed_at":` + t2 + `}`},
		{"check_suite", "completed", `"check_suite":{"id":1,"head_sha":"a","conclusion":"failure","updated_at":` + t1 + `}`},
		{"check_suite", "completed", `"check_suite":{"id":1,"head_sha":"a","conclusion":"failure","updated_at":` + t2 + `}`},
		{"workflow_run", "completed", `"workflow_run":{"id":1,"head_sha":"a","conclusion":"failure","run_attempt":1}`},
		{"workflow_run", "completed", `"workflow_run":{"id":1,"head_sha":"a","conclusion":"failure","run_attempt":2}`},
		{"status", "", `"id":1,"sha":"a","state":"failure"`},
		{"status", "", `"id":2,"sha":"a","state":"failure"`},
	}
	perSource := [][3]string{
		{"issues", "labeled", `"issue":{"number":1},"label":{"name":"bug"},"created_at":` + t1},
		{"issues", "labeled", `"issue":{"number":1},"label":{"name":"loop"},"created_at":` + t1},
		{"issues", "labeled", `"issue":{"number":2},"label":{"name":"loop"},"created_at":` + t1},
		{"issues", "labeled", `"issue":{"number":1},"label":{"name":"loop"},"created_at":` + t2},
		{"issues", "labeled", `"issue":{"number":1},"label":{"name":"loop"},"id":1,"created_at":` + t3},
		{"issues", "labeled", `"issue":{"number":1},"label":{"name":"loop"},"id":2,"created_at":` + t3},
		{"pull_request", "synchronize", `"pull_request":{"number":1,"head":{"sha":"a"},"updated_at":` + t1 + `}`},
		{"pull_request", "synchronize", `"pull_request":{"number":1,"head":{"sha":"b"},"updated_at":` + t1 + `}`},
		{"pull_request", "edited", `"pull_request":{"number":1,"body":"a","updated_at":` + t1 + `}`},
		{"pull_request", "edited", `"pull_request":{"number":1,"body":"Fixes #2","updated_at":` + t1 + `}`},
	}
	seen := map[string]string{}
	for i, row := range append(shared, perSource...) {
		body := payload(row[1], row[2])
		hook, poll := translate(t, spec.SourceWebhook, row[0], body), translate(t, spec.SourcePoll, row[0], body)
		if (hook.Key == poll.Key) != (i < len(shared)) {
			t.Errorf("%v: the webhook's key is %s, the poller's %s", row, hook.Key, poll.Key)
		}
		later := strings.Replace(body, `"Octo/App"`, `"octo/renamed","stargazers_count":2`, 1)
		if again := translate(t, spec.SourcePoll, row[0], later); again.Key != poll.Key {
			t.Errorf("%v: polled again, %s became %s", row, poll.Key, again.Key)
		}
		for _, key := range []string{hook.Key, poll.Key} {
			if other, taken := seen[key]; taken && other != body {
				t.Errorf("%s and %s share the key %s", body, other, key)
			}
			seen[key] = body
		}
	}
}

func TestABodyReplayedUnderAnotherNameIsInert(t *testing.T) {
	names := []string{
		"issues", "issue_comment", "pull_request", "pull_request_review", "pull_request_review_comment",
		"check_run", "check_suite", "workflow_run", "status",
	}
	files := append(payloads.All(),
		payloads.File{Name: "thread", Body: []byte(payload("resolved", `"thread":{},"pull_request":{"number":1}`))},
		payloads.File{Name: "deployment", Body: []byte(payload("created", `"deployment":{},"check_run":{"id":1,"head_sha":"a"}`))},
	)
	for _, f := range files {
		for _, name := range names {
			e := translate(t, spec.SourceWebhook, name, string(f.Body))
			if name != f.Event && (e.Data.Malformed == "" || !strings.HasPrefix(e.Key, "webhook:")) {
				t.Errorf("%s passes as %s, with the key %s", f.Name, e.Kind, e.Key)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `}`
	}
	for _, c := range []struct{ name, body, want string }{
		{"ping", ``, "not valid JSON"},
		{"ping", `{"a":`, "not valid JSON"},
		{"ping", `{} {}`, "not valid JSON"},
		{"ping", `[]`, "not a JSON object"},
		{"ping", `null`, "not a JSON object"},
		{"ping", nested(ingress.MaxDepth + 1), "nested more than 1000"},
		{"ping", strings.Repeat("[", 5<<20), "nested more than 1000"},
		{"", `{}`, "not the name"},
		{"issues.labeled", `{}`, "not the name"},
		{"issues\n", `{}`, "not the name"},
		{"control", `{"action":"start"}`, "not the name"},
		{"session", `{"action":"started"}`, "not the name"},
		{"policy", `{"action":"set"}`, "not the name"},
		{"branch", `{"action":"pushed"}`, "not the name"},
	} {
		if _, err := ingress.Translate(spec.SourceWebhook, c.name, []byte(c.body)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q %.20s: %v, want %q", c.name, c.body, err, c.want)
		}
	}
	translate(t, spec.SourceWebhook, "ping", nested(ingress.MaxDepth))
	translate(t, spec.SourceWebhook, "ping", `{"zen":"\"`+strings.Repeat("{[", ingress.MaxDepth)+`"}`)
}

func TestMalformed(t *testing.T) {
	const comment = `"comment":{"id":1}`
	for body, want := range map[string]string{
		payload("created", `"issue":{"number":1},"comment":"text"`):     "no comment",
		payload("created", `"issue":{"number":1},"comment":[{"id":1}]`): "no comment",
		payload("created", `"issue":{"number":1},"comment":{"id":"1"}`): "no comment",
		payload("created", `"issue":{"number":1.5},`+comment):           "no issue",
		payload("created", `"issue":{"number":-1},`+comment):            "no issue",
		payload("created", `"issue":{"number":1000000000},`+comment):    "no issue",
		payload("\x20x", `"issue":{"number":1},`+comment):               "no action",

		`{"action":"created","repository":{"full_name":"a/.."},"issue":{"number":1},` + comment + `}`:                     "no repository",
		payload("created", `"issue":{"number":1},"comment":{"id":1,"body":"`+strings.Repeat("x", ingress.MaxText+1)+`"}`): "the body is over",
	} {
		e := translate(t, spec.SourceWebhook, "issue_comment", body)
		if !strings.Contains(e.Data.Malformed, want) || e.Key == "issue_comment:1" {
			t.Errorf("%.90s: malformed %q with the key %s, want %q", body, e.Data.Malformed, e.Key, want)
		}
	}
}

func TestTheDescriptionIsKeptWhereItCanStartOrLink(t *testing.T) {
	const issue, pull = `"issue":{"number":1,"body":"B"}`, `"pull_request":{"number":1,"body":"B"}`
	for row, kept := range map[[3]string]bool{
		{"issues", "labeled", issue}:                                                             true,
		{"issues", "assigned", issue}:                                                            false,
		{"pull_request", "edited", pull}:                                                         true,
		{"pull_request_review", "submitted", pull + `,"review":{"id":1}`}:                        true,
		{"issue_comment", "created", issue + `,"comment":{"id":1,"body":"/LOOP start"}`}:         true,
		{"issue_comment", "created", issue + `,"comment":{"id":1,"body":"thanks"}`}:              false,
		{"pull_request_review_comment", "created", pull + `,"comment":{"id":1,"body":"thanks"}`}: false,
	} {
		data, _ := json.Marshal(webhook(t, row[0], row[1], row[2]).Data)
		if bytes.Contains(data, []byte(`"body":"B"`)) != kept {
			t.Errorf("%v: %s", row, data)
		}
	}
}

func TestAHeadIsAForkUnlessKnownOtherwise(t *testing.T) {
	for sides, fork := range map[string]bool{
		`"head":{"repo":{"id":5}},"base":{"repo":{"id":5}}`:                                     false,
		`"head":{"repo":{"full_name":"octo/app"}}`:                                              false,
		`"head":{"repo":{"id":6,"full_name":"a/b"}},"base":{"repo":{"id":5,"full_name":"a/b"}}`: true,
		`"head":{"repo":null},"base":{"repo":null}`:                                             true,
		`"head":"loop/1"`: true,
	} {
		if got := webhook(t, "pull_request", "opened", `"pull_request":{"number":1,`+sides+`}`).Data.PullRequest.Fork; got != fork {
			t.Errorf("%s: fork is %v", sides, got)
		}
	}
}

func TestTicket(t *testing.T) {
	for raw, want := range map[string]spec.Ticket{
		`{"number":1,"body":"B","pull_request":null}`:                   {Number: 1, Body: "B"},
		`{"number":1,"pull_request":{"merged_at":` + t1 + `}}`:          {Number: 1, IsPull: true, Fork: true, Merged: new(true)},
		`{"head":{"sha":"a","repo":{"id":5}},"base":{"repo":{"id":5}}}`: {IsPull: true, Head: "a"},
		`<html>`: {},
	} {
		if diff := cmp.Diff(want, ingress.Ticket([]byte(raw))); diff != "" {
			t.Errorf("%s: %s", raw, diff)
		}
	}
}

// checkTranslation holds for any input at all.
func checkTranslation(t rapid.TB, name string, body []byte) {
	buffer := bytes.Clone(body)
	e, err := ingress.Translate(spec.SourceWebhook, name, buffer)
	if err != nil {
		return
	}
	if !json.Valid(body) {
		t.Fatalf("accepted %q", body)
	}
	stored, err := json.Marshal(e)
	if err != nil {
		t.Fatalf("cannot be stored: %v", err)
	}
	clear(buffer) // the event must not notice
	var read spec.Event
	if err := json.Unmarshal(stored, &read); err != nil {
		t.Fatalf("cannot be read back: %v", err)
	}
	read.Key, e.Payload = e.Key, nil
	if diff := cmp.Diff(e, read); diff != "" {
		t.Fatalf("the ledger would change it: %s", diff)
	}
	if again, _ := ingress.Translate(spec.SourceWebhook, name, body); e.Key == "" || !utf8.ValidString(e.Key) || again.Key != e.Key {
		t.Fatalf("keys %q and %q", e.Key, again.Key)
	}
	if ref, err := spec.ParseRef(string(e.Item), nil); e.Item != "" && ref != e.Item {
		t.Fatalf("item %q: %v", e.Item, err)
	}
}

func FuzzTranslate(f *testing.F) {
	f.Add("issue_comment", []byte(payload("created", `"issue":{"number":1},"comment":{"id":1,"body":"\ud800`+"\xff"+`","created_at":`+t2+`}`)))
	f.Add("pull_request", []byte(payload("synchronize", `"before":"a","pull_request":{"number":1,"merged":true,"head":{"repo":{"id":1}}}`)))
	f.Add("check_run", []byte(payload("completed", `"check_run":{"id":1,"head_sha":"a","output":{"title":"t"},"check_suite":{"id":2}}`)))
	f.Add("status", []byte(`{"id":1,"sha":"a","state":"error",`+repo+`}`))
	f.Fuzz(func(t *testing.T, name string, body []byte) { checkTranslation(t, name, body) })
}

func TestDamagedPayloadsTranslate(t *testing.T) {
	files := payloads.All()
	junk := rapid.SampledFrom([]any{nil, true, -1, 1e30, "", "../..", "0000-01-01T00:00:00+01:00", []any{1}, map[string]any{}})
	rapid.Check(t, func(t *rapid.T) {
		f := files[rapid.IntRange(0, len(files)-1).Draw(t, "file")]
		var root map[string]any
		if err := json.Unmarshal(f.Body, &root); err != nil {
			t.Fatal(err)
		}
		for range rapid.IntRange(1, 20).Draw(t, "faults") {
			damage(t, root, rapid.OneOf(junk, rapid.String().AsAny()))
		}
		body, _ := json.Marshal(root)
		if _, err := ingress.Translate(spec.SourceWebhook, f.Event, body); err != nil {
			t.Fatalf("lost an event: %v", err)
		}
		checkTranslation(t, f.Event, body)
	})
}

// damage replaces one value, at any depth.
func damage(t *rapid.T, object map[string]any, junk *rapid.Generator[any]) {
	key := rapid.SampledFrom(slices.Sorted(maps.Keys(object))).Draw(t, "key")
	if inner, ok := object[key].(map[string]any); ok && len(inner) > 0 && rapid.IntRange(0, 9).Draw(t, "depth") < 9 {
		damage(t, inner, junk)
	} else {
		object[key] = junk.Draw(t, "value")
	}
}

func BenchmarkTranslate(b *testing.B) {
	for _, name := range []string{"issue_comment.created", "pull_request.synchronize"} {
		f := payloads.Real(b, name)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(f.Body)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := ingress.Translate(spec.SourceWebhook, f.Event, f.Body); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestEachOfLoopsOwnEventNamesIsRefused(t *testing.T) {
	files, _ := filepath.Glob("../spec/*.go")
	declared, count := regexp.MustCompile(`\sKind = "(\w+)\.`), 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, kind := range declared.FindAllStringSubmatch(string(source), -1) {
			count++
			if _, err := ingress.Translate(spec.SourceWebhook, kind[1], []byte(`{}`)); err == nil && kind[1] != spec.CheckExplained.Name() { // which is GitHub's name too
				t.Errorf("%s declares the name %s, which ownEventNames lacks", file, kind[1])
			}
		}
	}
	if count == 0 {
		t.Error("no kind of event was found")
	}
}
