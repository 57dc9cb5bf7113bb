package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// PathEnv is the variable that names the configuration file.
const PathEnv = "THE_LOOP_CLI_CONFIG"

// maxFile is far above any real configuration, and stops at a wrong file such as the ledger.
const maxFile = 1 << 20

// Locate returns the configuration file's absolute path, and whether the user
// named it. It never looks in the current directory, which may be a stranger's checkout.
func Locate(flagPath string) (path string, named bool, err error) {
	if path = cmp.Or(flagPath, os.Getenv(PathEnv)); path != "" {
		path, err = absolute(path, "")
		return path, true, err
	}
	dir, err := xdgDir("XDG_CONFIG_HOME", "~/.config")
	if err != nil {
		return "", false, err
	}
	return filepath.Join(dir, "config.yaml"), false, nil
}

// Load reads the file that Locate finds. With no file named and none in the
// usual place, it returns the defaults.
func Load(flagPath string) (*Config, error) {
	path, named, err := Locate(flagPath)
	if err != nil {
		return nil, fmt.Errorf("find the configuration: %w", err)
	}
	data, err := read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && named:
		source := "$" + PathEnv
		if flagPath != "" {
			source = "--config"
		}
		return nil, fmt.Errorf("%s: no such file: correct %s, or create it with `loop init --config %[1]s`", path, source)
	case errors.Is(err, fs.ErrNotExist):
		// Running on the defaults would hide that these settings are not read.
		for _, near := range []string{"config.yml", "loop.yaml"} {
			near = filepath.Join(filepath.Dir(path), near)
			if exists(near) {
				return nil, fmt.Errorf("%s is not a name that loop reads: rename it to %s", near, filepath.Base(path))
			}
		}
		return Parse(nil, "")
	case err != nil:
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	return Parse(data, path)
}

func read(path string) ([]byte, error) {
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

// Parse reads the contents of the file at path, which relative paths start
// from. The error has one line per problem, and never repeats a value.
func Parse(data []byte, path string) (*Config, error) {
	c, p := Default(), &problems{lines: map[string]int{}}
	if path != "" {
		var err error
		if c.Path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	root := parseYAML(data, p)
	if len(p.found) > 0 {
		return nil, p.err(path)
	}
	settings := readSettings(root, p)
	if err := validate(settings, p); err != nil {
		return nil, err
	}
	if _, ok := settings["webhook"]; ok {
		c.Webhook = DefaultWebhook()
	}
	canonical, err := json.Marshal(settings)
	if err == nil {
		err = json.Unmarshal(canonical, c)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c.finish(p)
	if len(p.found) > 0 {
		return nil, p.err(path)
	}
	return c, nil
}
