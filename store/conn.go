package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"
)

// conn is one connection that keeps its statements prepared. Its calls take no
// context: a transaction is never abandoned halfway, and the driver would start a
// goroutine for each statement. After the first error, all calls do nothing.
type conn struct {
	raw        *sql.Conn
	statements map[string]*sql.Stmt
	err        error
}

func newConn(ctx context.Context, db *sqlx.DB) (*conn, error) {
	raw, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return &conn{raw: raw, statements: map[string]*sql.Stmt{}}, nil
}

func (c *conn) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *conn) prepare(query string) *sql.Stmt {
	statement := c.statements[query]
	if statement == nil && c.err == nil {
		statement, c.err = c.raw.PrepareContext(context.Background(), query)
		if c.err == nil {
			c.statements[query] = statement
		}
	}
	return statement
}

func (c *conn) exec(query string, args ...any) {
	if statement := c.prepare(query); c.err == nil {
		_, c.err = statement.Exec(args...)
	}
}

// get scans one row into dest, and reports whether there was one.
func (c *conn) get(query string, args []any, dest ...any) bool {
	statement := c.prepare(query)
	if c.err != nil {
		return false
	}
	err := statement.QueryRow(args...).Scan(dest...)
	if !errors.Is(err, sql.ErrNoRows) {
		c.err = err
	}
	return err == nil
}

func (c *conn) close() error {
	for _, statement := range c.statements {
		_ = statement.Close()
	}
	return c.raw.Close()
}

func (c *conn) encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		c.fail(fmt.Errorf("encode a ledger row: %w", err))
	}
	return string(text)
}
