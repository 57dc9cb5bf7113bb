package remote

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"loop/spec"
	"loop/spec/config"
	"loop/tmux/remote/kube"
)

// recoverWait is how long a daemon's start waits for its hosts. Slower ones are heard from later.
const recoverWait = 5 * time.Second

// recover takes up the places that an earlier daemon left running.
func (h *Hosts) recover(ctx context.Context) {
	s := h.settings.Load()
	var work sync.WaitGroup
	dirs, _ := os.ReadDir(placesDir(s.Config)) // there is none until a host is used
	for _, dir := range dirs {
		if r := readRecord(filepath.Join(placesDir(s.Config), dir.Name())); r.Up {
			work.Go(h.placeAt(r.Host, r.Item).reconnect)
		}
	}
	for name, settings := range s.Config.AllHosts() {
		if settings.Kind == config.HostKubernetes {
			h.unsearched.Add(1)
			work.Go(func() { h.searchCluster(name) })
		}
	}
	limited, cancel := context.WithTimeout(ctx, recoverWait)
	go func() { work.Wait(); cancel() }()
	<-limited.Done()
}

// searchCluster finds the pods and claims of this instance that the state directory does not know.
func (h *Hosts) searchCluster(name string) {
	defer h.unsearched.Add(-1)
	for failures := 1; ; failures++ {
		s := h.settings.Load()
		if s.Config.AllHosts()[name].Kind != config.HostKubernetes {
			return
		}
		found, err := s.cluster(name).List(h.ctx)
		if err == nil {
			inParallel(found, func(object kube.Object) { h.takeUp(name, object) })
			return
		}
		if failures == 1 && h.ctx.Err() == nil {
			s.Log.Warn("cannot look for pods that an earlier daemon left; trying again", "host", name, "error", s.Boundary.Redact(err.Error()))
		}
		if spec.Sleep(h.ctx, spec.Backoff(time.Second, time.Minute, failures)) != nil {
			return
		}
	}
}

func (h *Hosts) takeUp(name string, object kube.Object) {
	s := h.settings.Load()
	known := readRecord(placeDir(s.Config, name, object.Item))
	if known.Item == "" {
		s.Log.Warn("found a stray of this instance's in the cluster; a claim is kept, since it may hold work", "host", name, "item", object.Item, "object", object.Name)
	}
	if object.IsPod && !known.Up {
		p := h.placeAt(name, object.Item)
		if err := p.update(func(r *record) { r.Up, r.Agent = true, unknownAgent }); err == nil {
			p.reconnect()
		}
	}
}
