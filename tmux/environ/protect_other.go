//go:build !linux

package environ

// Protect does nothing here: only Linux can hide a process's environment from its own user.
func Protect() error { return nil }
