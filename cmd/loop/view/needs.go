package view

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"loop/dispatch"
	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/api"
	"loop/spec/config"
	"loop/store/query"
)

// Need is something that will not move without a person.
type Need struct {
	Item spec.Ref `json:"item,omitempty"`
	Repo string   `json:"repo,omitempty"` // if it is about a repository, and none of its items
	Kind string   `json:"kind"`
	What string   `json:"what"`
	Next string   `json:"next"`

	isCondition bool // it says no more than the item's condition does
	textOnly    bool // the status's JSON has it under sessions or repos
}

// ForScripts returns the status without the needs that its other fields show.
// A script can then take any entry of attention for a fault or an open request, and not for a mere pause.
func (s Status) ForScripts() Status {
	s.Attention = slices.DeleteFunc(slices.Clone(s.Attention), func(n Need) bool { return n.textOnly })
	return s
}

func (n Need) subject() string { return cmp.Or(string(n.Item), n.Repo) }

// ReportFailed is the kind of need that says that report.issue cannot be written to.
const ReportFailed = "report-failed"

func (s *Status) need(item spec.Ref, kind, what, next string) {
	s.Attention = append(s.Attention, Need{Item: item, Kind: kind, What: what, Next: strings.ReplaceAll(next, "ITEM", string(item))})
}

// conditionNeed is need for what the item's condition says too.
func (s *Status) conditionNeed(item spec.Ref, kind, what, next string) {
	s.need(item, kind, what, next)
	s.Attention[len(s.Attention)-1].isCondition = true
}

// addCondition adds a need in the words of the item's condition.
func (s *Status) addCondition(it *spec.Item) {
	c := it.Condition
	kind := string(c.Situation)
	if it.Session.Phase == spec.PhaseBlocked && c.Request != 0 {
		kind = "blocked"
	}
	what := meaningOf(spec.DecideCondition, spec.Reason(c.Situation)).Words
	if step := it.Workflow.Step(); step != nil {
		what += " (step " + step.Name + ")"
	}
	s.conditionNeed(it.Ref, kind, what+", since "+ago(c.Since, time.Now()), "On its ticket: "+prompt.ConditionText(c))
}

func (s *Status) addNeeds(q *query.Status) {
	for _, poll := range q.Polls {
		if poll.Error != "" && s.Polling { // with polling off, an old error is never cleared
			s.Attention = append(s.Attention, Need{
				Repo: poll.Repo, Kind: "poll-failed", What: "the last poll failed: " + spec.PrintableLine(poll.Error),
				Next: "If it lasts, check the token and the repository's name with `loop doctor`.", textOnly: true,
			})
		}
	}
	for _, outage := range q.Global.Outages {
		if lasted := time.Since(outage.Since); !outage.Busy && (outage.Told || lasted > q.Global.PolicyOf(outage.Repo).BlockedAfter) {
			first := slices.IndexFunc(q.Active, func(it query.ActiveItem) bool { return it.Ref.Repo() == outage.Repo && it.Offline })
			what := fmt.Sprintf("no checkout of %s could be made for %s: %s", outage.Repo, age(lasted), spec.PrintableLine(outage.Error))
			need := Need{Kind: "outage", What: what, Next: "Check the token and workspace.cloneURL with `loop doctor`. The items go on by themselves."}
			if first >= 0 {
				need.Item = q.Active[first].Ref
			}
			s.Attention = append(s.Attention, need)
		}
	}
	for _, it := range q.Active {
		before := len(s.Attention)
		s.addAgentNeeds(it.Item, it.HostError)
		if row := it.LastGaveUp; row != nil && it.Condition.Situation == spec.SituationSetupFailed {
			s.need(it.Ref, "setup-failed", "workspace.setup keeps failing, so no agent was started", "Read its output with `loop ledger show ITEM`, mend it, then run `loop retry ITEM`.")
		} else if row != nil {
			cause := cmp.Or(snippet(row.Error), meaningOf(spec.DecideGaveUp, row.Reason).Words)
			s.need(it.Ref, "gave-up", spec.Count(len(it.GaveUp), "event")+" not delivered: "+cause, "Fix the cause, then run `loop retry ITEM`.")
		}
		if it.PostLimitTold && dispatch.PostLimitWait(q.Global.PolicyOf(it.Ref.Repo()), it.Item, time.Now()) > 0 {
			s.need(it.Ref, "post-limit", "the agent has reached ticket.maxPosts, and may be stuck in a loop", "Look with "+attachCommand+", or stop it.")
		}
		if len(it.Advice.Held) > 0 {
			s.need(it.Ref, "advice-muted", "reviewers have had too many rounds, so their advice is held back", "Run `loop retry ITEM` to send it, or comment to drop it.")
		}
		for _, pull := range it.MutedPulls {
			what := fmt.Sprintf("CI failed on %s in a row of %s, so the agent is no longer told", spec.Count(pull.Pull.Streak, "commit"), shortRef(it.Ref, pull.Ref))
			s.need(it.Ref, "ci-muted", what, "Give it a hint in a comment, then run `loop retry ITEM`.")
		}
		if len(s.Attention) == before && it.Condition.Kind == spec.WaitingForPerson {
			s.addCondition(it.Item)
			s.Attention[before].textOnly = true
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(q.FailedNotices), query.CompareRefs) {
		what := "a notice could not be posted yet, and is being retried"
		if failure := q.FailedNotices[ref]; !failure.Retrying {
			what = "GitHub refused a notice: " + snippet(failure.Error)
		}
		s.need(ref, "notice-failed", what, "See `loop ledger show ITEM`, and check the token with `loop doctor`.")
	}
	if q.ReportError != "" {
		s.need(q.Global.Policy.Report, ReportFailed, "the report cannot be written: "+snippet(q.ReportError), "Check that report.issue exists, and that the token may comment on it.")
	}
	for _, it := range q.KeptWorkspaces {
		s.need(it.Ref, "workspace-kept", spec.PrintableLine(it.Leftover), "Save what matters in "+cmp.Or(it.Session.Dir, "it")+", then run `loop sessions cleanup ITEM`.")
	}
}

func (s *Status) addAgentNeeds(it *spec.Item, hostError string) {
	session := &it.Session
	lasted := " for " + age(time.Since(session.Changed))
	switch c := it.Condition; {
	case c.Request != 0 && c.Situation != spec.SituationTerminal, c.Situation == spec.SituationBudget, c.Situation == spec.SituationStalled,
		c.Situation == spec.SituationSignIn, c.Situation == spec.SituationTurnFailed, c.Situation == spec.SituationCheckFailed:
		s.addCondition(it)
	case session.Phase == spec.PhaseBlocked:
		s.need(it.Ref, "blocked", "the agent has waited at a dialog"+lasted, "Answer it with "+attachCommand+".")
	case session.Phase == spec.PhaseUnreachable:
		who := "tmux"
		if it.Settings.Host != "" {
			who = "its host, " + it.Settings.Host + ","
		}
		s.need(it.Ref, "blocked", strings.TrimSuffix(who+" has not answered"+lasted+": "+spec.PrintableLine(hostError), ": "), "Check it with `loop doctor`.")
	case session.NoticePosted && session.Phase == spec.PhaseTyping:
		s.need(it.Ref, "blocked", "unsent text has been in the agent's input box"+lasted, "Send or clear it with "+attachCommand+".")
	case session.NoticePosted && session.Phase == spec.PhaseLaunching:
		s.need(it.Ref, "blocked", "the agent's launch has been under way"+lasted, "If no large clone explains it, check with `loop doctor`.")
	case session.NoticePosted && session.Phase == spec.PhaseStarting:
		s.need(it.Ref, "blocked", "the agent has been starting"+lasted+", perhaps at a sign-in screen", "Look with "+attachCommand+".")
	}
	if it.Question != "" {
		s.conditionNeed(it.Ref, "question", "the agent is waiting for an answer", "Reply to "+it.Question)
	}
	if slices.ContainsFunc(it.Queue, func(d spec.Delivery) bool { return d.NoticePosted }) {
		s.need(it.Ref, "unconfirmed", "the agent has not taken what was pasted", "Look with "+attachCommand+".")
	}
}

// AddStale adds the sessions whose environment has drifted, or why that is not known.
func (s *Status) AddStale(stale []spec.Drift, err error) {
	if err != nil {
		s.need("", "unchecked", "whether any session is stale is unknown: "+spec.PrintableLine(err.Error()), "Check with `loop doctor`.")
	}
	for _, drift := range stale {
		s.need(drift.Item, "stale", "its environment is out of date: "+joined(drift.Names), "Run `loop sessions restart --stale`.")
	}
}

// AskAboutGitHub adds what the daemon says of its token and its rate limits.
func (s *Status) AskAboutGitHub(ctx context.Context, cfg *config.Config) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	state, _ := api.GitHubRoute.Call(ctx, api.NewClient(cfg.StateDir), api.Empty{}) // no daemon runs, or an older one has no such route
	s.Limits = append(s.Limits, state.Limits...)
	if state.TokenError != "" {
		s.need("", "token", state.TokenError, "Replace the token in env.file, or the App's key, and send the daemon SIGHUP. A token in its environment needs a restart.")
	}
}
