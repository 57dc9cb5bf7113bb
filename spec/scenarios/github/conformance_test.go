//go:build github

package github

import (
	"bytes"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/harness"
)

func TestLoopAndTheFakeKeepToGitHubsDescriptions(t *testing.T) {
	w := harness.New(t, binary, fake.Options{Quota: 1 << 20, Quirks: fake.Quirks{EditedOnSubmit: true}})
	r := record(w)
	tellEveryRequest(w, r)
	tellTheOtherWebhooks(w)
	w.Stop()
	exchanges, webhooks := r.seen()

	d, faults := describe(t), map[string]bool{}
	report := func(name string, found []string) {
		for _, fault := range found {
			faults[name+": "+fault] = true
		}
	}
	var queries []exchange
	routes, kinds := map[string]int{}, map[string]int{}
	for _, e := range exchanges {
		switch {
		case e.isDownload():
		case e.url.Path == "/graphql":
			queries = append(queries, e)
		default:
			name, found := d.checkExchange(e)
			routes[name]++
			report(name, found)
		}
	}
	for i, found := range checkGraphQL(t, queries...) {
		report(gjson.GetBytes(queries[i].request, "query").Str, found)
	}
	for _, webhook := range webhooks {
		name, found := d.checkWebhook(webhook)
		kinds[name]++
		report("the webhook "+name, found)
	}
	report("the story", gaps(exchanges))
	for _, fault := range slices.Sorted(maps.Keys(faults)) {
		t.Error(fault)
	}
	t.Logf("%d requests, to %d REST routes and %d GraphQL operations; %d webhooks of %d kinds",
		len(exchanges), len(routes), len(fake.Operations()), len(webhooks), len(kinds))
}

// isDownload reports a request for an attachment, which is no part of the API.
func (e exchange) isDownload() bool {
	return e.method == http.MethodGet && (strings.HasPrefix(e.url.Path, "/storage/") || strings.HasPrefix(e.url.Path, "/user-attachments/"))
}

// isServed reports an answer with something in it to check. A refusal or an empty list shows none of a route's fields.
func (e exchange) isServed() bool {
	answer := gjson.ParseBytes(e.answer)
	return (e.status < 300 || e.status == http.StatusFound) && answer.Raw != "[]" && answer.Get("total_count").Raw != "0" && !answer.Get("errors").Exists()
}

// gaps returns what the fake serves and no exchange shows, and what it has served without listing it.
func gaps(exchanges []exchange) (faults []string) {
	routes := fake.Routes()
	unused := slices.Concat(routes, fake.Operations())
	for _, e := range exchanges {
		if !e.isServed() || e.isDownload() {
			continue
		}
		route, _ := match(routes, e.method, e.url.EscapedPath())
		if route == "" {
			route, _ = match(routes, e.method, e.pathByName())
		}
		if route == "" {
			faults = append(faults, "fake.Routes lacks "+e.method+" "+e.url.Path)
		}
		unused = slices.DeleteFunc(unused, func(name string) bool {
			return name == route || route == "POST /graphql" && bytes.Contains(e.request, []byte(name))
		})
	}
	for _, name := range unused {
		faults = append(faults, "loop never got a full answer from "+name)
	}
	return faults
}
