package dispatch

import (
	"slices"

	"loop/spec"
)

// Source is state to read. A record that does not exist is nil, except Global.
// Nothing that it returns is ever changed.
type Source interface {
	Global() *spec.Global
	Item(spec.Ref) *spec.Item
	Head(key string) *spec.Head
	Post(id string) *spec.Post
}

// State is a Source with changes on top of it. Only the records that an event
// touches are read, so finished work need not be in memory.
type State struct {
	base    Source
	Changed spec.Records
}

func NewState(base Source) *State { return &State{base: base} }

func (s *State) Global() *spec.Global {
	if s.Changed.Global != nil {
		return s.Changed.Global
	}
	return s.base.Global()
}

func (s *State) Item(ref spec.Ref) *spec.Item {
	if it, ok := s.Changed.Items[ref]; ok {
		return it
	}
	return s.base.Item(ref)
}

func (s *State) Head(key string) *spec.Head {
	if h, ok := s.Changed.Heads[key]; ok {
		return h
	}
	return s.base.Head(key)
}

func (s *State) Post(id string) *spec.Post {
	if p, ok := s.Changed.Posts[id]; ok {
		return p
	}
	return s.base.Post(id)
}

// global, item and head return the state's own copy of a record, made on first
// use. The pointer stays current while decisions are applied.

func (s *State) global() *spec.Global {
	if s.Changed.Global == nil {
		g := *s.base.Global()
		g.Repos, g.Slots, g.SlotQueue = slices.Clone(g.Repos), slices.Clone(g.Slots), slices.Clone(g.SlotQueue)
		g.Blocked, g.Outages = slices.Clone(g.Blocked), slices.Clone(g.Outages)
		s.Changed.Global = &g
	}
	return s.Changed.Global
}

func (s *State) item(ref spec.Ref) *spec.Item {
	it, ok := s.Changed.Items[ref]
	if !ok {
		if old := s.base.Item(ref); old != nil {
			it = old.Clone()
		} else {
			it = &spec.Item{Ref: ref}
		}
		put(&s.Changed.Items, ref, it)
	}
	return it
}

func (s *State) head(key string) *spec.Head {
	h, ok := s.Changed.Heads[key]
	if !ok {
		h = &spec.Head{Key: key}
		if old := s.base.Head(key); old != nil {
			*h = *old
			h.Failing, h.Pending = slices.Clone(h.Failing), slices.Clone(h.Pending)
		}
		put(&s.Changed.Heads, key, h)
	}
	return h
}
