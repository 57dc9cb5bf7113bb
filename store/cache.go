package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"loop/spec"
)

// The kinds of row in the state table. The rows of unfinished work are marked open, and are loaded at the start.
const (
	kindPosition = "position"
	kindGlobal   = "global"
	kindItem     = "item"
	kindHead     = "head"
	kindPost     = "post"
)

const loadQuery = `SELECT value FROM state WHERE kind = ? AND key = ?`

// ErrBadCache says that the state table cannot be read. The events are unaffected.
var ErrBadCache = errors.New("the ledger's state cache is unreadable: stop the daemon and run `loop replay --rebuild`")

// Position is the last event that the caches (the state and deliveries tables) include.
type Position struct {
	Seq         int64     `json:"seq"`
	LastWebhook time.Time `json:"last_webhook,omitzero"`
}

func (p *Position) Advance(e *spec.Event) {
	p.Seq = e.Seq
	if e.Source == spec.SourceWebhook {
		p.LastWebhook = e.At
	}
}

// Cache reads and writes state records.
type Cache struct{ *conn }

func (c Cache) Err() error { return c.err }

// Item returns an item's record, or nil.
func (c Cache) Item(ref spec.Ref) *spec.Item { return load[spec.Item](c, kindItem, string(ref)) }

// Head returns a commit's CI record, or nil.
func (c Cache) Head(key string) *spec.Head { return load[spec.Head](c, kindHead, key) }

func load[T any](c Cache, kind, key string) *T {
	var text []byte
	if !c.get(loadQuery, []any{kind, key}, &text) {
		return nil
	}
	record := new(T)
	c.fail(decodeRecord(text, record))
	return record
}

func decodeRecord(text []byte, record any) error {
	if err := json.Unmarshal(text, record); err != nil {
		return fmt.Errorf("%w (%w)", ErrBadCache, err)
	}
	return nil
}

func (c Cache) save(kind, key string, open bool, record any) {
	c.exec(`INSERT INTO state (kind, key, open, value) VALUES (?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET open = excluded.open, value = excluded.value`, kind, key, open, c.encode(record))
}

func (c Cache) Save(changed *spec.Records) {
	if changed.Global != nil {
		c.save(kindGlobal, "", true, changed.Global)
	}
	for ref, it := range changed.Items {
		c.save(kindItem, string(ref), it.Open(), it)
	}
	for key, h := range changed.Heads {
		c.save(kindHead, key, false, h)
	}
	for id, post := range changed.Posts {
		if post != nil {
			c.save(kindPost, id, true, post)
		} else {
			c.exec(`DELETE FROM state WHERE kind = ? AND key = ?`, kindPost, id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(changed.Deliveries)) {
		d := changed.Deliveries[id]
		c.exec(`INSERT INTO deliveries (id, item, event_seq, url, state, reason, attempts, last_error, updated_at)
			VALUES (?1, ?2, ?1, (SELECT url FROM events WHERE seq = ?1), ?3, ?4, ?5, nullif(?6, ''), ?7)
			ON CONFLICT DO UPDATE SET state = ?3, reason = ?4, attempts = ?5, last_error = coalesce(excluded.last_error, last_error), updated_at = ?7`,
			id, string(d.Item), string(d.State), string(d.Reason), d.Attempts, d.Error, FormatTime(d.At))
	}
}

// SavePosition records which events the caches now include.
func (tx *Tx) SavePosition(p Position) { tx.save(kindPosition, "", true, p) }

// ClearCaches empties all that replay can recreate.
func (tx *Tx) ClearCaches() {
	tx.exec(`DELETE FROM state`)
	tx.exec(`DELETE FROM deliveries`)
}

// OpenWork is the state that start-up needs, as of one moment.
type OpenWork struct {
	spec.Records // Global, the open items and the unsent posts
	Position
}

// OpenWork reads the open records. Its cost does not depend on history.
func (l *lookups) OpenWork(ctx context.Context) (*OpenWork, error) {
	var rows []struct {
		Kind, Key string
		Value     []byte
	}
	if err := l.Select(ctx, &rows, `SELECT kind, key, value FROM state INDEXED BY state_open WHERE open`); err != nil {
		return nil, err
	}
	work := &OpenWork{Records: spec.Records{Global: &spec.Global{}, Items: map[spec.Ref]*spec.Item{}, Posts: map[string]*spec.Post{}}}
	for _, row := range rows {
		var record any
		switch row.Kind {
		case kindPosition:
			record = &work.Position
		case kindGlobal:
			record = work.Global
		case kindItem:
			work.Items[spec.Ref(row.Key)] = new(spec.Item)
			record = work.Items[spec.Ref(row.Key)]
		case kindPost:
			work.Posts[row.Key] = new(spec.Post)
			record = work.Posts[row.Key]
		}
		if err := decodeRecord(row.Value, record); err != nil {
			return nil, err
		}
	}
	return work, nil
}

// Item returns an item's state: an empty one if the ledger has never seen it.
func (l *lookups) Item(ctx context.Context, ref spec.Ref) (*spec.Item, error) {
	it := &spec.Item{Ref: ref}
	var text []byte
	if err := l.get(ctx, &text, loadQuery, kindItem, string(ref)); err != nil || text == nil {
		return it, err
	}
	return it, decodeRecord(text, it)
}

// Scratch is a Cache in a temporary file, where a replay puts finished work.
type Scratch struct {
	Cache
	db *sqlx.DB
}

// NewScratch makes an empty Scratch. It has no deliveries table.
func NewScratch(ctx context.Context) (*Scratch, error) {
	db := connect("", "_pragma=journal_mode(OFF)") // SQLite unlinks a nameless database at once
	c, err := newConn(ctx, db)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make a temporary database: %w", err), db.Close())
	}
	c.exec(`CREATE TABLE state (kind, key, open, value, PRIMARY KEY (kind, key))`)
	c.exec(`BEGIN`)
	return &Scratch{Cache{c}, db}, nil
}

func (s *Scratch) Close() error { return errors.Join(s.close(), s.db.Close()) }
