package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"

	"loop/ingress/github/fake"
	"loop/spec/api"
)

func loadContract(t *testing.T) *openapi3.T {
	t.Helper()
	doc := must(openapi3.NewLoader().LoadFromFile("../../spec/api/openapi.yaml"))
	if err := doc.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	return doc
}

func responseSchema(op *openapi3.Operation, status string) *openapi3.Schema {
	return op.Responses.Value(status).Value.Content.Get("application/json").Schema.Value
}

// outline lists every field of every body, as "where type", so that two contracts can be compared.
type outline []string

func (o *outline) addSchema(at string, s *openapi3.Schema) {
	*o = append(*o, strings.TrimSpace(fmt.Sprintln(at, s.Type.Slice()[0], s.Format)))
	if s.Items != nil {
		o.addSchema(at+"[]", s.Items.Value)
	}
	for name, property := range s.Properties {
		if !slices.Contains(s.Required, name) {
			name += "?"
		}
		o.addSchema(at+"."+name, property.Value)
	}
}

func (o *outline) addType(at string, t reflect.Type) {
	if t == reflect.TypeFor[time.Time]() {
		*o = append(*o, at+" string date-time")
		return
	}
	*o = append(*o, at+" "+map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer",
		reflect.Slice: "array", reflect.Struct: "object",
	}[t.Kind()])
	switch t.Kind() {
	case reflect.Slice:
		o.addType(at+"[]", t.Elem())
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			if name, _, optional := strings.Cut(field.Tag.Get("json"), ",omit"); optional {
				o.addType(at+"."+name+"?", field.Type)
			} else if !field.Anonymous {
				o.addType(at+"."+name, field.Type)
			}
		}
	}
}

func contractDiff(doc *openapi3.T, routes map[string]*route) string {
	var documented, served outline
	for path, item := range doc.Paths.Map() {
		for method, op := range item.Operations() {
			name := method + " " + path
			if op.RequestBody != nil {
				documented.addSchema(name+" request", op.RequestBody.Value.Content.Get("application/json").Schema.Value)
			}
			for status := range op.Responses.Map() {
				documented.addSchema(name+" "+status, responseSchema(op, status))
			}
		}
	}
	for name, r := range routes {
		if !strings.HasPrefix(name, http.MethodGet) {
			served.addType(name+" request", reflect.TypeOf(r.req))
		}
		served.addType(name+" 200", reflect.TypeOf(r.res))
		served.addType(name+" default", reflect.TypeFor[api.Error]())
	}
	slices.Sort(documented)
	slices.Sort(served)
	return cmp.Diff(documented, served)
}

func TestServedRoutesAndBodiesAreTheDocumentedOnes(t *testing.T) {
	doc, routes := loadContract(t), New(Options{}).routes
	if diff := contractDiff(doc, routes); diff != "" {
		t.Errorf("-openapi.yaml +served:\n%s", diff)
	}
	if id := doc.Paths.Value("/api/v1/sessions/ask").Post.OperationID; id != "askSession" {
		t.Errorf("the ask operation is %q", id)
	}
	var codes []api.Code
	for _, code := range doc.Components.Schemas["Error"].Value.Properties["code"].Value.Enum {
		codes = append(codes, api.Code(code.(string)))
	}
	slices.Sort(codes)
	if diff := cmp.Diff(codes, slices.Sorted(maps.Keys(statuses))); diff != "" {
		t.Errorf("error codes, -openapi.yaml +served:\n%s", diff)
	}
}

func TestTheContractCheckNoticesAChangeOnEitherSide(t *testing.T) {
	const ask = "POST /api/v1/sessions/ask"
	for name, change := range map[string]func(openapi3.Schemas, map[string]*route){
		"a route is not served":     func(_ openapi3.Schemas, r map[string]*route) { delete(r, ask) },
		"a route is not documented": func(_ openapi3.Schemas, r map[string]*route) { r[ask+"2"] = r[ask] },
		"a field is not documented": func(s openapi3.Schemas, _ map[string]*route) { delete(s["Remark"].Value.Properties, "path") },
		"a field is not served":     func(s openapi3.Schemas, _ map[string]*route) { s["Target"].Value.Properties["x"] = s["Item"] },
		"a field has another type":  func(s openapi3.Schemas, _ map[string]*route) { s["Posted"].Value.Properties["url"] = s["All"] },
		"a field is optional":       func(s openapi3.Schemas, _ map[string]*route) { s["TextRequest"].Value.Required = nil },
	} {
		doc, routes := loadContract(t), New(Options{}).routes
		if change(doc.Components.Schemas, routes); contractDiff(doc, routes) == "" {
			t.Errorf("unnoticed: %s", name)
		}
	}
}

// raw sends a request as any HTTP client would.
func (w *world) raw(method, path, body string) (status int, answer []byte) {
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return api.Dial(ctx, api.SocketPath(w.dir)) },
	}}
	response, err := client.Do(must(http.NewRequest(method, "http://loop"+path, strings.NewReader(body))))
	if err != nil {
		w.t.Fatal(err)
	}
	defer response.Body.Close()
	if kind := response.Header.Get("Content-Type"); kind != "application/json" {
		w.t.Errorf("%s answers with %s", path, kind)
	}
	return response.StatusCode, must(io.ReadAll(response.Body))
}

func TestEveryRouteAnswersAsDocumented(t *testing.T) {
	w := newWorld(t)
	w.started(maintainer)
	pull := w.repo.OpenPull(bot, fake.Pull{Title: "Fix", Branch: "loop/1"})
	inline := pull.Review(maintainer, fake.Approved, "Good", fake.Inline{Path: "a.go", Line: 3, Body: "Why?"}).Comments[0]
	w.repo.RunWorkflow(pull.Pull().Head, "CI", fake.Job{Name: "test", Conclusion: "failure", Log: "FAIL"})
	values := map[string]string{"item": "2", "text": "Hello", "title": "Fix", "comment": inline.URL()}

	for path, item := range loadContract(t).Paths.Map() {
		for method, op := range item.Operations() {
			if op.OperationID == "revokeGrant" || op.OperationID == "submitStep" { // they need a grant and a workflow, which their own tests have
				continue
			}
			request := map[string]string{}
			if op.RequestBody != nil {
				for _, name := range op.RequestBody.Value.Content.Get("application/json").Schema.Value.Required {
					request[name] = values[name]
				}
			}
			if op.OperationID == "editPull" { // it needs one change, whichever that is
				request["title"] = values["title"]
			}
			check := func(body string, want int, documented string) {
				status, answer := w.raw(method, path, body)
				var value any
				if err := json.Unmarshal(answer, &value); err != nil || status != want {
					t.Errorf("%s %s: %d %s", op.OperationID, body, status, answer)
				} else if err := responseSchema(op, documented).VisitJSON(value); err != nil {
					t.Errorf("%s: %v", op.OperationID, err)
				}
			}
			check(string(must(json.Marshal(request))), http.StatusOK, "200")
			if op.RequestBody != nil {
				check(`{"item": "evil/app#1"}`, http.StatusForbidden, "default")
			}
		}
	}
}

func TestABadRequestIsExplainedAndRecordsNothing(t *testing.T) {
	w := newWorld(t)
	const stop = "/api/v1/sessions/stop"
	for _, c := range []struct {
		method, path, body string
		status             int
		code               api.Code
	}{
		{"POST", stop, ``, 400, api.BadRequest},
		{"POST", stop, `{"item": 7}`, 400, api.BadRequest},
		{"POST", stop, `{"item": "1"} {}`, 400, api.BadRequest},
		{"POST", stop, `{"item": "seven"}`, 400, api.BadRequest},
		{"POST", stop, `{"item": "1", "agent": "root"}`, 400, api.BadRequest},
		{"POST", stop, `{"item": "1", "force": true}`, 400, api.UnknownField},
		{"POST", stop, `{"item": "` + strings.Repeat("1", api.MaxRequest) + `"}`, 413, api.TooLarge},
		{"GET", stop, ``, 404, api.UnknownRoute},
		{"POST", "/webhook", `{}`, 404, api.UnknownRoute},
	} {
		status, answer := w.raw(c.method, c.path, c.body)
		var failure api.Error
		if err := json.Unmarshal(answer, &failure); err != nil || status != c.status {
			t.Errorf("%s %s %.30s: %d %s", c.method, c.path, c.body, status, answer)
		}
		wantFailure(t, &failure, c.code)
		if old := c.code == api.UnknownRoute || c.code == api.UnknownField; errors.Is(&failure, api.ErrTooOld) != old {
			t.Errorf("%s: is ErrTooOld: %v", c.code, !old)
		}
	}
	if entry := w.ledger.last.Load(); entry != nil {
		t.Errorf("recorded %+v", entry)
	}
}
