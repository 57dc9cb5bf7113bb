// Package upgrade starts work with the released loop and has today's take it over. `make test-upgrade` runs it.
package upgrade
