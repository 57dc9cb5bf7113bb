//go:build github

package github

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/tidwall/gjson"

	"loop/ingress/github/fake"
)

// description is what GitHub publishes about its REST API and its webhooks. Each check returns the faults that it finds.
type description struct {
	rest, webhooks *openapi3.T
	routes         []string // "GET /user"
}

var (
	loadOnce sync.Once
	loaded   *description
)

func describe(t *testing.T) *description {
	t.Helper()
	load := func(name string) *openapi3.T {
		doc, err := openapi3.NewLoader().LoadFromFile(installed(t, "node_modules/@octokit/"+name+"/generated/api.github.com.json"))
		if err != nil {
			t.Fatalf("load %s: %v", name, err)
		}
		return doc
	}
	loadOnce.Do(func() {
		d := &description{rest: load("openapi"), webhooks: load("openapi-webhooks")}
		for path, item := range d.rest.Paths.Map() {
			for method := range item.Operations() {
				d.routes = append(d.routes, method+" "+path)
			}
		}
		slices.Sort(d.routes)
		// Users report that an outdated comment's line is null. Only the description of webhooks allows for that.
		d.rest.Components.Schemas["pull-request-review-comment"].Value.Properties["line"].Value.Nullable = true
		loaded = d
	})
	if loaded == nil {
		t.Fatal("the descriptions could not be loaded")
	}
	return loaded
}

// byID is where GitHub's own links and redirects lead. The description has each such route only under the repository's name.
var byID = regexp.MustCompile(`^/repositories/\d+`)

func (e exchange) pathByName() string {
	return byID.ReplaceAllString(e.url.EscapedPath(), "/repos/owner/repo")
}

// match returns the route that fits with the fewest parameters, and their values, or "".
func match(routes []string, method, path string) (best string, values map[string]string) {
	given := strings.Split(method+" "+path, "/")
routes:
	for _, route := range routes {
		parts, found := strings.Split(route, "/"), map[string]string{}
		if len(parts) != len(given) {
			continue
		}
		for i, part := range parts {
			if strings.HasPrefix(part, "{") && given[i] != "" {
				found[strings.Trim(part, "{}")] = given[i]
			} else if part != given[i] {
				continue routes
			}
		}
		if best == "" || len(found) < len(values) {
			best, values = route, found
		}
	}
	return best, values
}

// checkExchange returns the described route that a request is for, and the faults of the request and of its answer.
func (d *description) checkExchange(e exchange) (name string, faults []string) {
	name, values := match(d.routes, e.method, e.pathByName())
	if name == "" {
		return e.method + " " + e.url.Path, []string{"GitHub has no such route"}
	}
	_, path, _ := strings.Cut(name, " ")
	item := d.rest.Paths.Value(path)
	route := &routers.Route{Spec: d.rest, Path: path, PathItem: item, Method: e.method, Operation: item.GetOperation(e.method)}
	return name, append(checkRequest(e, route, values), d.checkAnswer(e, route.Operation)...)
}

func checkRequest(e exchange, route *routers.Route, values map[string]string) (faults []string) {
	// The validator lets unknown parameters and fields pass, as GitHub does. They would be mistakes all the same.
	for name := range e.url.Query() {
		if slices.Concat(route.PathItem.Parameters, route.Operation.Parameters).GetByInAndName("query", name) == nil {
			faults = append(faults, "the query parameter "+name+" is not described")
		}
	}
	body := e.request
	if route.Operation.OperationID == "apps/create-installation-access-token" && string(bytes.TrimSpace(body)) == "null" {
		body = nil // which is how ghinstallation says that it has no options
	}
	if described := route.Operation.RequestBody; described != nil && len(body) > 0 {
		schema := described.Value.Content.Get("application/json").Schema
		faults = append(faults, checkJSON("request", body, schema)...)
		body = withIgnoredFields(body, schema.Value)
	} else if len(body) > 0 {
		faults = append(faults, "the route takes no body")
	}
	// To learn what a token may write, doctor sends writes that are empty on purpose, and must be refused.
	isProbe := string(bytes.TrimSpace(body)) == "{}" && (e.status == http.StatusForbidden || e.status == http.StatusUnprocessableEntity)
	err := openapi3filter.ValidateRequest(context.Background(), &openapi3filter.RequestValidationInput{
		Request: &http.Request{Method: e.method, URL: e.url, Header: e.header, Body: io.NopCloser(bytes.NewReader(body))},
		Route:   route, PathParams: values,
		Options: &openapi3filter.Options{ExcludeRequestBody: isProbe, SkipSettingDefaults: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
	})
	if err != nil {
		faults = append(faults, firstLine(err))
	}
	return faults
}

// withIgnoredFields completes a reply in a review thread. The schema requires a commit and
// a path of every inline comment, though its text says that those of a reply are ignored.
func withIgnoredFields(body []byte, schema *openapi3.Schema) []byte {
	reply := schema.Properties["in_reply_to"]
	if reply == nil || !strings.Contains(reply.Value.Description, "are ignored") || !gjson.GetBytes(body, "in_reply_to").Exists() {
		return body
	}
	return bytes.Replace(body, []byte("{"), []byte(`{"commit_id":"","path":"",`), 1)
}

func (d *description) checkAnswer(e exchange, operation *openapi3.Operation) []string {
	described := operation.Responses.Status(e.status)
	switch {
	case e.status == http.StatusNotModified:
		return nil
	case described == nil && e.status < 300:
		return []string{fmt.Sprintf("the status %d is not described", e.status)}
	case described == nil: // few routes list every refusal and redirect
		return checkJSON("answer", e.answer, d.rest.Components.Schemas["basic-error"])
	}
	if content := described.Value.Content.Get("application/json"); content != nil {
		return checkJSON("answer", e.answer, content.Schema)
	}
	return nil
}

// checkWebhook returns the name that the description has for a webhook, and its faults.
func (d *description) checkWebhook(w fake.Webhook) (name string, faults []string) {
	name = strings.TrimSuffix(strings.ReplaceAll(w.Event+"-"+gjson.GetBytes(w.Body, "action").Str, "_", "-"), "-")
	item := d.webhooks.Webhooks[name]
	if item == nil {
		return name, []string{"GitHub has no such webhook"}
	}
	return name, checkJSON("payload", w.Body, item.Post.RequestBody.Value.Content.Get("application/json").Schema)
}

func checkJSON(what string, text []byte, schema *openapi3.SchemaRef) []string {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return []string{what + " is not JSON"}
	}
	return checkValue(what, value, shapes(schema))
}

// shapes returns a schema with all that it is composed of. A value may fit any of
// them, even under allOf, which the description uses to add fields and to allow null.
func shapes(ref *openapi3.SchemaRef) []*openapi3.Schema {
	if ref == nil {
		return nil
	}
	all := []*openapi3.Schema{ref.Value}
	for _, part := range slices.Concat(ref.Value.AllOf, ref.Value.AnyOf, ref.Value.OneOf) {
		all = append(all, shapes(part)...)
	}
	return all
}

// checkValue is stricter than a validator in that every field must be described, and laxer in that none is required.
func checkValue(where string, value any, allowed []*openapi3.Schema) (faults []string) {
	inner := func(pick func(*openapi3.Schema) *openapi3.SchemaRef) (all []*openapi3.Schema) {
		for _, shape := range allowed {
			all = append(all, shapes(pick(shape))...)
		}
		return all
	}
	if len(allowed) == 0 {
		return []string{where + " is not described"}
	}
	if !slices.ContainsFunc(allowed, func(shape *openapi3.Schema) bool { return fits(value, shape) }) {
		return []string{fmt.Sprintf("%s cannot be %.60s", where, must(json.Marshal(value)))}
	}
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			faults = append(faults, checkValue(where+"."+name, value[name], inner(func(shape *openapi3.Schema) *openapi3.SchemaRef {
				if field := shape.Properties[name]; field != nil {
					return field
				}
				return shape.AdditionalProperties.Schema
			}))...)
		}
	case []any:
		for _, row := range value {
			faults = append(faults, checkValue(where+"[]", row, inner(func(shape *openapi3.Schema) *openapi3.SchemaRef { return shape.Items }))...)
		}
	}
	return faults
}

// fits checks a value's type, and a plain value's format and choices, but not what is inside an object or a list.
func fits(value any, shape *openapi3.Schema) bool {
	switch value.(type) {
	case nil:
		return shape.PermitsNull()
	case map[string]any:
		return shape.Type.Includes("object") || len(shape.Properties) > 0
	case []any:
		return shape.Type.Includes("array")
	}
	return (len(shape.Type.Slice()) > 0 || len(shape.Enum) > 0) && shape.VisitJSON(value) == nil
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
