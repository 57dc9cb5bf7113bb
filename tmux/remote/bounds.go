package remote

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux/remote/wire"
)

// An agent can take over its host, so nothing that a host says goes further without a bound.
// Each is far above what an honest host says.
const (
	maxLine       = 4 << 10
	maxText       = 64 << 10
	maxListed     = 32  // launches, requests, questions and options
	maxTotals     = 256 // of usage
	maxSignals    = 500 // the newest; a restarted daemon hears a launch's signals again
	maxMessages   = 4 << 20
	maxScrollback = 4 << 20
	maxCount      = 1 << 48 // no sum of such numbers overflows
	maxWait       = time.Minute
)

// Each signal becomes an event, so an item has a budget of them, which gains one every signalGap.
const signalBudget, signalGap = 2 * maxSignals, 10 * time.Second

// boundSignals keeps the newest signals that the budget covers, and always the last end of a turn.
func (p *place) boundSignals(signals []host.Signal, now time.Time) (kept []host.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if full := now.Add(-signalBudget * signalGap); p.signalsSpent.Before(full) {
		p.signalsSpent = full
	}
	hasEnd := false
	for _, s := range slices.Backward(signals) {
		isEnd := s.Name == host.SignalStopped || s.Name == host.SignalFailed
		if next := p.signalsSpent.Add(signalGap); !next.After(now) {
			p.signalsSpent = next
		} else if hasEnd || !isEnd {
			continue
		}
		kept, hasEnd = append(kept, s), hasEnd || isEnd
	}
	slices.Reverse(kept)
	return kept
}

func clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

func boundLine(text string) string {
	return strings.NewReplacer("\n", " ").Replace(spec.Printable(clip(text, maxLine)))
}

// word is safe as a program's argument, a key in the ledger and part of a file's name.
var word = regexp.MustCompile(`^[\w%][\w.:@+-]*$`)

func boundWord(text string) string {
	if len(text) > 200 || !word.MatchString(text) {
		return ""
	}
	return text
}

func boundCount(n int64) int64 { return min(max(n, 0), maxCount) }

func first[T any](all []T, n int) []T { return all[:min(len(all), n)] }

// knownOrZero returns value if it is one of these, and otherwise zero.
func knownOrZero[T comparable](value T, these ...T) (zero T) {
	if slices.Contains(these, value) {
		return value
	}
	return zero
}

func boundNames(names []string) (bounded []string) {
	for _, name := range first(names, maxTotals) {
		bounded = append(bounded, boundWord(name))
	}
	return bounded
}

func boundScrollback(text string) string { return text[max(0, len(text)-maxScrollback):] }

func boundBranch(name string) string {
	if len(name) > maxLine || !spec.ValidBranch(name) {
		return ""
	}
	return name
}

// ownBranch keeps a host from claiming a branch that is not its item's, and with it that branch's pull request.
func (p *place) ownBranch(name string) string {
	if slices.ContainsFunc(p.ownBranches(), func(own branch) bool { return own.Name == name }) {
		return name
	}
	return ""
}

func (p *place) boundCheckout(c spec.Checkout) spec.Checkout {
	c.Branch, c.Base, c.Updated, c.Behind = p.ownBranch(c.Branch), boundBranch(c.Base), boundBranch(c.Updated), boundBranch(c.Behind)
	return c
}

func (p *place) boundStarted(s *host.Started) *host.Started {
	if s != nil {
		s.Name, s.Dir, s.Transcript = boundLine(s.Name), boundLine(s.Dir), boundLine(s.Transcript)
		s.Pane, s.Profile, s.Conversation, s.Head = boundWord(s.Pane), boundWord(s.Profile), boundWord(s.Conversation), boundWord(s.Head)
		s.Branch, s.Checkout = p.ownBranch(s.Branch), p.boundCheckout(s.Checkout)
	}
	return s
}

func (p *place) boundListing(l *wire.Listing) {
	states := map[string]string{}
	for _, nonce := range first(slices.Sorted(maps.Keys(l.States)), maxListed) {
		states[boundWord(nonce)] = strings.Clone(clip(l.States[nonce], maxLine))
	}
	l.States, l.Running = states, slices.DeleteFunc(slices.Clone(first(l.Running, maxListed)), func(a host.Found) bool {
		return a.ID.Item != p.item || boundWord(a.ID.Nonce) == ""
	})
	for i := range l.Running {
		p.boundStarted(&l.Running[i].Started)
		l.Running[i].ID.Seq, l.Running[i].Host = boundCount(l.Running[i].ID.Seq), p.name
	}
}

// boundObservation also moves the far clock's times to this one's.
func boundObservation(seen *host.Observation, a host.Agent, skew time.Duration) {
	now := time.Now()
	local := func(t time.Time) time.Time {
		if t.IsZero() {
			return t
		}
		return boundTime(t.Add(-skew), now)
	}
	seen.Phase = knownOrZero(seen.Phase, spec.PhaseStarting, spec.PhaseIdle, spec.PhaseWorking, spec.PhaseBlocked, spec.PhaseTyping, a.Phase)
	seen.Outcome = knownOrZero(seen.Outcome, host.Submitted, host.Refused, host.Failed)
	if a.Prompt == nil {
		seen.Outcome = ""
	}
	seen.Error, seen.Cursor, seen.Wait = boundLine(seen.Error), clip(seen.Cursor, maxText), min(seen.Wait, maxWait)
	seen.Conversation, seen.Transcript, seen.Active = boundWord(seen.Conversation), boundLine(seen.Transcript), local(seen.Active)
	seen.Ahead.Receipt, seen.Ahead.Newest = boundCount(seen.Ahead.Receipt), boundTime(seen.Ahead.Newest, now.Add(time.Hour))

	seen.Signals = seen.Signals[max(0, len(seen.Signals)-maxSignals):]
	room := maxMessages
	for i := range slices.Backward(seen.Signals) {
		s := &seen.Signals[i]
		s.Name, s.ID, s.At, s.Consumed = boundWord(s.Name), clip(s.ID, 200), local(s.At), min(max(s.Consumed, 0), len(seen.Consumed))
		s.Message = clip(s.Message, min(maxText, room))
		room -= len(s.Message)
		s.Fault.Kind, s.Fault.Resets = spec.FaultKind(boundWord(string(s.Fault.Kind))), boundTime(s.Fault.Resets, now.AddDate(0, 1, 0))
	}
	seen.Usage = first(seen.Usage, maxTotals)
	for i := range seen.Usage {
		u := &seen.Usage[i]
		u.Conversation, u.Model = boundWord(u.Conversation), boundLine(clip(u.Model, 200))
		u.Tokens = spec.Tokens{Input: boundCount(u.Input), Output: boundCount(u.Output), CacheRead: boundCount(u.CacheRead), CacheWrite: boundCount(u.CacheWrite)}
	}
	seen.Requests = first(seen.Requests, maxListed)
	for i := range seen.Requests {
		boundRequest(&seen.Requests[i])
	}
}

// boundTime keeps a time between 1970 and latest, where the ledger can hold it.
func boundTime(t, latest time.Time) time.Time {
	if t.After(latest) {
		return latest
	} else if t.Unix() <= 0 {
		return time.Time{}
	}
	return t
}

func boundRequest(r *spec.Asking) {
	r.ID, r.Tool = clip(r.ID, 200), boundLine(clip(r.Tool, 200))
	r.Kind, r.Flaw = spec.RequestKind(boundWord(string(r.Kind))), spec.Flaw(boundWord(string(r.Flaw)))
	room := 2 * maxText
	take := func(text *string) {
		if len(*text) > room {
			*text, r.Flaw = clip(*text, room), spec.FlawTooLong
		}
		room -= len(*text)
	}
	take(&r.Text)
	r.Questions = first(r.Questions, maxListed)
	for i := range r.Questions {
		q := &r.Questions[i]
		take(&q.Text)
		q.Options = first(q.Options, maxListed)
		for j := range q.Options {
			take(&q.Options[j].Label)
			take(&q.Options[j].Description)
		}
	}
}

func boundLog(log spec.Log, asked host.Transcript) spec.Log {
	bounded := spec.Log{Next: spec.LogPosition{Transcript: asked.Path, Offset: boundCount(log.Next.Offset)}}
	bounded.More = log.More && bounded.Next.Offset != asked.Offset
	for _, line := range first(log.Lines, host.MaxLogLines) {
		line.ID, line.Tool, line.Text = boundLine(line.ID), boundLine(line.Tool), clip(line.Text, host.MaxLogText)
		line.Kind = knownOrZero(line.Kind, spec.LogPrompt, spec.LogSaid, spec.LogRan)
		bounded.Lines = append(bounded.Lines, line)
	}
	return bounded
}
