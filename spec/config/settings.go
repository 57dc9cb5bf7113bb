package config

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"github.com/goccy/go-yaml/ast"
)

// object is a section as JSON Schema sees it.
type object = map[string]any

// reader turns YAML into the schema's canonical form. The type of Config's
// field decides what a scalar is, not YAML's guess: the label 007 stays "007".
type reader struct {
	*problems
	anchors map[string]ast.Node
}

func readSettings(root ast.Node, p *problems) object {
	r := reader{p, map[string]ast.Node{}}
	if root = r.resolve(root); root == nil {
		return object{}
	}
	mapping, ok := root.(*ast.MappingNode)
	if !ok {
		p.at(lineOf(root), "expected settings, one `key: value` a line, such as `repos: [octo/app]`")
		return object{}
	}
	return r.section(mapping, reflect.TypeFor[Config](), "")
}

// resolve looks through anchors, aliases and tags. Null is nil.
func (r reader) resolve(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.AnchorNode:
		value := r.resolve(n.Value)
		r.anchors[n.Name.GetToken().Value] = value
		return value
	case *ast.AliasNode:
		value, ok := r.anchors[n.Value.GetToken().Value]
		if !ok {
			r.at(lineOf(n), "YAML reads text that starts with * as an alias: put it in 'single quotes'")
		}
		return value
	case *ast.TagNode:
		if !strings.HasPrefix(n.Start.Value, "!!") {
			r.at(lineOf(n), "YAML reads text that starts with ! as a tag: put it in 'single quotes'")
		}
		return r.resolve(n.Value)
	case *ast.NullNode:
		return nil
	}
	return node
}

// scalar returns a single value as it was written.
func scalar(node ast.Node) (string, bool) {
	switch n := node.(type) {
	case *ast.LiteralNode:
		return n.Value.Value, true
	case *ast.StringNode:
		return n.Value, true
	case ast.ScalarNode:
		return n.GetToken().Value, true
	}
	return "", false
}

func (r reader) section(mapping *ast.MappingNode, t reflect.Type, prefix string) object {
	section, fields := object{}, fieldsOf(t)
	for _, pair := range mapping.Values {
		name, _ := scalar(pair.Key)
		key, line := prefix+name, lineOf(pair.Key)
		node := r.resolve(pair.Value)
		field, known := fields[name]
		switch {
		case !known:
			r.at(line, "%s", unknownKey(prefix, name))
		case r.lines[key] != 0:
			r.at(line, "%s is already set on line %d: merge the two", key, r.lines[key])
		default:
			r.lines[key] = line
			if value := r.value(node, field, key); value != nil {
				section[name] = value
			}
		}
	}
	return section
}

// value returns nil for a setting that is absent or wrong.
func (r reader) value(node ast.Node, t reflect.Type, key string) any {
	text, isScalar := scalar(node)
	truth, isBool := booleans[strings.ToLower(strings.TrimSpace(text))]
	switch {
	case t.Kind() == reflect.Pointer: // a section that is on by being there
		if node == nil || truth {
			return object{}
		} else if isBool {
			return nil
		}
		return r.value(node, t.Elem(), key)
	case node == nil:
	case isSection(t):
		if mapping, ok := node.(*ast.MappingNode); ok {
			return r.section(mapping, t, key+".")
		}
		r.add(key, "is a section: indent its keys (%s) on the lines below", strings.Join(sortedKeys(fieldsOf(t)), ", "))
	case t.Kind() == reflect.Slice:
		return r.list(node, key)
	case !isScalar:
		r.add(key, "must be one value: if it starts with [ or {, or has a colon, put it in 'single quotes'")
	case node.Type() == ast.LiteralType && strings.TrimSpace(text) == "":
		r.add(key, "YAML reads a lone > or | as an empty block of text: put it in 'single quotes'")
	case t.Kind() == reflect.Bool:
		if isBool {
			return truth
		}
		r.add(key, "must be true or false")
	case t.Kind() == reflect.Int:
		whole := strings.TrimSuffix(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), ".0")
		if n, err := strconv.ParseInt(whole, 10, 32); err == nil {
			return n
		}
		r.add(key, "must be a whole number in plain digits, such as 5")
	case t == reflect.TypeFor[Duration]():
		if key == "poll.interval" && isBool && !truth {
			return "0s"
		}
		parse := ParseDuration
		if key == "ledger.keepPayloads" {
			parse = ParseAge
		}
		_, err := parse(text)
		if err == nil {
			return text
		}
		r.add(key, "%v", err)
	case strings.HasSuffix(key, "Pattern") || strings.HasSuffix(strings.ToLower(key), "template"):
		return text
	case key == "agent.profile" || key == "workspace.mode" || key == "prompt.interaction":
		return strings.ToLower(r.word(text, key))
	default:
		return r.word(text, key)
	}
	return nil
}

var booleans = map[string]bool{
	"true": true, "yes": true, "y": true, "on": true, "1": true,
	"false": false, "no": false, "n": false, "off": false, "0": false,
}

// word cleans a name or path, which YAML would otherwise take with any damage that a copy did to it.
func (r reader) word(text, key string) string {
	text = strings.TrimFunc(text, func(c rune) bool { return unicode.IsSpace(c) || c == '\u200b' || c == '\ufeff' })
	if strings.IndexAny(text, "“”‘’") == 0 {
		r.add(key, "starts with a curly quote: use straight ones")
	}
	return text
}

func (r reader) list(node ast.Node, key string) any {
	nodes := []ast.Node{node}
	if sequence, ok := node.(*ast.SequenceNode); ok {
		nodes = sequence.Values
	}
	list := []any{}
	for _, element := range nodes {
		value := r.resolve(element)
		text, ok := scalar(value)
		r.lines[entry(key, len(list))] = lineOf(element)
		words := []string{text}
		switch {
		case key == "agent.command" && value == nil:
			r.add(entry(key, len(list)), "is empty or null: remove it, or put it in 'single quotes'")
		case value != nil && !ok:
			r.add(entry(key, len(list)), "must be one value: remove any empty `-` above, and put text with a colon or brackets in 'single quotes'")
		case key == "agent.allow":
			words = strings.FieldsFunc(r.word(text, key), func(c rune) bool { return c == ',' || c == '\n' })
		case key != "agent.command":
			words = strings.FieldsFunc(r.word(text, key), func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
		}
		for _, word := range words {
			r.lines[entry(key, len(list))] = lineOf(element)
			list = append(list, word)
		}
	}
	return list
}

func isSection(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t != reflect.TypeFor[Duration]()
}

func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" {
			fields[name] = field.Type
		}
	}
	return fields
}

func sortedKeys(fields map[string]reflect.Type) []string { return slices.Sorted(maps.Keys(fields)) }

// keysOf lists every key and section under t, as "agent" and "agent.profile".
func keysOf(t reflect.Type, prefix string) (keys []string) {
	fields := fieldsOf(t)
	for _, name := range sortedKeys(fields) {
		keys = append(keys, prefix+name)
		field := fields[name]
		if field.Kind() == reflect.Pointer {
			field = field.Elem()
		}
		if isSection(field) {
			keys = append(keys, keysOf(field, prefix+name+".")...)
		}
	}
	return keys
}

// plainKey is what a mistyped key looks like. Anything else may be a stray secret.
var plainKey = regexp.MustCompile(`^[A-Za-z_. -]{1,30}[0-9]?$`)

func unknownKey(prefix, name string) string {
	if !plainKey.MatchString(name) {
		return "unknown key: write `key: value`; `loop config schema` lists the keys"
	}
	fold := strings.NewReplacer("_", "", "-", "", " ", "")
	typed := strings.ToLower(fold.Replace(name))
	var nearest string
	var least int
	for _, key := range keysOf(reflect.TypeFor[Config](), "") {
		cut := strings.LastIndex(key, ".") + 1
		leaf := strings.ToLower(key[cut:])
		distance := 2 * min(levenshtein.ComputeDistance(typed, leaf), levenshtein.ComputeDistance(typed, strings.ToLower(key)))
		if len(typed) > 2 && (strings.Contains(leaf, typed) || strings.HasPrefix(typed, strings.TrimSuffix(leaf, "s"))) {
			distance = min(distance, 4) // "token" for tokenEnv, "repositories" for repos
		}
		if key[:cut] != prefix {
			distance += distance + 3 // another section's key must be a much better match
		}
		if nearest == "" || distance < least {
			nearest, least = key, distance
		}
	}
	message := "unknown key " + prefix + name + ": did you mean "
	section, leaf, nested := strings.Cut(nearest, ".")
	switch {
	case nested && section+"." != prefix:
		return message + leaf + ", indented under `" + section + ":`?"
	case !nested && prefix != "":
		return message + nearest + ", not indented?"
	}
	return message + nearest + "?"
}
