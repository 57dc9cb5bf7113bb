package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// decode reads a YAML file into target, over the defaults that it holds.
//
// The YAML library stops at its first error, and a person wants to see them
// all. So it is first tried on each value alone, and then given all that passed.
func decode[T any](data []byte, target *T) *problems {
	c := checker{&problems{lines: map[string]int{}}, map[string]ast.Node{}}
	options := []yaml.DecodeOption{yaml.DisallowUnknownField(), yaml.CustomUnmarshaler(readSwitch), yaml.CustomUnmarshaler(readInt),
		yaml.CustomUnmarshaler((*Tokens).read), yaml.CustomUnmarshaler((*Dollars).read)}
	switch root := c.resolve(parseYAML(data, c.problems)).(type) {
	case nil:
	case *ast.MappingNode:
		passed := c.section("", root, func(node ast.Node) error { return yaml.NodeToValue(node, new(T), options...) })
		if err := yaml.NodeToValue(passed, target, options...); err != nil {
			c.addAt(0, err.Error())
		}
	default:
		c.addAt(lineOf(root), "expected settings, one `key: value` a line, such as `repos: [octo/app]`")
	}
	return c.problems
}

// checker's methods return the part of a node that passed its trial, and record a problem for the rest.
type checker struct {
	*problems
	anchors map[string]ast.Node
}

// A trial decodes a file that sets only one key, to the given value.
type trial func(value ast.Node) error

// knows reports whether a key of this name may stand inside the trial's key.
func (try trial) knows(name string) bool {
	return try(sectionNode(pairNode(name, ast.Null(newToken("null"))))) == nil
}

func (c checker) section(key string, section *ast.MappingNode, try trial) ast.Node {
	passed, seen := sectionNode(), map[string]int{}
	for _, pair := range section.Values {
		name, _ := scalarText(pair.Key)
		inner, line := innerKey(key, name), lineOf(pair.Key)
		value := c.resolve(pair.Value)
		switch {
		case key == "overrides" && !isRepoName(name): // it may hold a secret, and is not repeated
			c.addAt(line, "overrides: not a repository: write owner/name, with its settings indented below")
		case !try.knows(name) && cannotOverride(inner):
			c.addAt(line, inner+": cannot be overridden, as it holds for every repository: set it at the top level")
		case !try.knows(name):
			c.addAt(line, unknownKey(key, name, try))
		case seen[name] != 0:
			c.addAt(line, fmt.Sprintf("%s is already set on line %d: merge the two", inner, seen[name]))
		default:
			seen[name] = line
			if key == "workflows" && value == nil {
				value = listNode() // so that it is refused, as a workflow with no steps
			}
			value = c.value(inner, line, value, func(node ast.Node) error { return try(sectionNode(pairNode(name, node))) })
			if value != nil {
				passed.Values = append(passed.Values, pairNode(name, value))
			}
		}
	}
	return passed
}

func (c checker) list(key string, entries []ast.Node, try trial) ast.Node {
	passed := listNode()
	for i, entry := range entries {
		value := c.resolve(entry)
		if value == nil && strings.HasSuffix(key, "command") { // dropping an argument would change the command
			c.addAt(lineOf(entry), entryKey(key, i)+": is empty or null: remove it, or put it in 'single quotes'")
		}
		value = c.value(entryKey(key, i), lineOf(entry), value, func(node ast.Node) error { return try(listNode(node)) })
		if value != nil {
			c.lines[entryKey(key, len(passed.Values))] = lineOf(entry)
			passed.Values = append(passed.Values, value)
		}
	}
	return passed
}

// value returns nil for a value that is null or wrong, which leaves its key at the default.
func (c checker) value(key string, line int, node ast.Node, try trial) ast.Node {
	node = expandShorthand(key, node)
	if node == nil {
		return nil
	}
	c.lines[key] = line
	section, isSection := node.(*ast.MappingNode)
	list, isList := node.(*ast.SequenceNode)
	text, isScalar := scalarText(node)
	err := try(textNode(text)) // as written, and not as YAML would guess: the label 007 stays "007"
	if key == "ledger.keepPayloads" {
		_, err = ParseAge(text)
	}
	wanted, wantsMore := errors.AsType[*yaml.UnexpectedNodeTypeError](err)
	_, wantsNumber := errors.AsType[*yaml.TypeError](err)
	switch {
	case wantsMore && wanted.Expected == ast.SequenceType && isList:
		return c.list(key, list.Values, try)
	case wantsMore && wanted.Expected == ast.SequenceType:
		return c.list(key, []ast.Node{node}, try)
	case wantsMore && isSection:
		return c.section(key, section, try)
	case wantsMore:
		c.add(key, "is a section: indent its keys on the lines below; `loop config schema` lists them")
	case !isScalar:
		c.add(key, "must be one value: remove any empty `-` above, and put text with a colon or brackets in 'single quotes'")
	case node.Type() == ast.LiteralType && strings.TrimSpace(text) == "":
		c.add(key, "YAML reads a lone > or | as an empty block of text: put it in 'single quotes'")
	case wantsNumber:
		c.add(key, "must be a number, such as 1.5")
	case err != nil:
		c.add(key, err.Error()) // from one of loop's own readers, which never repeat the value
	default:
		return textNode(text)
	}
	return nil
}

// resolve returns the node that an anchor, an alias or a tag stands for, or nil for null.
func (c checker) resolve(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.AnchorNode:
		value := c.resolve(n.Value)
		c.anchors[n.Name.GetToken().Value] = value
		return value
	case *ast.AliasNode:
		value, ok := c.anchors[n.Value.GetToken().Value]
		if !ok {
			c.addAt(lineOf(n), "YAML reads text that starts with * as an alias: put it in 'single quotes'")
		}
		return value
	case *ast.TagNode:
		if !strings.HasPrefix(n.Start.Value, "!!") {
			c.addAt(lineOf(n), "YAML reads text that starts with ! as a tag: put it in 'single quotes'")
		}
		return c.resolve(n.Value)
	case *ast.NullNode:
		return nil
	}
	return node
}

// scalarText returns a single value as it was written.
func scalarText(node ast.Node) (text string, isScalar bool) {
	switch n := node.(type) {
	case *ast.LiteralNode:
		return n.Value.Value, true
	case ast.ScalarNode:
		return n.GetToken().Value, true
	}
	return "", false
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }

func newToken(text string) *token.Token { return token.String(text, text, &token.Position{}) }

func textNode(text string) *ast.StringNode { return ast.String(newToken(text)) }

func pairNode(name string, value ast.Node) *ast.MappingValueNode {
	return ast.MappingValue(newToken(":"), textNode(name), value)
}

func sectionNode(pairs ...*ast.MappingValueNode) *ast.MappingNode {
	return ast.Mapping(newToken(""), false, pairs...)
}

func listNode(entries ...ast.Node) *ast.SequenceNode {
	return &ast.SequenceNode{BaseNode: &ast.BaseNode{}, Start: newToken("-"), Values: entries}
}
