-- +goose Up

CREATE TABLE events (
    seq    INTEGER PRIMARY KEY,
    at     TEXT NOT NULL,
    source TEXT NOT NULL,
    kind   TEXT NOT NULL,
    item   TEXT,
    actor  TEXT,
    url    TEXT,
    key    TEXT,
    data   TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_key ON events (key) WHERE key IS NOT NULL;

CREATE TABLE decisions (
    id        INTEGER PRIMARY KEY,
    event_seq INTEGER NOT NULL,
    at        TEXT NOT NULL,
    item      TEXT,
    kind      TEXT NOT NULL,
    reason    TEXT NOT NULL,
    detail    TEXT NOT NULL
) STRICT;
CREATE INDEX decisions_by_event ON decisions (event_seq);
CREATE INDEX decisions_by_item ON decisions (item) WHERE item IS NOT NULL;

CREATE TABLE payloads (
    event_seq INTEGER PRIMARY KEY,
    body      TEXT NOT NULL
) STRICT;

CREATE TABLE polls (
    repo      TEXT PRIMARY KEY,
    polled_at TEXT,
    error     TEXT,
    quota     TEXT NOT NULL,
    cursor    TEXT NOT NULL
) STRICT;

-- deliveries and state are caches: the fold of events and decisions.
CREATE TABLE deliveries (
    id         INTEGER PRIMARY KEY,
    item       TEXT NOT NULL,
    event_seq  INTEGER NOT NULL,
    url        TEXT,
    state      TEXT NOT NULL,
    reason     TEXT NOT NULL,
    attempts   INTEGER NOT NULL,
    last_error TEXT,
    updated_at TEXT NOT NULL
) STRICT;

CREATE TABLE state (
    kind  TEXT NOT NULL,
    key   TEXT NOT NULL,
    open  INTEGER NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (kind, key)
) STRICT;
CREATE INDEX state_open ON state (kind) WHERE open;
CREATE INDEX state_kept ON state (kind, key) WHERE NOT open AND instr(value, ',"leftover":');

-- The insert triggers stop INSERT OR REPLACE, which slips past the other two. They
-- raise FAIL because ABORT would make every insert keep a statement journal.
-- +goose StatementBegin
CREATE TRIGGER events_no_update BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'events is append-only'); END;
CREATE TRIGGER events_no_delete BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'events is append-only'); END;
CREATE TRIGGER events_no_replace BEFORE INSERT ON events WHEN EXISTS (SELECT 1 FROM events WHERE seq = NEW.seq)
BEGIN SELECT RAISE(FAIL, 'events is append-only'); END;
CREATE TRIGGER decisions_no_update BEFORE UPDATE ON decisions
BEGIN SELECT RAISE(ABORT, 'decisions is append-only'); END;
CREATE TRIGGER decisions_no_delete BEFORE DELETE ON decisions
BEGIN SELECT RAISE(ABORT, 'decisions is append-only'); END;
CREATE TRIGGER decisions_no_replace BEFORE INSERT ON decisions WHEN EXISTS (SELECT 1 FROM decisions WHERE id = NEW.id)
BEGIN SELECT RAISE(FAIL, 'decisions is append-only'); END;
-- +goose StatementEnd

CREATE VIEW timeline AS
SELECT d.item, e.seq, e.at, e.source, e.kind AS event, e.actor, d.kind AS decision, d.reason, d.detail, e.url
FROM decisions d JOIN events e ON e.seq = d.event_seq
ORDER BY d.id;

CREATE VIEW gave_up AS
SELECT v.item, v.id AS delivery, v.updated_at AS at, v.url, e.actor, v.attempts, v.reason, v.last_error
FROM deliveries v JOIN events e ON e.seq = v.event_seq
WHERE v.state = 'gaveUp'
ORDER BY v.id;

CREATE VIEW sessions AS
SELECT key AS item,
       value ->> '$.title' AS title,
       value ->> '$.status' AS status,
       value ->> '$.session.phase' AS phase,
       strftime('%Y-%m-%dT%H:%M:%fZ', value ->> '$.session.changed') AS since,
       strftime('%Y-%m-%dT%H:%M:%fZ', value ->> '$.started_at') AS started_at,
       coalesce(json_array_length(value, '$.queue'), 0) AS queue,
       value ->> '$.hold' AS hold,
       value ->> '$.question' AS question,
       value ->> '$.session.name' AS tmux_session,
       value ->> '$.session.dir' AS dir
FROM state
WHERE kind = 'item' AND value ->> '$.status' IS NOT NULL
ORDER BY key;
