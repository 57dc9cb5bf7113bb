package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// InFile adds the file and line to another package's error about a setting,
// whose text starts with the key. It keeps nil.
func InFile(path string, err error) error {
	if err == nil {
		return nil
	}
	data, _ := read(path) // without it there is only no line
	p := &problems{lines: map[string]int{}}
	readSettings(parseYAML(data, p), p)
	key, _, _ := strings.Cut(err.Error(), ":")
	p.found = []problem{{line: p.lines[key], text: err.Error()}}
	return p.err(path)
}

// problems collects what is wrong with a file, so that one run shows all of it.
type problems struct {
	lines map[string]int // by key, such as "agent.command" and "agent.command.0"
	found []problem
}

type problem struct {
	line      int
	key, text string
}

func (p *problems) at(line int, format string, args ...any) {
	p.found = append(p.found, problem{line: line, text: fmt.Sprintf(format, args...)})
}

// add records a key's first problem; any other would only follow from it.
func (p *problems) add(key, format string, args ...any) {
	if slices.ContainsFunc(p.found, func(other problem) bool { return other.key == key }) {
		return
	}
	name := key
	if list := strings.TrimRight(key, "0123456789"); strings.HasSuffix(list, ".") {
		index, _ := strconv.Atoi(key[len(list):]) // entry wrote it
		name = fmt.Sprintf("%s, entry %d", strings.TrimSuffix(list, "."), index+1)
	}
	section, _, _ := strings.Cut(key, ".")
	p.found = append(p.found, problem{cmp.Or(p.lines[key], p.lines[section]), key, name + ": " + fmt.Sprintf(format, args...)})
}

// entry is the key of a list's element.
func entry(key string, index int) string { return key + "." + strconv.Itoa(index) }

func (p *problems) err(path string) error {
	slices.SortFunc(p.found, func(a, b problem) int { return cmp.Or(a.line-b.line, cmp.Compare(a.text, b.text)) })
	var errs []error
	for _, found := range p.found {
		place := cmp.Or(path, "configuration")
		if found.line > 0 {
			place += ":" + strconv.Itoa(found.line)
		}
		errs = append(errs, fmt.Errorf("%s: %s", place, found.text))
	}
	return errors.Join(errs...)
}
