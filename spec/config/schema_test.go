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

// eachKey visits the schema's keys and sections in order.
func eachKey(schema gjson.Result, prefix string, visit func(key string, schema gjson.Result)) {
	for name, property := range schema.Get("properties").ForEach {
		visit(prefix+name.Str, property)
		eachKey(property, prefix+name.Str+".", visit)
	}
}

func TestSchemaHasTheLoadersKeysAndDefaults(t *testing.T) {
	defaults := parse(t, "webhook:")
	var keys []string
	eachKey(gjson.Parse(Schema), "", func(key string, schema gjson.Result) {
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

func TestManualListsEveryKey(t *testing.T) {
	table := "| Key | Default | Meaning |\n|---|---|---|\n"
	eachKey(gjson.Parse(Schema), "", func(key string, schema gjson.Result) {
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
