package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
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
