package store

import (
	"context"
	"encoding/json"
	"time"

	"loop/spec"
)

// noWaitAfterLockout applies when a transaction could not get the write lock. For this
// long, the next ones fail at once if the lock is still held: their callers have already
// waited five seconds in the queue, and a second wait would pass GitHub's limit of ten.
const noWaitAfterLockout = time.Second

// Tx is a write transaction. Its methods return no errors: Commit reports the first.
type Tx struct {
	Cache
	path string
}

// Begin starts a transaction. End it with Commit or Rollback.
func (s *Store) Begin() *Tx {
	s.conn.err = nil
	if time.Since(s.beginFailedAt) < noWaitAfterLockout {
		s.conn.beginWithoutWaiting()
	} else {
		s.conn.exec(`BEGIN IMMEDIATE`)
	}
	s.beginFailedAt = time.Time{}
	if s.conn.err != nil {
		s.beginFailedAt = time.Now()
	}
	return &Tx{Cache: Cache{s.conn}, path: s.path}
}

// beginWithoutWaiting fails at once if the write lock is held. A pragma takes effect
// when it is prepared, so these two cannot be kept as prepared statements.
func (c *conn) beginWithoutWaiting() {
	_, c.err = c.raw.ExecContext(context.Background(), `PRAGMA busy_timeout(0)`)
	c.exec(`BEGIN IMMEDIATE`)
	_, err := c.raw.ExecContext(context.Background(), `PRAGMA `+lockWait)
	c.fail(err)
}

// Commit makes the transaction durable, or undoes it and says why.
func (tx *Tx) Commit() error {
	tx.exec(`COMMIT`)
	err := tx.err
	if err != nil {
		tx.Rollback()
	}
	return addAdvice(tx.path, err)
}

func (tx *Tx) Rollback() {
	tx.err = nil
	tx.exec(`ROLLBACK`) // fails only if SQLite has already rolled back
}

// LastSeq returns the seq of the newest event, or 0.
func (tx *Tx) LastSeq() (seq int64) {
	tx.get(lastSeqQuery, nil, &seq)
	return seq
}

// Sightings returns the recorded events that have this key, oldest first.
func (tx *Tx) Sightings(key string) (earlier []spec.Sighting) {
	var list []byte
	if key != "" && tx.get(sightingsQuery, []any{key}, &list) {
		tx.fail(json.Unmarshal(list, &earlier))
	}
	return earlier
}

const sightingsQuery = `SELECT json_group_array(json_object('Seq', seq, 'Source', source,
		'Reasons', json((SELECT json_group_array(reason) FROM decisions WHERE event_seq = seq))))
	FROM (SELECT seq, source FROM events WHERE key = ? ORDER BY seq)`

// Append records an event, its payload and its decisions.
func (tx *Tx) Append(e *spec.Event, decisions []spec.Decision) {
	at := e.At.Format(timeLayout)
	tx.exec(`INSERT OR FAIL INTO events (seq, at, source, kind, item, actor, url, key, data)
		VALUES (?, ?, ?, ?, nullif(?, ''), nullif(?, ''), nullif(?, ''), nullif(?, ''), ?)`,
		e.Seq, at, string(e.Source), string(e.Kind), string(e.Item), e.Actor, e.URL, e.Key, tx.encode(&e.Data))
	if len(e.Payload) > 0 {
		tx.exec(`INSERT OR FAIL INTO payloads (event_seq, body) VALUES (?, CAST(? AS TEXT))`, e.Seq, e.Payload)
	}
	for i := range decisions {
		d := &decisions[i]
		tx.exec(`INSERT OR FAIL INTO decisions (event_seq, at, item, kind, reason, detail) VALUES (?, ?, nullif(?, ''), ?, ?, ?)`,
			e.Seq, at, string(d.Item), string(d.Kind), string(d.Reason), tx.encode(&d.Detail))
	}
}

func (tx *Tx) SavePoll(p *spec.Poll) {
	tx.exec(`REPLACE INTO polls (repo, polled_at, error, quota, cursor) VALUES (?, nullif(?, ''), nullif(?, ''), ?, ?)`,
		p.Repo, FormatTime(p.At), p.Error, tx.encode(p.Quota), p.Cursor)
}

// Probe makes the commit write at least size bytes, and leaves every table as it was.
func (tx *Tx) Probe(size int) {
	tx.exec(`INSERT INTO state (kind, key, open, value) VALUES ('probe', '', 0, printf('%.*c', ?, 'x'))`, size)
	tx.exec(`DELETE FROM state WHERE kind = 'probe'`)
}
