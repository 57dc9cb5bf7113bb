package sandbox

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// program is one that the sandbox needs, wherever it is installed.
type program struct{ name, real string }

// root is what the program needs to run: a package of npm's needs those beside it.
func (p program) root() string {
	const packages = "/node_modules"
	if before, _, found := strings.Cut(p.real, packages+"/"); found {
		return before + packages
	}
	return p.real
}

// findPrograms adds the interpreter of each script. One that is missing is reported when it is run.
func (s Sandbox) findPrograms() (found []program) {
	for names := slices.Clone(s.Programs); len(names) > 0; names = names[1:] {
		name := names[0]
		path, err := exec.LookPath(name)
		if err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		isTaken := filepath.Base(name) == "loop" || slices.ContainsFunc(found, func(p program) bool { return filepath.Base(p.name) == filepath.Base(name) })
		if err == nil && filepath.IsAbs(path) && !isTaken {
			found, names = append(found, program{name, path}), append(names, interpreter(path)...)
		}
	}
	return found
}

func interpreter(script string) []string {
	file, err := os.Open(script)
	if err != nil {
		return nil
	}
	defer file.Close()
	line, _ := bufio.NewReader(io.LimitReader(file, 256)).ReadString('\n')
	command, isScript := strings.CutPrefix(line, "#!")
	words := slices.DeleteFunc(strings.Fields(command), func(word string) bool { return word == "/usr/bin/env" || word[0] == '-' })
	if !isScript || len(words) == 0 {
		return nil
	}
	return words[:1]
}
