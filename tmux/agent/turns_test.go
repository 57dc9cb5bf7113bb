package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"loop/spec"
	"loop/spec/host"
)

// line appends an object's members to a transcript, dated now.
func (r *run) line(path, members string) { r.lineAt(path, members, time.Now()) }

func (r *run) lineAt(path, members string, at time.Time) {
	r.check(os.MkdirAll(filepath.Dir(path), 0o700))
	r.add(path, fmt.Sprintf(`{"timestamp":%q,%s}`+"\n", at.Format(time.RFC3339Nano), members))
}

// ends returns the new signals that end a turn.
func (r *run) ends() []host.Signal {
	var news host.News
	r.check(r.Read(&news))
	return slices.DeleteFunc(news.Signals, func(s host.Signal) bool { return s.Name != host.SignalStopped && s.Name != host.SignalFailed })
}

func (r *run) restart() { r.Spool = r.profile.Spool(r.StateDir, item, r.ID) }

func TestAQueuedPromptIsConsumedAfterTheTurnBeforeHasEnded(t *testing.T) {
	r := newRun(t, "claude")
	r.hook(host.SignalPrompt, `"prompt":"one",`)
	first := time.Now()
	r.hook(host.SignalPrompt, `"prompt":"two",`)
	r.hook(host.SignalStopped, `"prompt_id":"1","last_assistant_message":"First.",`)
	if ends := r.ends(); len(ends) > 0 || !r.Turn().Ending {
		t.Fatalf("before the transcript has caught up: %+v", ends)
	}
	r.lineAt(r.transcript, `"type":"user","message":{"content":"one"}`, first)
	r.line(r.transcript, `"type":"user","message":{"content":"two"}`)
	r.hook(host.SignalStopped, `"agent_id":"helper","last_assistant_message":"A subagent's.",`)
	if ends := r.ends(); len(ends) != 1 || ends[0].Consumed != 1 || ends[0].Message != "First." || !r.Turn().Working {
		t.Errorf("%+v, and then %+v", ends, r.Turn())
	}
}

func TestAFaultIsReadFromTheTranscriptsOwnError(t *testing.T) {
	resets := time.Unix(4102444800, 0).UTC()
	const codexEnd = `"type":"event_msg","payload":{"type":"task_complete","error":`
	for _, c := range []struct {
		profile, line string
		want          spec.Fault
	}{
		{"claude", `"type":"assistant","error":"server_error","apiErrorStatus":529`, spec.Fault{Kind: spec.FaultPassing, Status: 529}},
		{"claude", `"type":"assistant","error":"unknown"`, spec.Fault{Kind: spec.FaultPassing}},
		{"claude", `"type":"assistant","error":"unknown","apiErrorStatus":413`, spec.Fault{Kind: spec.FaultRefused, Status: 413}},
		{"claude", `"type":"assistant","error":"billing_error","apiErrorStatus":400`, spec.Fault{Kind: spec.FaultSignIn, Status: 400}},
		{"claude", `"type":"assistant","error":"rate_limit","quotaLimits":{"resetsAt":4102444800}`, spec.Fault{Kind: spec.FaultLimit, Resets: resets}},
		{"claude", `"type":"system","subtype":"api_error","error":{"status":529},"retryAttempt":1`, spec.Fault{}},
		{"claude", `"type":"assistant","message":{"content":[{"type":"text","text":"API Error: 429 rate_limit"}]}`, spec.Fault{}},
		{"codex", codexEnd + `{"codex_error_info":{"http_connection_failed":{"http_status_code":403}}}}`, spec.Fault{Kind: spec.FaultSignIn, Status: 403}},
		{"codex", codexEnd + `{"codex_error_info":"usage_limit_exceeded"}}`, spec.Fault{Kind: spec.FaultLimit}},
		{"codex", codexEnd + `{"codex_error_info":"other","message":"{\"error\":{}}"}}`, spec.Fault{Kind: spec.FaultRefused}},
		{"codex", codexEnd + `{"codex_error_info":"other","message":"stream disconnected"}}`, spec.Fault{Kind: spec.FaultPassing}},
		{"codex", codexEnd + `null}`, spec.Fault{}},
		{"gemini", `"type":"error","content":"[API Error: {\"error\":{\"code\":503}}]"`, spec.Fault{Kind: spec.FaultPassing, Status: 503}},
		{"gemini", `"type":"error","content":"[API Error: {\"error\":{\"code\":400,\"message\":\"API key not valid\"}}]"`, spec.Fault{Kind: spec.FaultSignIn, Status: 400}},
		{"gemini", `"type":"error","content":"[API Error: You have exhausted your daily quota on this model.]"`, spec.Fault{Kind: spec.FaultLimit}},
		{"gemini", `"type":"gemini","content":"[API Error: RESOURCE_EXHAUSTED]"`, spec.Fault{}},
	} {
		r := &run{machine: newMachine(t)}
		r.path, r.transcript, r.Spool = spoolPath(r.StateDir, item, r.ID), r.home+"/transcript", profile(t, c.profile).Spool(r.StateDir, item, r.ID)
		r.check(writeFile(r.path, nil))
		r.lineAt(r.transcript, c.line, time.Now().Add(-time.Hour)) // of an earlier launch
		r.hook(host.SignalPrompt, "")
		if ends := r.ends(); len(ends) > 0 {
			t.Errorf("%s is signalled from history", c.line)
		}
		r.line(r.transcript, c.line)
		ends := append(r.ends(), host.Signal{})
		if ends[0].Fault != c.want || len(ends) > 2 || r.Turn().Working != (c.want.Kind == "") {
			t.Errorf("%s: %+v", c.line, ends)
		}
	}
}

func TestAFailureHasOneIDWhetherItsHookOrItsTranscriptTells(t *testing.T) {
	r := newRun(t, "claude")
	r.hook(host.SignalPrompt, "")
	began := time.Now()
	r.hook(host.SignalStopped, `"hook_event_name":"StopFailure","prompt_id":"turn","error":"rate_limit",`)
	var news host.News
	r.check(r.ReadLast(&news))
	byHook := news.Signals[len(news.Signals)-1]
	r.lineAt(r.transcript, `"type":"user","promptId":"turn","message":{"content":[{"type":"tool_result"}]}`, began)
	r.lineAt(r.transcript, `"type":"assistant","error":"rate_limit","apiErrorStatus":429`, began)
	late := r.ends()
	r.restart()
	if again := r.ends(); byHook.Fault.Kind != spec.FaultLimit || len(late) > 0 || len(again) != 1 || again[0].ID != byHook.ID {
		t.Errorf("by its hook %+v, then %+v, and after a restart %+v", byHook, late, again)
	}
}

func TestAnUpgradeDoesNotBringUpTheOldFailuresOfALivePane(t *testing.T) {
	r := newRun(t, "claude")
	old := func(signal string) {
		r.add(r.path, fmt.Sprintf(`{"signal":%q,"at":%q,"transcript_path":%q}`+"\n", signal, time.Now().Format(time.RFC3339Nano), r.transcript))
	}
	old(host.SignalPrompt)
	r.line(r.transcript, `"type":"assistant","error":"server_error"`)
	old(host.SignalStopped)
	if ends := r.ends(); len(ends) != 1 || ends[0].Name != host.SignalStopped {
		t.Errorf("%+v", ends)
	}
}

func TestEachMessagesTokensCountOnceInTheConversationThatUsedThem(t *testing.T) {
	r := newRun(t, "claude")
	reply := func(id string, output int) string {
		return fmt.Sprintf(`"type":"assistant","message":{"id":%q,"model":"m","usage":{"input_tokens":10,"output_tokens":%d}}`, id, output)
	}
	earlier := time.Now().Add(-time.Hour)
	r.lineAt(r.transcript, reply("before the resume", 1), earlier)
	r.lineAt(r.transcript, reply("copied", 1)+`,"forkedFrom":{"sessionId":"other"}`, earlier)
	r.hook(host.SignalStarted, `"session_id":"own","source":"resume",`)
	r.line(r.transcript, reply("growing", 1))
	r.ends()
	r.line(r.transcript, reply("growing", 5))
	r.line(filepath.Join(r.home, "own", "subagents", "agent-1.jsonl"), reply("a subagent's", 1))

	r.transcript += "2"
	r.lineAt(r.transcript, reply("of the fork's history", 1), earlier)
	r.hook(host.SignalStarted, `"session_id":"fork","source":"fork",`)
	r.line(r.transcript, reply("in the fork", 2))
	want := []spec.Usage{{Conversation: "own", Model: "m", Tokens: spec.Tokens{Input: 30, Output: 7}}, {Conversation: "fork", Model: "m", Tokens: spec.Tokens{Input: 10, Output: 2}}}
	for range 2 {
		if r.ends(); !slices.Equal(r.Usage(), want) {
			t.Errorf("%+v", r.Usage())
		}
		r.restart()
	}
}

func TestAMetersMemoryIsBounded(t *testing.T) {
	var m meter
	const messages = 5 * rememberedMessages
	for i := range 2 * messages {
		m.count("c", usedTokens{message: fmt.Sprint(i / 2), Tokens: spec.Tokens{Input: 1}})
	}
	if m.totals[0].Input != messages || len(m.recent)+len(m.older) > 2*rememberedMessages {
		t.Errorf("%+v, with %d remembered", m.totals, len(m.recent)+len(m.older))
	}
}

func TestAWatchSeesATranscriptGrow(t *testing.T) {
	r := newRun(t, "codex")
	r.hook(host.SignalPrompt, "")
	r.ends()
	watch, active := r.Watch(), r.Active()
	before := watch.Stamp()
	r.line(r.transcript, `"type":"event_msg"`)
	if r.ends(); watch.Stamp() == before || !r.Active().After(active) {
		t.Errorf("the stamp is %q, and it was active at %s and %s", before, active, r.Active())
	}
}

func TestTheStepsOfAnInterruption(t *testing.T) {
	working := Turn{Working: true}
	claudeHolds := strings.Replace(claudeIdle, "‸", claudePlaceholder+"‸", 1)
	for _, c := range []struct {
		profile, title, picture string
		turn                    Turn
		want                    string
	}{
		{"claude", "", claudeIdle + " · esc to interrupt", working, claudePlaceholder},
		{"claude", "", claudeHolds, working, "Escape"},
		{"claude", "", claudeHolds, Turn{}, "C-u"},
		{"claude", "", "✶ Perusing…\n────\n❯~a draft‸\n────", working, "Escape"},
		{"claude", "", "────\n❯~a draft‸\n────", working, "done"},
		{"claude", "", claudeIdle, working, "done"},
		{"claude", "", claudeAsks, working, "wait"},
		{"codex", "⠸ codex", codexIdle, Turn{Working: true, Asking: true}, "wait"},
		{"codex", "⠸ codex", codexIdle, working, "Escape"},
		{"codex", "codex", "■ Conversation interrupted\n" + codexIdle, Turn{}, codexStop},
		{"codex", "codex", "■ Conversation interrupted\n• Stopping all background terminals.\n" + codexIdle, Turn{}, "done"},
		{"codex", "codex", "────\n› /stop‸\n────", Turn{}, "Enter"},
		{"gemini", "✦  Working…", geminiQuota, working, "wait"},
		{"generic", "", "anything‸", Turn{}, "done"},
	} {
		next, done := profile(t, c.profile).Interruption(screen(c.title, c.picture), c.turn)
		got := next.Key + next.Text
		if done {
			got += "done"
		} else if next.Guard == "" {
			got += "wait"
		}
		if got != c.want || next.Key == "Escape" && next.Quiet < time.Second {
			t.Errorf("%s at %q: %+v, want %s", c.profile, c.picture, next, c.want)
		}
	}
}
