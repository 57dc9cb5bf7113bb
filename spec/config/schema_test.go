package config

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
)

// keysOf lists every key and section of a struct, as "agent" and "agent.profile".
func keysOf(t reflect.Type, section string) (keys []string) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t == reflect.TypeFor[Duration]() {
		return nil
	}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" {
			keys = append(append(keys, innerKey(section, name)), keysOf(field.Type, innerKey(section, name))...)
		}
	}
	slices.Sort(keys)
	return keys
}

func TestSchemaHasTheLoadersKeysAndDefaults(t *testing.T) {
	defaults := parse(t, "webhook:")
	var keys []string
	eachKey(gjson.Parse(Schema), "", func(section, name string, schema gjson.Result) {
		key := innerKey(section, name)
		keys = append(keys, key)
		if want := schema.Get("default|@ugly"); want.Raw != "" && setting(t, defaults, key) != want.Raw {
			t.Errorf("%s: the default is %s, but the schema says %s", key, setting(t, defaults, key), want.Raw)
		}
	})
	slices.Sort(keys)
	if diff := cmp.Diff(keysOf(reflect.TypeFor[Config](), ""), keys); diff != "" {
		t.Errorf("-Config +schema:\n%s", diff)
	}
}

// An editor judges by the schema, so the loader must refuse what the schema refuses.
func TestLoaderKeepsTheSchemasLimits(t *testing.T) {
	eachKey(gjson.Parse(Schema), "", func(section, name string, schema gjson.Result) {
		expect := func(value string, valid bool) {
			text := fmt.Sprintf("%s: %s", name, value)
			for _, outer := range slices.Backward(strings.FieldsFunc(section, func(c rune) bool { return c == '.' })) {
				text = fmt.Sprintf("%s: {%s}", outer, text)
			}
			_, err := Parse([]byte(text), "c.yaml")
			refused := strings.Contains(fmt.Sprint(err), ": must be") || strings.Contains(fmt.Sprint(err), ": is empty")
			if refused == valid {
				t.Errorf("%s: error = %v", text, err)
			}
		}
		for _, choice := range schema.Get("enum").Array() {
			expect(choice.Str, true)
			expect(choice.Str+"x", false)
		}
		if least := schema.Get("minimum"); least.Exists() {
			expect(least.Raw, true)
			expect(fmt.Sprint(least.Int()-1), false)
		}
		if schema.Get("minLength").Exists() {
			expect("''", false)
		}
		isVariable := strings.HasSuffix(schema.Get("$ref").Str+schema.Get("items.$ref").Str, "/variable")
		if isVariable || schema.Get("pattern").Exists() {
			expect("A_1", true)
			expect("A/1", false)
		}
	})
}

func TestManualListsEveryKey(t *testing.T) {
	table := "| Key | Default | Meaning |\n|---|---|---|\n"
	eachKey(gjson.Parse(Schema), "", func(section, name string, schema gjson.Result) {
		key := innerKey(section, name)
		meaning, byDefault := schema.Get("description").Str, ""
		if value := schema.Get("default"); value.String() != "" {
			byDefault = "`" + strings.ReplaceAll(value.String(), `"`, "") + "`"
		}
		if values := schema.Get("enum"); values.Exists() {
			meaning += " One of " + strings.NewReplacer("[", "", "]", "", `"`, "`").Replace(values.Raw) + "."
		}
		if meaning != "" {
			table += fmt.Sprintf("| `%s` | %s | %s |\n", key, byDefault, meaning)
		}
	})
	page, err := os.ReadFile("../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(page), "\n"+table+"\n") {
		t.Errorf("configuration.md needs this table:\n%s", table)
	}
	for _, block := range strings.Split(string(page), "```yaml\n")[1:] {
		example, _, _ := strings.Cut(block, "```")
		parse(t, example)
	}
}
