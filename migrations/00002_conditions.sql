-- +goose Up

-- This format adds only views and indexes, so that a ledger of the first can be read without being changed.

CREATE INDEX conditions_by_time ON decisions (at, item) WHERE kind = 'condition';
CREATE INDEX conditions_by_item ON decisions (item) WHERE kind = 'condition';
CREATE INDEX progress_by_time ON decisions (at) WHERE kind = 'turn' AND reason = 'progressed';

CREATE VIEW conditions AS
SELECT key AS item,
       value ->> '$.condition.kind' AS condition,
       value ->> '$.condition.situation' AS reason,
       strftime('%Y-%m-%dT%H:%M:%fZ', value ->> '$.condition.since') AS since,
       value ->> '$.condition.pull' AS pull,
       value ->> '$.condition.ci' AS ci,
       coalesce(value ->> '$.spent.tokens.input', 0) + coalesce(value ->> '$.spent.tokens.output', 0) +
       coalesce(value ->> '$.spent.tokens.cache_read', 0) + coalesce(value ->> '$.spent.tokens.cache_write', 0) AS tokens
FROM state
WHERE kind = 'item' AND value ->> '$.condition' IS NOT NULL
ORDER BY key;

CREATE VIEW usage AS
SELECT *, input + output + cache_read + cache_write AS tokens FROM (
    SELECT d.item, d.event_seq AS seq, d.at, used.value ->> '$.model' AS model,
           coalesce(used.value ->> '$.input', 0) AS input,
           coalesce(used.value ->> '$.output', 0) AS output,
           coalesce(used.value ->> '$.cache_read', 0) AS cache_read,
           coalesce(used.value ->> '$.cache_write', 0) AS cache_write
    FROM decisions d, json_each(d.detail, '$.usage') AS used
    WHERE d.kind = 'turn' AND d.reason = 'progressed'
    ORDER BY d.id
);

CREATE VIEW requests AS
SELECT d.item, d.detail ->> '$.request' AS number, d.event_seq AS seq, d.at, d.reason AS step,
       d.detail ->> '$.early.by' AS actor,
       e.data ->> '$.session.request.tool' AS tool,
       e.data ->> '$.session.request.text' AS text
FROM decisions d JOIN events e ON e.seq = d.event_seq
WHERE d.kind = 'request'
ORDER BY d.id;
