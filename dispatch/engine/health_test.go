package engine_test

import (
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"loop/dispatch"
	"loop/dispatch/engine"
	"loop/dispatch/engine/enginetest"
	"loop/spec"
	"loop/store"
)

func TestHealthWritesRarelyAndRecordsNothing(t *testing.T) {
	t.Parallel()
	dir := written(t)
	e := enginetest.Open(t, dir, policy(), engine.Options{}) // it has made no commit
	logSize := func() int64 { return must(os.Stat(store.Path(dir) + "-wal")).Size() }
	start, before := time.Now(), logSize()
	if err := e.Health(t.Context()); err != nil {
		t.Fatal(err)
	}
	one := logSize() - before
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			for range 100 {
				if err := e.Health(t.Context()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
	if all, allowed := logSize()-before, 1+int64(time.Since(start)/(2*time.Second)); one == 0 || all > allowed*one {
		t.Errorf("one check wrote %d bytes, and all of them %d", one, all)
	}
	if entries := must(e.Submit(t.Context(), label(1))); entries[0].Event.Seq != 2 {
		t.Errorf("the event after the policy is number %d", entries[0].Event.Seq)
	}
}

func TestHealthAnswersWhileTheWriterIsStuck(t *testing.T) {
	t.Parallel()
	stuck, release := make(chan struct{}), make(chan struct{})
	e := enginetest.Open(t, written(t), policy(), engine.Options{Decide: func(s dispatch.Source, event *spec.Event) []spec.Decision {
		close(stuck)
		<-release
		return dispatch.Decide(s, event)
	}})
	var writer sync.WaitGroup
	writer.Go(func() { must(e.Submit(t.Context(), label(1))) })
	<-stuck
	if err := e.Health(t.Context()); err == nil || !strings.Contains(err.Error(), "has not finished") {
		t.Errorf("got %v", err)
	}
	close(release)
	writer.Wait()
	if err := e.Health(t.Context()); err != nil {
		t.Errorf("afterwards: %v", err)
	}
}
