package config

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"github.com/tidwall/gjson"
)

// Schema is the configuration's JSON Schema.
//
//go:embed schema.json
var Schema string

var compiledSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	const name = "urn:loop:config"
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(name, doc); err != nil {
		return nil, err
	}
	return compiler.Compile(name)
})

// validate records where the settings break the schema.
func validate(settings object, p *problems) error {
	if len(settings) == 0 {
		return nil
	}
	schema, err := compiledSchema()
	if err != nil {
		return fmt.Errorf("compile the configuration's schema: %w", err)
	}
	err = schema.Validate(settings)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		explain(invalid, p)
		return nil
	}
	return err
}

// explain words each failure itself, because the library's messages repeat the value.
func explain(e *jsonschema.ValidationError, p *problems) {
	for _, cause := range e.Causes {
		explain(cause, p)
	}
	if len(e.Causes) > 0 {
		return
	}
	key := strings.Join(e.InstanceLocation, ".")
	switch k := e.ErrorKind.(type) {
	case *kind.Enum:
		p.add(key, "must be one of: %s", strings.ReplaceAll(strings.Trim(fmt.Sprint(k.Want), "[]"), " ", ", "))
	case *kind.Minimum:
		p.add(key, "must be at least %s", k.Want.RatString())
	case *kind.MinLength:
		p.add(key, "is empty: give it a value, or remove it for the default")
	default:
		_, pointer, _ := strings.Cut(e.SchemaURL, "#/")
		p.add(key, "must be %s", gjson.Get(Schema, strings.ReplaceAll(pointer, "/", ".")+".title").Str)
	}
}
