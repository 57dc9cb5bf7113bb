package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
)

// AddApp returns a configuration file with github.app set, and with authorizedUsers set to users if it has none.
// It only inserts text, so comments and layout stay, and it checks that no other setting changes.
func AddApp(data []byte, path string, app App, users []string) ([]byte, error) {
	want, err := Parse(data, path)
	if err != nil {
		return nil, err
	}
	text, _ := DecodeText(data) // it has been parsed
	insert := func(section, key, value string) error {
		for _, edited := range insertions(text, section, key, value) {
			if got, err := Parse([]byte(edited), path); err == nil && reflect.DeepEqual(got, want) {
				text = edited
				return nil
			}
		}
		return errors.New("loop cannot tell where in it to add " + innerKey(section, key))
	}
	if want.AuthorizedUsers == nil && len(users) > 0 {
		want.AuthorizedUsers = users
		list, _ := json.Marshal(users) // strings always marshal
		if err := insert("", "authorizedUsers", string(list)); err != nil {
			return nil, err
		}
	}
	want.GitHub.App = &App{ID: app.ID}
	if want.GitHub.App.PrivateKeyFile, err = want.path(app.PrivateKeyFile); err != nil {
		return nil, err
	}
	if err := insert("github", "app", app.YAML()); err != nil {
		return nil, err
	}
	if strings.Contains(string(data), "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return []byte(text), nil
}

// YAML is the value of github.app.
func (a App) YAML() string {
	return fmt.Sprintf("{id: %d, privateKeyFile: %q}", a.ID, a.PrivateKeyFile)
}

// firstKey finds the indentation of the first line that is neither empty nor a comment.
var firstKey = regexp.MustCompile(`(?m)^([ \t]*)[^\s#-]`)

// insertions returns text with a key added in each of the places where it may belong, the best first.
func insertions(text, section, key, value string) (edits []string) {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	// at replaces the first group of each match.
	at := func(pattern string, replacement func(rest string) string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatchIndex(text, -1) {
			edits = append(edits, text[:match[2]]+replacement(text[match[3]:])+text[match[3]:])
		}
	}
	indentOf := func(text string) string {
		if match := firstKey.FindStringSubmatch(text); match != nil {
			return match[1]
		}
		return ""
	}
	const noValue = `(?:[ \t]+(?:null|~))?`
	pair := key + ": " + value
	at(`(?m)^[ \t]*`+key+`:(`+noValue+`)[ \t]*(?:#.*)?$`, func(string) string { return " " + value })
	at(`(?m)^#.*\b`+key+`:.*\n()`, func(string) string { return pair + "\n" }) // below an example of it
	block := pair
	if section != "" {
		at(`(?m)^[ \t]*`+section+`:[ \t]*(?:#.*)?\n()`, func(rest string) string { return cmp.Or(indentOf(rest), "  ") + pair + "\n" })
		at(`\b`+section+`["']?:\s*\{()`, func(string) string { return pair + ", " })
		at(`\b`+section+`["']?:[ \t]*(null|~)`, func(string) string { return "{" + pair + "}" })
		block, pair = section+":\n"+indentOf(text)+"  "+pair, section+": {"+pair+"}"
	}
	at(`(?m)()(?:^\.\.\.$|\z)`, func(string) string { return "\n" + indentOf(text) + block + "\n" })
	at(`(?m)^\s*\{()`, func(string) string { return pair + ", " }) // the whole file is in braces
	return edits
}
