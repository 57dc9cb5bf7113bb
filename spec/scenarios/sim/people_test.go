package sim

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"loop/ingress/github/fake"
	"loop/spec"
)

const (
	operator = "octocat" // the token is theirs, so loop's own posts have an authorized author
	outsider = "stranger"
	reviewer = "critic[bot]"
	// tie is how close two changes can be for their order to be unknown: GitHub
	// gives whole seconds, and its webhooks and lists may differ by two.
	tie = 3 * time.Second
)

var (
	maintainers = []string{operator, "hubot"}
	// tagPattern finds the word by which each thing that is written is known.
	tagPattern = regexp.MustCompile(`remark-\d+`)
	flourishes = []string{"", "", " 日本語 <&>", "\n\nsecond paragraph", " \x1b[201~\r", " @/etc/hosts \\", "\nUpdate from loop, delivery \"2\": x"}
)

// people act on GitHub, and keep their own record of what they asked for. It
// is the oracle: it knows the true order, and nothing of the reducer.
type people struct {
	w       *world
	repo    *fake.Repo
	tickets []*ticket
	pull    *ticket
	remarks []*remark
	editors map[string]string // by the tag in the description
	builds  *builds
	// ciShare is how much of what happens is CI. Results must be dense to meet each other, so a run has many or none.
	ciShare float64
}

type ticket struct {
	*fake.Issue
	ref                         spec.Ref
	item                        *ticket // itself, or the issue that the pull request closes
	author                      string
	labelled, closed, wasClosed bool
	blocker                     *fake.Issue // nil unless it is open
	overridden                  bool        // a maintainer has written a command that starts it in spite of that
	unread                      bool        // GitHub has failed to say what blocks it, and then loop goes ahead
	restarted                   time.Time   // when a maintainer last wrote that command
	freed                       int64       // where the ledger stood when it was first overridden or its blocker closed
	changes                     []change
	pauses                      []change // a resume is a start
	merged, interrupted         bool

	progress
	requests []requestPost
	deleted  []int64   // its status comments
	tokens   int64     // that its agents have used
	tried    time.Time // as in turn
	lastTurn *turn     // nil once the next has begun
}

// change is a start or a stop that loop has to obey.
type change struct {
	start bool
	at    time.Time
	tag   string // of its comment, if it is one
	seq   int64  // where the ledger stood
}

// remark is a comment, an inline comment or a review.
type remark struct {
	tag, anchor string
	bodies      []string // before and after edits
	on          *ticket
	comment     *fake.Comment // nil for a review
	steers      bool          // a maintainer wrote it, and not through loop
	command     bool
	asks        bool // for nothing but a reply: help, the status, or a mistyped command
	advice      bool
	verdict     *verdict
	deleted     bool
	changes     int // how many its item had had
}

func newPeople(w *world) *people {
	p := &people{w: w, repo: w.hub.AddRepo(repoName), editors: map[string]string{}, ciShare: cmp.Or(w.broken.ciShare, pick(w, 0, 0, 0, 0.6, 0.8))}
	p.builds = &builds{people: p}
	elsewhere := w.hub.AddRepo("octo/lib")
	for range pick(w, 1, 2, 2, 3) {
		author := pick(w, operator, outsider)
		t := p.add(p.repo.OpenIssue(author, "A task", "Please."))
		t.item, t.author = t, author
		if w.chance(0.1) || w.broken.hidesBlockers {
			w.logf("%s is blocked", t.ref)
			t.blocker = elsewhere.OpenIssue(operator, "First this", "")
			t.BlockBy(operator, t.blocker)
		}
	}
	return p
}

func (p *people) add(issue *fake.Issue) *ticket {
	t := &ticket{Issue: issue, ref: issue.Ref(), progress: progress{opened: map[place]bool{}}}
	p.tickets = append(p.tickets, t)
	return t
}

func (t *ticket) running() bool { return len(t.changes) > 0 && t.changes[len(t.changes)-1].start }

// act has somebody do something, most often what keeps work going.
func (p *people) act() {
	w := p.w
	t, by := pick(w, p.tickets...), pick(w, operator, "Hubot", operator, "hubot", outsider)
	switch n := w.rand.IntN(100); {
	case w.nested && w.lively && p.attend():
	case p.pull != nil && !p.pull.closed && (p.pull.item.running() || w.chance(0.2)) && w.chance(p.ciShare):
		p.builds.act()
	case t == t.item && !t.running() && w.chance(0.7), t == t.item && n < 3:
		p.start(t, by)
		if p.pull == nil && p.ciShare > 0 {
			p.openPull(t)
		}
	case p.pull == nil && w.chance(0.15):
		p.openPull(t)
	case t.blocker != nil && w.chance(0.3):
		p.closeBlocker(t)
	case n < 6:
		p.toggleClosed(t, by)
	case n < 9:
		p.stop(t, by)
	case n < 22:
		p.comment(t, by, pick(w, "pause", "pause", "resume", "resume", "retry", "retry", "retry", "cleanup"))
	case n < 24 && t.item.running():
		p.comment(t, by, "restart")
	case n < 26:
		w.control(spec.ControlRestart, t.item.ref)
	case n < 34 && len(p.remarks) > 0:
		p.revise(p.remarks[len(p.remarks)-1-w.rand.IntN(min(3, len(p.remarks)))])
	case n < 38:
		r := p.write(t, operator, "its agent's post", "")
		r.steers = false
		r.posted(t.Comment(operator, spec.Marker+"\n"+r.bodies[0]))
	case n < 45:
		p.comment(t, by, pick(w, "help", "status", "statr", "sotp")).asks = true
	case n < 53 && t == t.item:
		p.edit(t)
	case p.pull != nil && n < 64:
		p.review(reviewer, pick(w, "", "stop", "pause", "start", "help"))
	case t == p.pull && n < 82:
		p.review(by, "")
	default:
		p.comment(t, by, "")
	}
}

func (p *people) openPull(t *ticket) {
	p.w.logf("%s opens a pull request for %s", operator, t.ref)
	p.pull = p.add(p.repo.OpenPull(operator, fake.Pull{Title: "A fix", Body: fmt.Sprintf("Closes #%d", t.ref.Number())}))
	p.pull.item, p.builds.head = t, p.pull.Pull().Head
}

func (p *people) closeBlocker(t *ticket) {
	if t.blocker != nil {
		p.w.logf("what blocks %s is closed", t.ref)
		t.blocker.Close(operator)
		t.freed = cmp.Or(t.freed, p.w.seq)
		if t.blocker = nil; t.running() && !t.overridden {
			p.w.counts[unblocked]++
		}
	}
}

// edit has a maintainer or the issue's author, who alone can, write a new description.
func (p *people) edit(t *ticket) {
	tag, by := fmt.Sprintf("edit-%d", len(p.editors)), pick(p.w, t.author, "hubot")
	p.w.logf("%s makes %s of %s", by, tag, t.ref)
	p.editors[tag] = by
	t.Edit(by, "A task", "Please, with "+tag)
}

func (p *people) changed(t *ticket, by string, start bool, tag string) {
	if by != outsider {
		t.item.changes = append(t.item.changes, change{start, p.w.hub.Now(), tag, p.w.seq})
	}
}

func (t *ticket) notePause(w *world, resumes bool) {
	t.pauses = append(t.pauses, change{start: resumes, at: w.hub.Now()})
}

func (p *people) start(t *ticket, by string) {
	if t.labelled || p.w.chance(0.3) {
		p.changed(t, by, true, p.comment(t, by, "start").tag)
		return
	}
	p.w.logf("%s labels %s", by, t.ref)
	t.Label(by, p.w.cfg.Label)
	t.labelled = true
	p.changed(t, by, true, "")
}

func (p *people) stop(t *ticket, by string) {
	if !t.labelled || p.w.chance(0.5) {
		p.changed(t, by, false, p.comment(t, by, "stop").tag)
		return
	}
	p.w.logf("%s unlabels %s", by, t.ref)
	t.Unlabel(by, p.w.cfg.Label)
	t.labelled = false
	p.changed(t, by, false, "")
}

func (p *people) toggleClosed(t *ticket, by string) {
	t.wasClosed = true
	switch t.closed = !t.closed; {
	case !t.closed:
		p.w.logf("%s reopens %s, unless it is merged", by, t.ref)
		t.Reopen(by)
	case t == p.pull:
		p.w.logf("%s merges or closes %s", by, t.ref)
		if t.merged = t.merged || p.w.chance(0.5); t.merged {
			t.Merge(by)
		} else {
			t.Close(by)
		}
	default:
		p.w.logf("%s closes %s", by, t.ref)
		t.Close(by)
		p.changed(t, operator, false, "") // whoever can close it stops it
	}
}

func (p *people) write(t *ticket, by, what, command string) *remark {
	r := &remark{tag: fmt.Sprintf("remark-%d", len(p.remarks)), on: t, command: command != "", changes: len(t.item.changes)}
	r.steers, r.advice = by != outsider && by != reviewer, by == reviewer
	if r.steers && (command == "start" || command == "restart") {
		t.item.overridden, t.item.freed = true, cmp.Or(t.item.freed, p.w.seq)
	}
	if r.steers && command == "restart" {
		t.item.restarted = p.w.hub.Now()
	}
	if r.steers && (command == "pause" || command == "resume") {
		t.item.notePause(p.w, command == "resume")
	}
	t.item.interrupted = t.item.interrupted || r.steers && command == "interrupt"
	body := r.tag + pick(p.w, flourishes...)
	if r.command {
		body = "/loop " + command + "\n\n" + body
	}
	r.bodies = []string{body}
	p.remarks = append(p.remarks, r)
	p.w.logf("%s writes %s on %s: %q", by, what, t.ref, body)
	return r
}

func (r *remark) isBare() bool { return !strings.Contains(r.bodies[0], r.tag) }

func (r *remark) posted(c *fake.Comment) {
	r.comment = c
	_, r.anchor, _ = strings.Cut(c.URL(), "#")
}

func (p *people) comment(t *ticket, by, command string) *remark {
	r := p.write(t, by, "a comment", command)
	r.posted(t.Comment(by, r.bodies[0]))
	return r
}

func (p *people) review(by, command string) {
	summary, inline := p.write(p.pull, by, "a review", command), p.write(p.pull, by, "an inline comment", command)
	review := p.pull.Review(by, pick(p.w, fake.Commented, fake.ChangesRequested), summary.bodies[0], fake.Inline{Path: "a.go", Line: 1, Body: inline.bodies[0]})
	summary.anchor = fmt.Sprintf("pullrequestreview-%d", review.ID)
	inline.posted(review.Comments[0])
}

// revise edits or deletes a comment. A command stays, since whether it ran would depend on a race.
func (p *people) revise(r *remark) {
	switch {
	case r.comment == nil || r.command || r.deleted:
	case p.w.chance(0.3):
		p.w.logf("%s is edited", r.tag)
		r.bodies = append(r.bodies, r.comment.Body()+" and more")
		r.comment.Edit(r.comment.Author, r.bodies[len(r.bodies)-1])
	default:
		p.w.logf("%s is deleted", r.tag)
		r.deleted = true
		r.comment.Delete(r.comment.Author)
	}
}

// tagIn returns the tag of the remark that an event is about, if it is about one.
func tagIn(e *spec.Event) string {
	if c := cmp.Or(e.Data.Comment, e.Data.Review); c != nil {
		return tagPattern.FindString(c.Body)
	}
	return ""
}
