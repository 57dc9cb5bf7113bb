// Package github holds loop and its fake GitHub to what others wrote: GitHub's
// own descriptions of its API, and an emulator. `make test-github` runs it.
package github
