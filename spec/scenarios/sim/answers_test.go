package sim

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loop/ingress/github/fake"
	"loop/spec"
)

var (
	postID        = regexp.MustCompile(`<!-- the-loop:post (\S+) `)
	requestNumber = regexp.MustCompile(`[*(](R\d+)[*)]`)
)

// requestPost is a comment that shows a request.
type requestPost struct {
	of           *request
	number, body string
	id           int64
	at           time.Time
	remarks      int // how many had been written before it
}

// verdict is what a remark says of a request.
type verdict struct {
	says   spec.Verdict
	always bool
	names  string     // a request's number, if it gives one
	open   []*request // those that were on GitHub and open when it was written
	unread int        // how many of those came in the same second, whose order GitHub does not give for a review
	spent  bool       // it has allowed one
}

// notePost sees a request appear on GitHub.
func (p *people) notePost(h fake.Webhook) {
	if !p.w.lively || h.Event != "issue_comment" || gjson.GetBytes(h.Body, "action").Str != "created" {
		return
	}
	comment := gjson.GetBytes(h.Body, "comment")
	body := comment.Get("body").Str
	if id := postID.FindStringSubmatch(body); id != nil && p.w.relays[id[1]] != nil {
		q := p.w.relays[id[1]]
		post := requestPost{of: q, number: requestNumber.FindStringSubmatch(body)[1], body: body, id: comment.Get("id").Int(), at: comment.Get("created_at").Time(), remarks: len(p.remarks)}
		p.w.logf("GitHub: has %s as %s", q.ID, post.number)
		q.posts, q.on.requests = append(q.posts, post), append(q.on.requests, post)
		p.w.checkRequestPost(post)
	}
}

// attend has somebody do what a lively item may need, and reports whether anybody did.
func (p *people) attend() bool {
	w := p.w
	t := pick(w, p.tickets...)
	by := pick(w, operator, "Hubot", operator, "hubot", outsider)
	if waiting := w.tmux.find(func(p *pane) bool { return len(p.agent.requests) > 0 }); waiting != nil && waiting.Item != t.item.ref {
		t = waiting.agent.ticket()
	}
	agent := w.tmux.live(t.item.ref)
	switch n := w.rand.IntN(100); {
	case agent != nil && len(agent.agent.requests) > 0 && (n < 20 || n < 80 && len(agent.agent.requests[0].posts) > 0), len(t.item.requests) > 0 && n < 8:
		p.answer(t, by)
	case t.item.version != nil && (n < 15 || n < 75 && len(t.item.version.posts) > 0):
		p.answer(t, by)
	case !t.item.running():
		return false
	case n >= 95:
		p.comment(t, by, "interrupt")
	case n >= 92:
		p.deleteStatus(t.item)
	case n >= 70 && w.cfg.Budget.Tokens > 0 && t.item.tokens >= int64(w.cfg.Budget.Tokens):
		p.comment(t, by, "resume")
	case n >= 70 && t.item.lastTurn != nil && t.item.lastTurn.fault.Kind != "", n >= 70 && t.item.latest() != nil && t.item.latest().failed:
		p.comment(t, by, "retry")
	case n < 50 && agent != nil && agent.agent.state == idle:
		p.comment(t, by, "")
	default:
		return false
	}
	return true
}

// answer writes a verdict or prose, whether or not the request is on GitHub yet, or still open.
func (p *people) answer(t *ticket, by string) {
	w := p.w
	command := pick(w, "allow", "allow", "approve", "allow always", "deny", "")
	var v verdict
	var latest *request
	for _, post := range t.item.requests {
		if latest = post.of; latest.isOpen() && !slices.Contains(v.open, latest) {
			if v.open = append(v.open, latest); post.at.Unix() == w.now.Unix() {
				v.unread++
			}
		}
	}
	if command == "" || t.item.version != nil && w.chance(0.15) || latest != nil && latest.Kind == spec.RequestQuestion && w.chance(0.6) {
		r := p.write(t, by, "prose", "")
		r.bodies[0] = pick(w, "Yes, allow it. ", "LGTM ", "") + r.bodies[0]
		r.posted(t.Comment(by, r.bodies[0]))
		return
	}
	v.says, v.always = spec.VerdictAllow, command == "allow always"
	if command == "deny" {
		v.says = spec.VerdictDeny
	}
	if w.chance(0.2) || len(v.open) > 1 && w.chance(0.6) {
		last := 0
		if n := len(t.item.requests); n > 0 {
			last, _ = strconv.Atoi(t.item.requests[n-1].number[1:])
		}
		v.names = fmt.Sprintf("R%d", max(1, last+pick(w, -1, 0, 0, 1)))
		command += " " + v.names
	}
	if t == p.pull && w.chance(0.2) {
		by = reviewer
	}
	r := p.write(t, by, "a verdict", command)
	if r.verdict = &v; !r.advice && w.chance(0.5) {
		w.logf("but only its command")
		r.bodies[0] = "/loop " + command
	}
	if t == p.pull && w.chance(0.5) { // its order among the comments is known only to the second
		r.anchor = fmt.Sprintf("pullrequestreview-%d", t.Review(by, fake.Commented, r.bodies[0]).ID)
	} else {
		r.posted(t.Comment(by, r.bodies[0]))
	}
}

func (t *ticket) statusComments() []*fake.Comment {
	return slices.DeleteFunc(t.Comments(), func(c *fake.Comment) bool { return !strings.HasPrefix(c.Body(), spec.Marker+"\n"+spec.StatusMarker) })
}

func (p *people) deleteStatus(t *ticket) {
	for _, c := range t.statusComments() {
		p.w.logf("the status comment of %s is deleted", t.ref)
		t.deleted = append(t.deleted, c.ID)
		c.Delete(operator)
	}
}
