package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// xdgPath returns a path under an XDG base directory. The standard says to ignore a relative one.
func xdgPath(variable, fallback, name string) (string, error) {
	base := os.Getenv(variable)
	if !filepath.IsAbs(base) {
		base = fallback
	}
	return absolute(filepath.Join(base, name), "")
}

// path makes a setting's path absolute, starting from the configuration file's directory.
func (c *Config) path(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	return absolute(path, filepath.Dir(c.Path))
}

// program is like path, but leaves a name without a slash to be looked up on PATH.
func (c *Config) program(name string) (string, error) {
	if !strings.Contains(name, "/") {
		return name, nil
	}
	return c.path(name)
}

func absolute(path, base string) (string, error) {
	switch first, rest, _ := strings.Cut(path, "/"); {
	case first == "~" || first == "$HOME" || first == "${HOME}":
		home := os.Getenv("HOME")
		if !filepath.IsAbs(home) {
			return "", errors.New("$HOME is not set: set it, or give an absolute path")
		}
		return filepath.Join(home, rest), nil
	case strings.IndexAny(first, "~$") == 0:
		return "", errors.New("only ~/ is expanded in a path: write the rest out")
	case first == "":
		return filepath.Clean(path), nil
	}
	return filepath.Abs(filepath.Join(base, path))
}
