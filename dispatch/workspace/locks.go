package workspace

import (
	"context"
	"sync"
)

// locks is a set of named mutexes whose waiters can be cancelled.
type locks struct{ held sync.Map }

func (l *locks) lock(ctx context.Context, name string) (unlock func(), err error) {
	mine := make(chan struct{})
	for {
		other, taken := l.held.LoadOrStore(name, mine)
		if !taken {
			return func() { l.held.Delete(name); close(mine) }, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// edit runs change alone among those that write the clone's settings, refs and
// list of worktrees. It is never held while the network is waited for.
func (m *Manager) edit(ctx context.Context, s site, change func() error) error {
	unlock, err := m.locks.lock(ctx, s.clone)
	if err != nil {
		return err
	}
	defer unlock()
	return change()
}
