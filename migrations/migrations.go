// Package migrations holds the ledger's schema as goose migrations. A released
// one is never edited, and none uses syntax that sqlite3 3.40 cannot read.
package migrations

import "embed"

// FS holds the migrations at its root.
//
//go:embed *.sql
var FS embed.FS
