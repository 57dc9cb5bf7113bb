package fake

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"loop/spec"
)

type Repo struct {
	ID int64

	s                               *Server
	name                            string
	hidden, issuesOff, checksClosed bool
	issues                          []*Issue // by number, from 1
	comments                        []*Comment
	events                          []issueEvent
	runs                            []*Run
	statuses                        []commitStatus
	labels                          []string
	basePushes                      int
}

// AddRepo creates "owner/name", with the default branch main.
func (s *Server) AddRepo(name string) *Repo {
	defer s.lock()()
	r := &Repo{ID: s.nextID("repo"), s: s, name: name}
	s.repos = append(s.repos, r)
	s.names[strings.ToLower(name)] = r
	return r
}

// Repo returns the repository that has or had the name, or nil.
func (s *Server) Repo(name string) *Repo {
	defer s.lock()()
	return s.names[strings.ToLower(name)]
}

// Rename gives the repository a new "owner/name". The old one redirects.
func (r *Repo) Rename(by, name string) {
	defer r.s.lock()()
	_, from, _ := strings.Cut(r.name, "/")
	r.name, r.s.names[strings.ToLower(name)] = name, r
	r.emit("repository", "renamed", by, object{"changes": object{"repository": object{"name": object{"from": from}}}})
}

// SetHidden takes the token's access away, so that everything is 404.
func (r *Repo) SetHidden(hidden bool) {
	defer r.s.lock()()
	r.hidden = hidden
}

// SetIssuesOff turns issues off. Pull requests go on.
func (r *Repo) SetIssuesOff(off bool) {
	defer r.s.lock()()
	r.issuesOff = off
}

// RefuseChecks closes the Checks API, as it is to fine-grained tokens.
func (r *Repo) RefuseChecks() {
	defer r.s.lock()()
	r.checksClosed = true
}

// Issue is an issue or a pull request. In every method, a login of "" is a deleted account.
type Issue struct {
	Number int

	r                        *Repo
	id                       int64
	author, title, body      string
	created, updated, closed time.Time
	labels, reactions        []string
	pull                     *Pull
	pullID                   int64
	merged                   bool
	reviews                  []*Review
	mergeable, dequeued      string // dequeued is the reason of the last removal from the merge queue
	blockers                 []*Issue
	gone                     bool // deleted or transferred
	movedTo                  *Issue
}

type Pull struct {
	Title, Body string
	Branch      string // made up if empty
	Head        string // the commit; made up if empty
	Base        string // main if empty
	Fork, Draft bool
}

type issueEvent struct {
	id                 int64
	on                 *Issue
	kind, actor, label string
	at                 time.Time
}

func (r *Repo) OpenIssue(by, title, body string) *Issue {
	defer r.s.lock()()
	return r.open(by, title, body, nil)
}

func (r *Repo) OpenPull(by string, p Pull) *Issue {
	defer r.s.lock()()
	return r.open(by, p.Title, p.Body, &p)
}

func (r *Repo) open(by, title, body string, p *Pull) *Issue {
	is := r.add(by, title, body, p)
	is.emit("opened", by, object{})
	return is
}

func (r *Repo) add(by, title, body string, p *Pull) *Issue {
	now := r.s.now()
	is := &Issue{Number: len(r.issues) + 1, r: r, id: r.s.nextID("issue"), author: by, title: title, body: body, created: now, updated: now, pull: p}
	if p != nil {
		is.pullID = r.s.nextID("pull")
		p.Branch = cmp.Or(p.Branch, fmt.Sprintf("topic-%d", is.Number))
		p.Base = cmp.Or(p.Base, defaultBranch)
		if p.Head == "" {
			p.Head = r.newCommit()
		}
	}
	r.issues = append(r.issues, is)
	return is
}

func (r *Repo) newCommit() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, r.s.nextID("commit"))))[:40]
}

// Issue returns the issue or pull request with that number, or nil.
func (r *Repo) Issue(number int) *Issue {
	defer r.s.lock()()
	return r.issue(number)
}

func (r *Repo) issue(number int) *Issue {
	if number < 1 || number > len(r.issues) {
		return nil
	}
	return r.issues[number-1]
}

// Ref names the issue under the repository's present name.
func (is *Issue) Ref() spec.Ref {
	defer is.r.s.lock()()
	return spec.NewRef(is.r.name, is.Number)
}

// Pull returns a pull request as it stands, or the title and body of an issue.
func (is *Issue) Pull() Pull {
	defer is.r.s.lock()()
	var p Pull
	if is.pull != nil {
		p = *is.pull
	}
	p.Title, p.Body = is.title, is.body
	return p
}

// Reactions returns the reactions on the issue itself, oldest first.
func (is *Issue) Reactions() []string {
	defer is.r.s.lock()()
	return slices.Clone(is.reactions)
}

func (is *Issue) emit(action, by string, payload object) {
	if is.pull == nil {
		payload["issue"] = is.json()
		is.r.emit("issues", action, by, payload)
		return
	}
	payload["number"], payload["pull_request"] = is.Number, is.fullPullJSON()
	is.r.emit("pull_request", action, by, payload)
}

func (is *Issue) addEvent(kind, by, label string) {
	is.updated = is.r.s.now()
	is.r.events = append(is.r.events, issueEvent{is.r.s.nextID("event"), is, kind, by, label, is.updated})
}

// Label applies a label, unless it is on.
func (is *Issue) Label(by, name string) {
	defer is.r.s.lock()()
	if hasLabel(is.labels, name) {
		return
	}
	if !hasLabel(is.r.labels, name) {
		is.r.labels = append(is.r.labels, name)
	}
	is.labels = append(is.labels, name)
	is.addEvent("labeled", by, name)
	is.emit("labeled", by, object{"label": labelJSON(name)})
}

// Unlabel removes a label, if it is on.
func (is *Issue) Unlabel(by, name string) {
	defer is.r.s.lock()()
	if !hasLabel(is.labels, name) {
		return
	}
	is.labels = slices.DeleteFunc(is.labels, func(l string) bool { return strings.EqualFold(l, name) })
	is.addEvent("unlabeled", by, name)
	is.emit("unlabeled", by, object{"label": labelJSON(name)})
}

func hasLabel(labels []string, name string) bool {
	return slices.ContainsFunc(labels, func(l string) bool { return strings.EqualFold(l, name) })
}

func (is *Issue) Edit(by, title, body string) {
	defer is.r.s.lock()()
	is.edit(by, title, body)
}

func (is *Issue) edit(by, title, body string) {
	changes := object{}
	if title != is.title {
		changes["title"] = object{"from": is.title}
		is.addEvent("renamed", by, "")
	}
	if body != is.body {
		changes["body"] = object{"from": is.body}
	}
	is.title, is.body, is.updated = title, body, is.r.s.now()
	is.emit("edited", by, object{"changes": changes})
}

// Close closes it, unmerged.
func (is *Issue) Close(by string) { is.close(by, false) }

func (is *Issue) Merge(by string) { is.close(by, true) }

func (is *Issue) close(by string, merge bool) {
	defer is.r.s.lock()()
	if !is.closed.IsZero() {
		return
	}
	is.closed, is.merged = is.r.s.now(), merge
	if merge {
		is.addEvent("merged", by, "")
	}
	if !merge || !is.r.s.options.Quirks.MergeOnly {
		is.addEvent("closed", by, "")
	}
	is.emit("closed", by, object{})
}

// Reopen reopens it, unless it is open or merged.
func (is *Issue) Reopen(by string) {
	defer is.r.s.lock()()
	if is.closed.IsZero() || is.merged {
		return
	}
	is.closed = time.Time{}
	is.addEvent("reopened", by, "")
	is.emit("reopened", by, object{})
}

// Push moves a pull request's head to sha, or to a made-up commit if that is empty, and returns it.
func (is *Issue) Push(by, sha string) string {
	defer is.r.s.lock()()
	if sha == "" {
		sha = is.r.newCommit()
	}
	before := is.pull.Head
	is.pull.Head, is.updated = sha, is.r.s.now()
	is.emit("synchronize", by, object{"before": before, "after": sha})
	return sha
}
