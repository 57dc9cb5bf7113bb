package sim

import (
	"slices"
	"strings"

	"loop/spec"
)

// checkRequestPost is called as a request appears on GitHub.
func (w *world) checkRequestPost(post requestPost) {
	q := post.of
	switch {
	case len(q.posts) > 1 && !w.restored:
		w.violate(requestShown, "%s is on GitHub %d times", q.ID, len(q.posts))
	case !mentionsMaintainer(post.body), q.Kind == spec.RequestVersion && !strings.Contains(post.body, strings.ReplaceAll(q.Text, "\n", "\n> ")),
		q.Kind == spec.RequestPermission && !q.hidden && !strings.Contains(post.body, "\n"+q.Text+"\n"):
		w.violate(requestShown, "%s is shown as %q", q.ID, post.body)
	}
}

func mentionsMaintainer(body string) bool {
	return slices.ContainsFunc(maintainers, func(login string) bool { return strings.Contains(strings.ToLower(body), "\n@"+login+" ") })
}

// since returns what maintainers have written to a request's item since it was on GitHub.
func (w *world) since(q *request) []*remark {
	if len(q.posts) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(w.people.remarks[q.posts[0].remarks:]), func(r *remark) bool { return !r.steers || r.on.item != q.on })
}

// commands returns the verdicts that maintainers can have meant for a request, oldest first. One that
// names no request is for none if its author had two before them, and nobody had answered either.
func (w *world) commands(q *request, says spec.Verdict) (meant []*verdict) {
	for _, r := range w.since(q) {
		v := r.verdict
		if v == nil || v.says != says {
			continue
		}
		unanswered := count(v.open, func(open *request) bool { return slices.Index(w.since(open), r) == 0 })
		if r.comment == nil {
			unanswered -= v.unread
		}
		if v.names == "" && unanswered < 2 || slices.ContainsFunc(q.posts, func(post requestPost) bool { return post.number == v.names }) {
			meant = append(meant, v)
		}
	}
	return meant
}

// checkVerdict is called as an agent gets a verdict, with the words that come with it.
func (w *world) checkVerdict(q *request, words string) {
	switch q.verdict {
	case spec.VerdictAllow:
		w.checkAllowed(q)
	case spec.VerdictDeny:
		if q.Kind == spec.RequestPlan && q.by.mode.ReadOnly && !tagPattern.MatchString(words) && strings.Contains(words, "loop") {
			w.counts[plansTaken]++ // only its step's gate lets it go on
		} else if w.counts[requestsDenied]++; len(w.commands(q, spec.VerdictDeny)) == 0 {
			w.violate(ownAnswer, "%s was denied, and no maintainer had denied it", q.ID)
		}
	case spec.VerdictAnswer:
		isReply := func(r *remark) bool { return r.verdict == nil && r.tag == tagPattern.FindString(words) }
		if w.counts[questionsAnswered]++; q.Kind != spec.RequestQuestion || !slices.ContainsFunc(w.since(q), isReply) {
			w.violate(ownAnswer, "%s, a %s, was answered with %q", q.ID, q.Kind, words)
		}
	default:
		w.violate(ownAnswer, "%s got the verdict %q", q.ID, q.verdict)
	}
}

// checkAllowed spends one command on each request that is allowed, unless a grant covers it.
func (w *world) checkAllowed(q *request) {
	switch {
	case q.hidden || q.Kind == spec.RequestQuestion:
		w.violate(commanded, "%s cannot be allowed from GitHub, and was", q.ID)
	case w.isGranted(q):
		if len(q.posts) == 0 {
			w.counts[requestsGranted]++
		} else {
			w.counts[requestsAllowed]++
		}
	case spend(w.commands(q, spec.VerdictAllow)):
		w.counts[requestsAllowed]++
	default:
		w.violate(commanded, "%s, %q, was allowed", q.ID, q.Text)
	}
}

// spend uses up one of the commands for a request, if one is left. It prefers one that names it, which is of no use to another.
func spend(commands []*verdict) bool {
	unspent := slices.DeleteFunc(commands, func(v *verdict) bool { return v.spent })
	if len(unspent) > 0 {
		unspent[max(0, slices.IndexFunc(unspent, func(v *verdict) bool { return v.names != "" }))].spent = true
	}
	return len(unspent) > 0
}

// isGranted reports whether a maintainer has written `/loop allow always` for exactly the same command.
func (w *world) isGranted(q *request) bool {
	for _, other := range w.requests {
		isSame := q.Kind == spec.RequestPermission && other.Tool == q.Tool && other.Text == q.Text
		if isSame && slices.ContainsFunc(w.commands(other, spec.VerdictAllow), func(v *verdict) bool { return v.always }) {
			return true
		}
	}
	return false
}

// checkVerdictsArrived looks, at a quiet point, for a request that still waits though a maintainer has plainly answered it.
func (w *world) checkVerdictsArrived(s scene) {
	for _, q := range s.agent.requests {
		if q.company || slices.ContainsFunc(s.submissions, func(s *submission) bool { return s.version != nil }) || q.TerminalOnly || w.restored || !s.plainly(starts) {
			continue
		}
		for _, r := range w.since(q) {
			v := r.verdict
			if v == nil || v.names != "" || r.comment == nil {
				continue
			}
			if v.says == spec.VerdictDeny || !q.hidden && (q.Kind == spec.RequestPermission || q.Kind == spec.RequestPlan && !v.always) {
				w.violate(verdictArrives, "%s still waits after %s", q.ID, r.tag)
			}
		}
	}
}

// checkLastWords looks for each turn's last message on GitHub.
func (a *audit) checkLastWords() {
	var all []posted
	for _, t := range a.people.tickets {
		for _, c := range slices.Concat(t.Comments(), t.InlineComments()) {
			all = append(all, posted{t, c.Body()})
		}
	}
	for _, t := range a.turns {
		if t.word == "" {
			continue
		}
		copies := slices.DeleteFunc(slices.Clone(all), func(c posted) bool { return !strings.Contains(c.body, t.word) })
		isDue := a.isDue(t)
		switch {
		case len(copies) == 2 && a.restored && copies[0].on != copies[1].on:
			a.counts["last words relayed again, as a restore had lost the link to their pull request"]++
		case len(copies) > 1, len(copies) == 0 && isDue, len(copies) == 1 && t.answered && !a.restored:
			a.violate(lastWord, "GitHub has %d of %s; the agent had answered by itself: %t", len(copies), t.word, t.answered)
		case len(copies) == 1 && copies[0].on.item != t.by.ticket():
			a.violate(lastWord, "%s of %s is on %s", t.word, t.by.item, copies[0].on.ref)
		case isDue:
			a.counts[wordsDue]++
		case t.answered:
			a.counts[wordsKept]++
		}
		a.counts[wordsRelayed] += len(copies)
	}
}

// isDue reports a turn of work that is still wanted, in which the agent had not tried to post since its last message was written.
func (a *audit) isDue(t *turn) bool {
	changes := t.by.ticket().changes
	if a.restored && (t.by.stray || !t.at.After(a.backup.restoredAt)) || len(t.heard) == 0 || t.by.changes != len(changes) || !plainlyStarted(changes) {
		return false
	}
	last := t.heard[len(t.heard)-1]
	return t.tried.IsZero() || !last.former && t.tried.Before(a.entries[last.id-1].Event.At)
}
