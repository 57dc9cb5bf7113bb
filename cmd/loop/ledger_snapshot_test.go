package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"

	"loop/spec"
)

// interruptedContext calls between whenever it is asked for its channel, which database/sql does before each query.
type interruptedContext struct {
	context.Context
	mu      sync.Mutex
	between func()
}

func (c *interruptedContext) Done() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.between()
	return c.Context.Done()
}

// A pull request is linked before every query, so an answer from two moments lists fewer than its events open.
func TestLedgerShowAnswersFromOneMoment(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.label(7)
	number := 100
	ctx := &interruptedContext{Context: context.Background(), between: func() {
		number++
		r.submit(r.event(spec.SourceWebhook, "pull_request", "opened", "octocat", fmt.Sprintf(`"pull_request":{"number":%d,
			"state":"open","user":{"login":"octocat"},"created_at":NOW,"updated_at":NOW,"base":{"repo":{"id":1,"full_name":"octo/app"}},
			"head":{"ref":"loop/7","sha":"%040[1]d","repo":{"id":1,"full_name":"octo/app"}}}`, number)))
	}}
	var out bytes.Buffer
	_, command, err := parse([]string{"ledger", "show", "7", "--json"}, &out, &out)
	r.must(err)
	err = (&app{ctx: ctx, stdout: &out, configFlag: r.path}).run(command)
	ctx.mu.Lock()
	ctx.between = func() {}
	ctx.mu.Unlock()
	r.must(err)

	var shown auditShown
	r.must(json.Unmarshal(out.Bytes(), &shown))
	if opened := len(shown.Events) - 1; opened == 0 || opened != len(shown.Pulls) {
		t.Errorf("its events open %d pull requests, and its heading lists %d", opened, len(shown.Pulls))
	}
}
