package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// InFile adds the file and line to another package's error about a setting.
// The error's text must start with the key. It returns nil for nil.
func InFile(path string, err error) error {
	if err == nil {
		return nil
	}
	data, _ := readFile(path) // if this fails, the error only lacks its line
	key, _, _ := strings.Cut(err.Error(), ":")
	lines := decode(data, Default()).lines
	for written, line := range lines { // a repository's name may be in another case
		if lines[key] == 0 && strings.EqualFold(written, key) {
			lines[key] = line
		}
	}
	return problem{line: lines[key], text: err.Error()}.in(path)
}

// problems collects what is wrong with a file, so that one run shows all of it.
type problems struct {
	lines map[string]int // of each key that the file gives a value, such as "agent.command"
	found []problem
}

type problem struct {
	line      int
	key, text string
}

func (p problem) in(path string) error {
	place := cmp.Or(path, "configuration")
	if p.line > 0 {
		place += ":" + strconv.Itoa(p.line)
	}
	return fmt.Errorf("%s: %s", place, p.text)
}

func (p *problems) addAt(line int, text string) {
	p.found = append(p.found, problem{line: line, text: text})
}

// add records a key's first problem; any other would only follow from it.
func (p *problems) add(key, text string) {
	if !p.has(key) {
		p.found = append(p.found, problem{p.lineNear(key), key, key + ": " + text})
	}
}

func (p *problems) has(key string) bool {
	return slices.ContainsFunc(p.found, func(found problem) bool { return found.key == key })
}

// within returns an empty collection for a section's keys, as if they were a file of their own.
func (p *problems) within(section string) *problems {
	inner := &problems{lines: map[string]int{}}
	for key, line := range p.lines {
		if rest, ok := strings.CutPrefix(key, section+"."); ok {
			inner.lines[rest] = line
		}
	}
	return inner
}

// lineNear returns a key's line or, if the file lacks the key, that of the section or entry around it.
func (p *problems) lineNear(key string) int {
	for p.lines[key] == 0 && strings.ContainsAny(key, ".,") {
		key = key[:strings.LastIndexAny(key, ".,")]
	}
	return p.lines[key]
}

// err lists the problems in the order of their lines. It is nil if there are none.
func (p *problems) err(path string) error {
	slices.SortStableFunc(p.found, func(a, b problem) int { return a.line - b.line })
	var errs []error
	for _, found := range p.found {
		errs = append(errs, found.in(path))
	}
	return errors.Join(errs...)
}

// innerKey names a key inside a section, as "agent.profile" or "steps, entry 1, name".
func innerKey(section, name string) string {
	switch {
	case section == "":
		return name
	case strings.Contains(section, ", entry "):
		return section + ", " + name
	}
	return section + "." + name
}

// entryKey names a list's entry, as "repos, entry 1".
func entryKey(list string, index int) string { return list + ", entry " + strconv.Itoa(index+1) }
