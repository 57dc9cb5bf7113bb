package remote

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux/remote/wire"
)

// inflate makes every text in a value huge, so that a field that is added without a bound fails a test.
func inflate(v reflect.Value, text string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		inflate(v.Index(0), text)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				inflate(value, text)
			}
		}
	}
}

func ownPlace() *place {
	p := &place{item: "octo/app#1"}
	p.record.Store(&record{Pushable: []branch{{Repo: "octo/app", Name: "loop/1"}}})
	return p
}

func TestEveryTextThatAHostSendsIsBounded(t *testing.T) {
	var all struct {
		Seen    host.Observation
		Started host.Started
	}
	huge := strings.Repeat("x", 1<<20)
	inflate(reflect.ValueOf(&all).Elem(), huge)
	all.Seen.Consumed = nil // it is only searched for loop's markers
	boundObservation(&all.Seen, host.Agent{}, 0)
	ownPlace().boundStarted(&all.Started)
	data, _ := json.Marshal(all)
	if before, _, found := strings.Cut(string(data), huge); found {
		t.Errorf("no bound after %s", before[max(0, len(before)-40):])
	}
}

func TestAHostSpeaksOnlyForItsOwnItem(t *testing.T) {
	started := host.Started{Process: spec.Process{Branch: "loop/2", Conversation: "--a-flag"}, Checkout: spec.Checkout{Branch: "main", Base: "main"}}
	listing := wire.Listing{Running: []host.Found{
		{ID: host.LaunchID{Item: "octo/app#2", Nonce: "theirs"}},
		{ID: host.LaunchID{Item: "octo/app#1", Nonce: "../up"}},
		{ID: host.LaunchID{Item: "octo/app#1", Nonce: "own"}, Started: started},
	}}
	ownPlace().boundListing(&listing)
	want := []host.Found{{ID: host.LaunchID{Item: "octo/app#1", Nonce: "own"}, Started: host.Started{Checkout: spec.Checkout{Base: "main"}}}}
	if !reflect.DeepEqual(listing.Running, want) {
		t.Errorf("got %+v", listing.Running)
	}
}

func TestAnObservationIsMovedToThisClockAndKeptInRange(t *testing.T) {
	const skew = 3 * time.Hour
	then := time.Now().Add(-time.Minute)
	seen := host.Observation{
		Phase: spec.PhaseEnded, Outcome: host.Submitted, Wait: time.Hour, Active: then.Add(2 * skew), Ahead: host.Ahead{Receipt: math.MaxInt64},
		News: host.News{Signals: []host.Signal{{At: then.Add(skew), Consumed: 5}}}, Usage: []spec.Usage{{Tokens: spec.Tokens{Input: -5}}},
	}
	boundObservation(&seen, host.Agent{Phase: spec.PhaseIdle}, skew)
	if signal := seen.Signals[0]; !signal.At.Equal(then) || signal.Consumed != 0 || seen.Active.After(time.Now()) {
		t.Errorf("the times: %+v, active %v", signal, seen.Active)
	}
	if seen.Phase != "" || seen.Outcome != "" || seen.Wait != maxWait || seen.Ahead.Receipt != maxCount || seen.Usage[0].Input != 0 {
		t.Errorf("got %+v", seen)
	}
}

func TestSignalsAreBoundedOverTime(t *testing.T) {
	p, now := ownPlace(), time.Now()
	flood := append(slices.Repeat([]host.Signal{{Name: host.SignalStopped}}, maxSignals-2), host.Signal{Name: host.SignalFailed}, host.Signal{Name: host.SignalPrompt})
	for look, want := range []int{maxSignals, maxSignals, 1, 1} {
		if kept := p.boundSignals(flood, now); len(kept) != want || want == 1 && kept[0].Name != host.SignalFailed {
			t.Errorf("look %d kept %d, want %d", look, len(kept), want)
		}
	}
	if kept := p.boundSignals(flood, now.Add(time.Minute)); !slices.Equal(kept, flood[maxSignals-6:]) {
		t.Errorf("a minute later: %v", kept)
	}
}
