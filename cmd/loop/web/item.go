package web

import (
	"context"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"loop/cmd/loop/view"
	"loop/spec"
	"loop/store/query"
)

const (
	eventsOnPage = 500
	screenLines  = 200
	// screenWait keeps a host that does not answer from holding the page up.
	screenWait = 10 * time.Second
)

// item is the top of each of an item's pages.
type item struct {
	view.Card
	it *spec.Item
}

// readItem calls more, with the same snapshot, if the ledger knows the item that the path names.
func (p *page) readItem(more func(*query.Snapshot, *spec.Item)) (found item, err error) {
	r := p.request
	name := r.PathValue("owner") + "/" + r.PathValue("repo") + "#" + r.PathValue("number")
	err = p.read(func(s *query.Snapshot) error {
		if object, err := s.Resolve(name, nil); err == nil && s.Knows(s.Owner(object.On).Ref) {
			found.it = s.Owner(object.On)
			found.Card = view.NewCard(s, p.config, s.WorkOn(found.it, p.Now))
			more(s, found.it)
		}
		return nil
	})
	if err == nil && found.it == nil {
		err = problem{http.StatusNotFound, "The ledger has nothing on " + name + ". Give it the label " + view.StartLabels(p.config) + " to start it."}
	}
	p.Title = string(found.Item)
	return found, err
}

type timeline struct {
	item
	Entries []*view.Entry // the newest first
	Earlier int64         // the seq before which there may be more
	IsLater bool          // there are later events than these
	Verbose bool
	LeftOut string
}

func (*Site) timeline(p *page) (any, error) {
	before, err := strconv.ParseInt(p.request.FormValue("before"), 10, 64)
	t := timeline{IsLater: err == nil, Verbose: p.request.FormValue("all") != ""}
	if !t.IsLater {
		before = math.MaxInt64
	}
	t.item, err = p.readItem(func(s *query.Snapshot, it *spec.Item) {
		entries := s.Page(it, before, eventsOnPage)
		if len(entries) == eventsOnPage {
			t.Earlier = entries[0].Event.Seq
		}
		shown := view.Timeline{Items: append([]spec.Ref{it.Ref}, it.Pulls...), Prompts: true, Verbose: t.Verbose}
		for _, e := range slices.Backward(view.Events(s.Global, it.Ref, entries)) {
			if entry := shown.Entry(&e); entry != nil {
				t.Entries = append(t.Entries, entry)
			}
		}
		t.LeftOut = shown.LeftOut()
	})
	return t, err
}

type terminal struct {
	item
	Screen string
	Error  error
	IsLive bool
}

func (s *Site) terminal(p *page) (any, error) {
	found, err := p.readItem(func(*query.Snapshot, *spec.Item) {})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(p.request.Context(), screenWait)
	defer cancel()
	log, err := s.ReadLog(ctx, found.it, spec.LogPosition{}, true)
	lines := strings.Split(log.Screen, "\n")
	return terminal{found, strings.Join(lines[max(0, len(lines)-screenLines):], "\n"), err, found.it.Session.Live()}, nil
}
