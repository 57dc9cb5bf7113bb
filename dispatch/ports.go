package dispatch

import (
	"slices"

	"loop/spec"
)

// portFor returns an item's first port. It keeps that until its workspace is removed, as a teardown may need it.
// If all are taken, it gets those of an item that is over.
func (r *reducer) portFor(it *spec.Item) int {
	holders := r.Global().Ports
	block := slices.Index(holders, it.Ref)
	if block < 0 {
		block = slices.Index(holders, "")
	}
	if block < 0 && len(holders) < spec.PortBlocks {
		block = len(holders)
	}
	if block < 0 {
		block = slices.IndexFunc(holders, func(ref spec.Ref) bool { return !r.Item(ref).Open() })
	}
	if block < 0 || r.underRules1() {
		return 0
	}
	return spec.FirstPort + block*spec.PortsEach
}

// applyPort gives an item its ports, or with 0 takes them back.
func (s *State) applyPort(it *spec.Item, port int) {
	if port == it.Port {
		return
	}
	g := s.global()
	g.Ports = slices.Clone(g.Ports)
	if old := slices.Index(g.Ports, it.Ref); old >= 0 {
		g.Ports[old] = ""
	}
	it.Port = port
	if port == 0 {
		return
	}
	block := (port - spec.FirstPort) / spec.PortsEach
	if block == len(g.Ports) {
		g.Ports = append(g.Ports, "")
	}
	if former := g.Ports[block]; former != "" {
		s.item(former).Port = 0
	}
	g.Ports[block] = it.Ref
}
