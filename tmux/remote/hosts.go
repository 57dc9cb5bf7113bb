// Package remote runs agents away from the daemon: in a sandbox, on another machine
// or in a pod. Each item there has a place of its own, which `loop host` serves
// over one link. Hosts is the host.Host that sends each call to its item's place.
package remote

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"loop/spec"
	"loop/spec/config"
	"loop/spec/host"
	"loop/tmux/environ"
	"loop/tmux/workspace"
)

// Assignment is what the ledger says of an item: its host, its agent and its checkout.
type Assignment struct {
	spec.Settings                   // with no Profile, the agent is the configured one
	Plan          spec.CheckoutPlan // as far as it is known without asking GitHub
	Pulls         []spec.Ref        // that are linked to it
}

// Options is what Hosts works with under one configuration. Config and Boundary are enough for Check and for a Visitor.
type Options struct {
	Config   *config.Config
	Boundary *environ.Boundary

	Local      host.Host
	Workspaces *workspace.Manager // the daemon's, through which git reaches GitHub
	Executable string             // this loop, for a sandbox to run
	Assigned   func(context.Context, spec.Ref) (Assignment, error)

	Nudge   func(spec.Ref)                                                 // told of a link that is lost; may be nil
	Refused func(ctx context.Context, item spec.Ref, address string) error // records what a sandbox's proxy refused; may be nil
	Linger  time.Duration                                                  // how long a place with no agent stays up; default: ten seconds
	Log     *slog.Logger                                                   // default: none
}

// settings is Options with what is worked out from them once.
type settings struct {
	Options
	gitIdentity func() map[string]string
}

// Hosts is every host of one daemon. It lasts through reloads. The zero value needs Configure.
type Hosts struct {
	settings atomic.Pointer[settings]
	ctx      context.Context // ends with Close
	stop     context.CancelFunc

	recovered   sync.Once
	unsearched  atomic.Int64                 // clusters that have yet to list what they have of this instance's
	localAgents atomic.Pointer[[]host.Found] // as last listed

	mu     sync.Mutex
	places map[spec.Ref][]*place
}

var _ host.Host = (*Hosts)(nil)

// Configure puts opts into effect. Links stay up, and each host is told at once, or else before its next call.
func (h *Hosts) Configure(opts Options) {
	opts.Log, opts.Linger = cmp.Or(opts.Log, slog.New(slog.DiscardHandler)), cmp.Or(opts.Linger, 10*time.Second)
	if h.places == nil {
		h.places = map[spec.Ref][]*place{}
		h.ctx, h.stop = context.WithCancel(context.Background())
	}
	h.settings.Store(&settings{opts, sync.OnceValue(opts.gitIdentity)})
	for _, p := range h.allPlaces() {
		p.updateProxy()
		if p.currentLink() != nil {
			go p.reconnect()
		}
	}
}

// closeWait keeps a dead host from holding up the daemon's stop. The next daemon takes down what is left.
const closeWait = 2 * time.Second

// Close drops every link. Agents go on working, and places that have none are taken down.
func (h *Hosts) Close() {
	if h.stop == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeWait)
	defer cancel()
	h.stop()
	inParallel(h.allPlaces(), func(p *place) {
		p.takeDownIfVacant(ctx)
		p.dropLink()
	})
}

func (h *Hosts) allPlaces() []*place {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Concat(slices.Collect(maps.Values(h.places))...)
}

func (h *Hosts) placesOf(item spec.Ref) []*place {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.places[item])
}

func (h *Hosts) placeAt(name string, item spec.Ref) *place {
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := slices.IndexFunc(h.places[item], func(p *place) bool { return p.name == name }); i >= 0 {
		return h.places[item][i]
	}
	p := newPlace(h, name, item)
	h.places[item] = append(h.places[item], p)
	return p
}

func (h *Hosts) forget(p *place) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.places[p.item] = slices.DeleteFunc(h.places[p.item], func(other *place) bool { return other == p })
	if len(h.places[p.item]) == 0 {
		delete(h.places, p.item)
	}
}

// assignedPlace returns nil for an item that runs on the daemon's own machine.
func (h *Hosts) assignedPlace(ctx context.Context, item spec.Ref) (*place, error) {
	to, err := h.settings.Load().Assigned(ctx, item)
	if err != nil || to.Host == "" || to.Host == config.HostLocal {
		return nil, err
	}
	p := h.placeAt(to.Host, item)
	p.assignment.Store(&to)
	return p, nil
}

func inParallel[T any](all []T, do func(T)) {
	var running sync.WaitGroup
	for _, one := range all {
		running.Go(func() { do(one) })
	}
	running.Wait()
}
