//go:build github

package github

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"loop/ingress/github/fake"
)

// These tests show that the checks can fail. In each table, the first row is right, and each of the others has a mistake.

func exchangeOf(request, body string, status int, answer string) exchange {
	method, address, _ := strings.Cut(request, " ")
	return exchange{method, must(url.Parse(address)), http.Header{"Content-Type": {"application/json"}}, []byte(body), status, []byte(answer)}
}

func expectFault(t *testing.T, what any, faults []string, want string) {
	t.Helper()
	if got := strings.Join(faults, "\n"); (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("%v: the faults are %q, want %q", what, got, want)
	}
}

func TestAWrongRequestIsCaught(t *testing.T) {
	for _, c := range []struct{ request, body, want string }{
		{"POST /repos/o/r/pulls", `{"head":"a","base":"b","draft":true}`, ""},
		{"POST /repos/o/r/pull", `{"head":"a","base":"b"}`, "no such route"},
		{"PUT /repos/o/r/pulls", `{"head":"a","base":"b"}`, "no such route"},
		{"POST /repos/o/r/pulls", `{}`, "is missing"},
		{"POST /repos/o/r/pulls", `null`, "request cannot be null"},
		{"POST /repos/o/r/pulls", `{"head":"a"}`, `"base" is missing`},
		{"POST /repos/o/r/pulls", `{"head":"a","base":"b","draft":"yes"}`, `request.draft cannot be "yes"`},
		{"POST /repos/o/r/pulls", `{"head":"a","base":"b","labels":[]}`, "request.labels is not described"},
		{"POST /repos/o/r/pulls/1/comments", `{"body":"neither a reply nor on a line"}`, "is missing"},
		{"POST /repos/o/r/issues/1/reactions", `{"content":"wave"}`, `request.content cannot be "wave"`},
		{"GET /repos/o/r/pulls?since=2026-01-01T00:00:00Z", "", "since is not described"},
		{"GET /repos/o/r/pulls?state=merged", "", `parameter "state" in query`},
		{"GET /repos/o/r/issues?since=yesterday", "", `parameter "since" in query`},
		{"GET /repositories/1/pulls/first", "", `parameter "pull_number" in path`},
	} {
		_, faults := describe(t).checkExchange(exchangeOf(c.request, c.body, http.StatusNotModified, ""))
		expectFault(t, c, faults, c.want)
	}
}

func TestAWrongAnswerIsCaught(t *testing.T) {
	for _, c := range []struct {
		status       int
		answer, want string
	}{
		{200, `[{"number":1,"body":null,"user":{"login":"a"},"head":{"repo":{"fork":true}}}]`, ""},
		{201, `[]`, "201 is not described"},
		{200, `{"number":1}`, "answer cannot be"},
		{200, `[{"number":"1"}]`, `answer[].number cannot be "1"`},
		{200, `[{"number":null}]`, "answer[].number cannot be null"},
		{200, `[{"created_at":"today"}]`, "answer[].created_at cannot be"},
		{200, `[{"merged":true}]`, "answer[].merged is not described"},
		{200, `[{"head":{"repo":{"forked":true}}}]`, "answer[].head.repo.forked is not described"},
	} {
		_, faults := describe(t).checkExchange(exchangeOf("GET /repos/o/r/pulls", "", c.status, c.answer))
		expectFault(t, c, faults, c.want)
	}
}

func TestAWrongWebhookIsCaught(t *testing.T) {
	for _, c := range []struct{ payload, want string }{
		{`{"action":"closed","issue":{"number":1,"body":null}}`, ""},
		{`{"action":"merged"}`, "no such webhook"},
		{`{"action":"closed","issue":{"number":true}}`, "payload.issue.number cannot be true"},
		{`{"action":"closed","issue":{"merged":true}}`, "payload.issue.merged is not described"},
	} {
		_, faults := describe(t).checkWebhook(fake.Webhook{Event: "issues", Body: []byte(c.payload)})
		expectFault(t, c, faults, c.want)
	}
}

func TestWrongGraphQLIsCaught(t *testing.T) {
	cases := []struct{ field, number, answer, want string }{
		{"isDraft", "1", `"isDraft":true`, ""},
		{"draft", "1", `"draft":true`, `Cannot query field "draft"`},
		{"isDraft", `"1"`, `"isDraft":true`, `Variable "$n" got invalid value`},
		{"isDraft", "1", `"isDraft":"yes"`, "Boolean cannot represent"},
		{"isDraft", "1", `"isDraft":true,"number":1`, "the answer would be"},
	}
	var exchanges []exchange
	for _, c := range cases {
		query := `query($n: Int!) { repository(owner: \"o\", name: \"r\") { pullRequest(number: $n) { ` + c.field + ` } } }`
		exchanges = append(exchanges, exchangeOf("POST /graphql", `{"query":"`+query+`","variables":{"n":`+c.number+`}}`,
			http.StatusOK, `{"data":{"repository":{"pullRequest":{`+c.answer+`}}}}`))
	}
	for i, faults := range checkGraphQL(t, exchanges...) {
		expectFault(t, cases[i], faults, cases[i].want)
	}
}

func TestARouteThatTheStoryMissesIsCaught(t *testing.T) {
	const missed = "loop never got a full answer from GET /repos/{owner}/{repo}/pulls"
	for _, c := range []struct {
		exchange exchange
		want     bool
	}{
		{exchangeOf("GET /repos/o/r/pulls", "", 200, `[{}]`), false},
		{exchangeOf("GET /repos/o/r/pulls", "", 200, `[]`), true},
		{exchangeOf("GET /repos/o/r/pulls", "", 404, `{}`), true},
		{exchangeOf("GET /repos/o/r/issues", "", 200, `[{}]`), true},
	} {
		if got := slices.Contains(gaps([]exchange{c.exchange}), missed); got != c.want {
			t.Errorf("after %s, %d and %s: missed is %v, want %v", c.exchange.url, c.exchange.status, c.exchange.answer, got, c.want)
		}
	}
	expectFault(t, "a route that is not listed", gaps([]exchange{exchangeOf("GET /emojis", "", 200, `{}`)}), "fake.Routes lacks GET /emojis")
}
