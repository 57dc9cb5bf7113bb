package agents

import (
	"flag"
	"fmt"
	"strings"
)

var showsStory = flag.Bool("story", false, "log each story's last conversation and its comments, to read them as the model and a person would")

// tellStory logs what the model was last told, and the comments on the issue and its pull requests.
func (r *rig) tellStory() {
	if !*showsStory || r.issue == nil || len(r.model.Requests()) == 0 {
		return
	}
	var b strings.Builder
	for _, said := range r.conversation().Said {
		fmt.Fprintf(&b, "--- to the model:\n%s\n", said)
	}
	comments := r.issue.Comments()
	for _, pull := range r.Item(r.issue.Ref()).Pulls {
		comments = append(comments, r.Repo.Issue(pull.Number()).Comments()...)
	}
	for _, c := range comments {
		fmt.Fprintf(&b, "--- %s:\n%s\n", c.URL(), c.Body())
	}
	r.T.Logf("the story:\n%s", b.String())
}
