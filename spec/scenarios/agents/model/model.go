// Package model is a stand-in for the three model services. It records what
// each agent really sent, and answers as a test tells it to.
package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
)

// Reply is one answer. The zero Reply says "Noted." and ends the turn.
type Reply struct {
	Text string
	Run  string // a shell command to ask for
	// Escalate asks to run it outside the sandbox, as a model does under Codex when the sandbox is in the way.
	Escalate bool
	Write    File            // a new file, to write with the agent's own tool
	View     string          // the path of an image, to read with the agent's own tool
	Ask      []spec.Question // for Claude Code's AskUserQuestion
	Plan     string          // for Claude Code's ExitPlanMode. The real one shows its plan file in place of this text
	Use      Call            // any other tool

	Tokens spec.Tokens     // what the answer says that it used. Zero is one token in and one out
	Status int             // an HTTP error to answer with instead
	Resets time.Time       // with status 429: when the limit ends
	Retry  bool            // with a Status: do not tell Claude Code that another try is useless
	NoHook bool            // with a Status: the scripted agent shows the error in its transcript alone
	After  <-chan struct{} `json:"-"` // the answer waits until this is closed
}

// Call is the use of a tool, with its arguments in JSON. The zero Call is none.
type Call struct{ Tool, Args string }

// ScriptedRoute is for the scripted agent. It takes the conversation as a list of strings, and returns the Reply itself.
const ScriptedRoute = "/scripted"

// StatusOverloaded is Anthropic's status for a service that is too busy.
const StatusOverloaded = 529

// File is a path and its text, which ends in a newline.
type File struct{ Path, Text string }

// Request is what an agent sent for one step of its conversation.
type Request struct {
	// Said holds the text of the whole conversation but for the model's own part,
	// message by message: prompts, tool results and what the agent added.
	Said []string
	Body string
}

// Count is how often text occurs in the conversation.
func (r Request) Count(text string) int { return strings.Count(strings.Join(r.Said, "\n"), text) }

// Server is an http.Handler. The zero Server is ready to use.
type Server struct {
	mu       sync.Mutex
	requests []Request
	cues     []cue
}

type cue struct {
	word  string
	reply Reply
}

// On answers the next request whose conversation holds word with reply, once.
func (s *Server) On(word string, reply Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cues = append(s.cues, cue{word, reply})
}

// Requests returns the steps so far, without side requests such as those for a title.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	at := slices.IndexFunc(dialects, func(d dialect) bool { return strings.HasSuffix(r.URL.Path, d.route) })
	if err == nil && r.URL.Path == ScriptedRoute {
		if reply, _ := s.record(Request{Said: texts(gjson.ParseBytes(body)), Body: string(body)}); reply.await(r) {
			_ = json.NewEncoder(w).Encode(reply) // the agent may have gone
		}
		return
	}
	if err != nil || at < 0 {
		http.NotFound(w, r)
		return
	}
	d, request := dialects[at], gjson.ParseBytes(body)
	reply, step := Reply{}, 0
	if strings.Contains(request.Get("tools").Raw, `"`+d.shell+`"`) {
		reply, step = s.record(Request{Said: d.said(request), Body: string(body)})
	}
	if !reply.await(r) {
		return
	}
	if reply.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		body := d.failure(reply, w.Header())
		w.WriteHeader(reply.Status)
		fmt.Fprint(w, body)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	used := cmp.Or(reply.Tokens, spec.Tokens{Input: 1, Output: 1})
	for _, event := range d.answer(cmp.Or(reply.Text, "Noted."), cmp.Or(reply.Use, d.call(reply)), used, step) {
		if name := gjson.Get(event, "type").Str; name != "" {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

// await reports whether the agent still waits when the reply is due.
func (reply Reply) await(r *http.Request) bool {
	if reply.After != nil {
		select {
		case <-reply.After:
		case <-r.Context().Done():
		}
	}
	return r.Context().Err() == nil
}

func (s *Server) record(request Request) (reply Reply, step int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	if i := slices.IndexFunc(s.cues, func(c cue) bool { return request.Count(c.word) > 0 }); i >= 0 {
		reply = s.cues[i].reply
		s.cues = slices.Delete(s.cues, i, i+1)
	}
	return reply, len(s.requests)
}
