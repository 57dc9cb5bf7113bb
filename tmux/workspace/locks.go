package workspace

import (
	"context"
	"sync"

	"loop/spec"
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

// lockSite returns an item's site, which is the caller's alone until it calls unlock.
func (m *Manager) lockSite(ctx context.Context, item spec.Ref) (s site, unlock func(), err error) {
	if s, err = m.site(item); err == nil {
		unlock, err = m.locks.lock(ctx, s.dir)
	}
	return s, unlock, err
}

// edit runs change alone among those that write the mirror's settings and refs.
// It is never held while the network is waited for.
func (m *Manager) edit(ctx context.Context, s site, change func() error) error {
	unlock, err := m.locks.lock(ctx, s.mirror)
	if err != nil {
		return err
	}
	defer unlock()
	return change()
}
