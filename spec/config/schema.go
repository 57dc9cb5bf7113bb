package config

import (
	_ "embed"
	"regexp"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/tidwall/gjson"
)

// Schema is the configuration's JSON Schema, for editors. Tests keep it in step with Config.
//
//go:embed schema.json
var Schema string

// eachKey visits the keys that a schema describes, in order, with the section that each belongs in.
func eachKey(schema gjson.Result, section string, visit func(section, name string, schema gjson.Result)) {
	for name, inner := range schema.Get("properties").ForEach {
		visit(section, name.Str, inner)
		eachKey(inner, innerKey(section, name.Str), visit)
	}
}

// looksLikeKey matches a mistyped key. Anything else may be a stray secret, and is not repeated.
var looksLikeKey = regexp.MustCompile(`^[A-Za-z_. -]{1,30}[0-9]?$`)

// unknownKey words the error for a name that a section does not have. It suggests a key only if one is close.
func unknownKey(section, name string, try trial) string {
	if !looksLikeKey.MatchString(name) {
		return "unknown key: write `key: value`; `loop config schema` lists the keys"
	}
	typed := strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "").Replace(name))
	advice := "`loop config schema` lists the keys"
	fewestEdits := 2 + min(len(typed)/5, 2)
	consider := func(home, candidate string, _ gjson.Result) {
		known := strings.ToLower(candidate)
		edits := min(levenshtein.ComputeDistance(typed, known), levenshtein.ComputeDistance(typed, strings.ToLower(innerKey(home, known))))
		sameStart := len(typed) > 3 && !strings.Contains(typed, ".") && (strings.HasPrefix(known, typed) || strings.HasPrefix(typed, known))
		suggestion := innerKey(section, candidate)
		switch {
		case edits >= fewestEdits && !sameStart: // too far off to be worth a trial
		case try.knows(candidate) && sameStart: // "token" for tokenEnv, "repositories" for repos
			edits = min(edits, 1)
		case try.knows(candidate):
		case home == "": // another section's key must be a closer match
			edits, suggestion = 2*edits+1, candidate+", not indented"
		default:
			edits, suggestion = 2*edits+1, candidate+", indented under `"+home+":`"
		}
		if edits < fewestEdits {
			fewestEdits, advice = edits, "did you mean "+suggestion+"?"
		}
	}
	eachKey(gjson.Parse(Schema), "", consider)
	for _, entry := range []string{"step", "host", "price"} { // their keys are suggested only where they belong
		eachKey(gjson.Get(Schema, "definitions."+entry), "", func(home, candidate string, schema gjson.Result) {
			if try.knows(candidate) {
				consider(home, candidate, schema)
			}
		})
	}
	return "unknown key " + innerKey(section, name) + ": " + advice
}
