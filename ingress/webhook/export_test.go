package webhook

import "golang.org/x/sync/semaphore"

// Shrink lowers the bounds, so that a test can reach them cheaply.
func (s *Server) Shrink(conns int, disk int64) {
	s.conns.limit, s.bodies.disk = conns, semaphore.NewWeighted(disk)
}
