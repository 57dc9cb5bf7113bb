package store

import "testing"

func TestTheWriterFlushesTheDrivesCache(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	defer s.Close()
	for pragma, want := range map[string]int{"synchronous": 2, "fullfsync": 1} {
		var got int
		if !s.conn.get("PRAGMA "+pragma, nil, &got) || got != want {
			t.Errorf("%s is %d, want %d: %v", pragma, got, want, s.conn.err)
		}
	}
}
