package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// PathEnv is the variable that names the configuration file.
const PathEnv = "THE_LOOP_CLI_CONFIG"

// maxFile is far above any real configuration. It keeps loop from reading a wrong file, such as the ledger, whole.
const maxFile = 1 << 20

// ErrNoFile says that the configuration file which the user named does not exist.
var ErrNoFile = errors.New("no such file")

// Locate returns the configuration file's absolute path, and whether the user
// named it. It never looks in the current directory, which may be a stranger's checkout.
func Locate(flagPath string) (path string, named bool, err error) {
	path = cmp.Or(flagPath, os.Getenv(PathEnv))
	if path != "" {
		path, err = absolute(path, "")
		return path, true, err
	}
	path, err = xdgPath("XDG_CONFIG_HOME", "~/.config", "loop/config.yaml")
	return path, false, err
}

// Load reads the file that Locate finds. With no file named and none in the
// usual place, it returns the defaults.
func Load(flagPath string) (*Config, error) {
	path, named, err := Locate(flagPath)
	if err != nil {
		return nil, fmt.Errorf("find the configuration: %w", err)
	}
	data, err := readFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && named:
		source := "$" + PathEnv
		if flagPath != "" {
			source = "--config"
		}
		return nil, fmt.Errorf("%s: %w: correct %s, or create it with `loop init --config %[1]s`", path, ErrNoFile, source)
	case errors.Is(err, fs.ErrNotExist):
		// Running on the defaults would hide that these settings are not read.
		for _, name := range []string{"config.yml", "loop.yaml"} {
			misnamed := filepath.Join(filepath.Dir(path), name)
			if exists(misnamed) {
				return nil, fmt.Errorf("%s is not a name that loop reads: rename it to %s", misnamed, filepath.Base(path))
			}
		}
		return Parse(nil, "")
	case err != nil:
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	return Parse(data, path)
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if len(data) > maxFile {
		return nil, fmt.Errorf("%s is over 1 MB: name loop's YAML file instead", path)
	}
	return data, err
}

// Parse reads data as the contents of the file at path. Relative paths in it start from
// that file's directory. The error has one line for each problem, and never repeats a value.
func Parse(data []byte, path string) (*Config, error) {
	c := Default()
	if path != "" {
		var err error
		if c.Path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	p := decode(data, c)
	c.validate(p)
	if err := p.err(path); err != nil {
		return nil, err
	}
	return c, nil
}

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
