// Package payloads has webhook bodies for tests. They are small, and were written for this
// project in the shape of GitHub's. Benchmarks, for which size matters, use Real instead.
package payloads

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

type File struct {
	Name  string // such as "issue_comment.created"
	Event string // its X-GitHub-Event
	Body  []byte
}

// The objects that the bodies are made of. Each also has fields that loop must leave out of a prompt.
const (
	user  = `{"id":31,"login":"octocat","type":"User"}`
	repo  = `{"id":500,"name":"App","full_name":"Octo/App","private":false,"default_branch":"main"}`
	label = `"label":{"id":41,"name":"loop","color":"00aa55"}`
	times = `"created_at":"2025-03-04T09:00:00Z","updated_at":"2025-03-04T09:30:00Z"`
	head  = `"3f2a9c1d5e7b4a60918273645546372819abcdef"`
	web   = `"https://github.com/Octo/App`

	issue = `"issue":{"id":601,"number":1,"title":"The login form forgets the name","body":"It is empty after a wrong password.",
		"state":"open","html_url":` + web + `/issues/1","user":` + user + `,"labels":[],"closed_at":null,` + times + `}`
	pull = `"pull_request":{"id":602,"number":2,"title":"Keep the name in the form","body":null,"state":"open","draft":false,
		"merged":false,"merged_at":null,"html_url":` + web + `/pull/2","user":` + user + `,` + times + `,
		"head":{"ref":"keep-name","sha":` + head + `,"repo":` + repo + `},"base":{"ref":"main","repo":` + repo + `}}`
	comment = `"comment":{"id":701,"body":"Please keep the cursor there too.","author_association":"OWNER",
		"html_url":` + web + `/issues/1#issuecomment-701","user":` + user + `,` + times + `}`
	inlineComment = `"comment":{"id":702,"pull_request_review_id":703,"body":"This can be nil.","path":"web/login.go",
		"line":null,"original_line":14,"diff_hunk":"@@ -1 +1 @@","html_url":` + web + `/pull/2#discussion_r702","user":` + user + `,` + times + `}`
	review = `"review":{"id":703,"state":"commented","body":null,"html_url":` + web + `/pull/2#pullrequestreview-703",
		"user":` + user + `,"submitted_at":"2025-03-04T09:40:00Z"}`

	failed   = `"head_sha":` + head + `,"status":"completed","conclusion":"failure","pull_requests":[{"number":2}]`
	checkRun = `"check_run":{"id":801,"name":"unit",` + failed + `,"html_url":` + web + `/runs/801","completed_at":"2025-03-04T09:50:00Z",
		"output":{"title":"One test failed","summary":"TestLogin","text":"the whole log"},"check_suite":{"id":802,"head_branch":"keep-name"}}`
	checkSuite  = `"check_suite":{"id":802,"head_branch":"keep-name",` + failed + `,` + times + `}`
	workflowRun = `"workflow_run":{"id":803,"name":"CI","head_branch":"keep-name","check_suite_id":802,"run_attempt":1,` + failed + `,
		"html_url":` + web + `/actions/runs/803",` + times + `}`
	status = `"id":804,"sha":` + head + `,"state":"failure","context":"deploy","description":null,"target_url":"https://ci.example/804",` + times
)

// samples gives the fields of an event's body, and the actions that it is sent with.
var samples = []struct{ event, actions, fields string }{
	{"check_run", "completed created rerequested", checkRun},
	{"check_suite", "completed requested", checkSuite},
	{"issue_comment", "created deleted edited", issue + "," + comment},
	{"issues", "assigned closed deleted edited opened reopened transferred", issue},
	{"issues", "labeled unlabeled", issue + "," + label},
	{"ping", "", `"zen":"Hello.","hook_id":901`},
	{"pull_request", "closed converted_to_draft edited opened ready_for_review reopened review_requested synchronize", pull},
	{"pull_request", "labeled unlabeled", pull + "," + label},
	{"pull_request_review", "dismissed submitted", pull + "," + review},
	{"pull_request_review_comment", "created deleted edited", pull + "," + inlineComment},
	{"status", "", status},
	{"workflow_run", "completed requested", workflowRun},
}

// All returns every body. They are about Octo/App, its issue 1 and its pull request 2, and octocat sends them.
func All() []File {
	var files []File
	for _, sample := range samples {
		for action := range strings.SplitSeq(sample.actions, " ") {
			name, fields := sample.event, sample.fields
			if action != "" {
				name, fields = name+"."+action, fmt.Sprintf(`"action":%q,%s`, action, fields)
			}
			files = append(files, File{name, sample.event, fmt.Appendf(nil, `{%s,"repository":%s,"sender":%s}`, fields, repo, user)})
		}
	}
	return files
}

// Get returns the body with a name such as "issue_comment.created".
func Get(t testing.TB, name string) File {
	t.Helper()
	files := All()
	i := slices.IndexFunc(files, func(f File) bool { return f.Name == name })
	if i < 0 {
		t.Fatalf("there is no payload named %s", name)
	}
	return files[i]
}
