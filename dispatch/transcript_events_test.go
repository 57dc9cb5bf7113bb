package dispatch_test

import (
	"strconv"
	"strings"
	"time"

	"loop/dispatch"
	"loop/spec"
	"loop/spec/config"
)

// event builds what a transcript's input line describes.
func (w *world) event(in input) spec.Event {
	e := spec.Event{Source: spec.SourceLoop, Kind: spec.Kind(in.verb)}
	repo := in.text("repo", "octo/app")
	number, err := strconv.Atoi(strings.TrimPrefix(in.arg, "#"))
	if err == nil {
		e.Item = spec.NewRef(repo, number)
	}
	switch e.Kind.Name() {
	case "policy":
		e.Data.Policy = policyFrom(in)
	case "session", "delivery", "agent", "workspace", "branch":
		e.Data.Session = w.report(in, e.Item)
	case "blockers":
		for _, number := range strings.FieldsFunc(in.text("open", ""), func(c rune) bool { return c == ',' }) {
			e.Data.Blockers = append(e.Data.Blockers, spec.Ref(repo+"#"+number))
		}
		if in.is("launch") {
			e.Data.Session = &spec.SessionReport{Launch: w.state.Item(e.Item).Session.Launch}
		}
	case "pull":
		e.Data.PullRequest = &spec.Ticket{Head: in.text("head", ""), BaseHead: in.text("base", "")}
	case "post":
		if e.Kind == spec.PostRequested {
			edit := spec.Ticket{Title: in.text("title", ""), Body: in.text("text", "")}
			e.Source, e.Data.Write = spec.SourceControl, &spec.Write{Kind: spec.ControlEdit, ID: "w", To: spec.Object{Kind: spec.ObjectTicket, On: e.Item}, Pull: edit}
		}
		e.Data.Post = &spec.PostReport{ID: w.post, Permanent: in.is("permanent")}
	default:
		w.fromOutside(&e, in, repo, number)
	}
	e.Source = spec.Source(in.text("via", string(e.Source)))
	return e
}

func policyFrom(in input) *spec.Policy {
	p := config.Default().Policy("loop-bot")
	p.Repos, p.AuthorizedUsers = strings.Split(in.text("repos", "octo/app"), ","), strings.Split(in.text("users", "octocat"), ",")
	p.Reviewers = strings.Split(in.text("reviewers", ""), ",")
	p.Backoff = time.Duration(in.number("backoff", int(p.Backoff)))
	p.Profile = in.text("profile", "")
	p.Rules = in.number("rules", dispatch.Rules)
	p.Reactions, p.Attempts = in.is("reactions"), in.number("attempts", 3)
	p.MaxSessions, p.MaxQueue, p.MaxFailingHeads = in.number("slots", 8), in.number("queue", 1000), in.number("heads", 5)
	return &p
}

func (w *world) report(in input, ref spec.Ref) *spec.SessionReport {
	it := w.state.Item(ref)
	r := &spec.SessionReport{
		Launch: int64(in.number("launch", int(it.Session.Launch))), Receipt: it.Receipt, Resumed: it.Session.Resumable,
		Phase: spec.Phase(in.text("phase", "")), Attached: in.is("attached"), Offline: in.is("offline"), Busy: in.is("busy"), Head: in.text("head", ""),
		Signal: in.text("signal", ""), Tries: in.number("tries", 0),
	}
	if agent := in.text("agent", ""); agent != "" {
		r.Process = spec.Process{Profile: agent, Conversation: "c", Confirms: true, MidTurn: agent == "claude"}
	}
	r.Dir, r.Checkout.Branch, r.Fault = "/work", in.text("branch", ""), spec.FailureCause(in.text("fault", ""))
	r.Adopted = spec.Adoption{Beside: in.is("beside"), Prompted: in.is("prompted")}
	r.Unsent = in.is("unsent")
	deliveries := it.Queue
	if in.verb == string(spec.DeliveryPrepared) {
		r.Receipt, deliveries = it.Receipt+1, dispatch.Waiting(it)
	}
	for _, d := range deliveries {
		r.Deliveries = append(r.Deliveries, d.ID)
	}
	return r
}

func (w *world) fromOutside(e *spec.Event, in input, repo string, number int) {
	at := func(key string) time.Time {
		return epoch.Add(time.Duration(in.number(key, in.number("t", int(w.now.Sub(epoch).Seconds())))) * time.Second)
	}
	e.Source, e.Actor = spec.SourceWebhook, in.text("by", "octocat")
	d := &e.Data
	d.Repo, d.RepoID, d.Time, d.Label = repo, int64(in.number("repoID", 0)), at("t"), in.text("label", "loop")
	d.Duplicate, d.Malformed = int64(in.number("duplicate", 0)), in.text("malformed", "")
	comment := &spec.Comment{ID: int64(in.number("id", int(w.seq+1))), Body: in.text("body", ""), State: in.text("state", "commented"), URL: "url", Path: in.text("path", "")}
	comment.ReviewID, d.Reason = int64(in.number("review", 0)), in.text("reason", "")
	merged := in.is("merged")
	pull := &spec.Ticket{
		Number: in.number("pull", number), Author: in.text("author", e.Actor), Body: in.text("text", ""), Created: at("created"), Updated: at("t"),
		Head: in.text("head", ""), Before: in.text("before", ""), Branch: in.text("branch", ""), Fork: in.is("fork"), Merged: &merged,
		Title: in.text("title", ""), IsPull: true,
	}
	check := &spec.Check{
		Head: in.text("head", ""), Conclusion: in.text("is", "failure"), Name: in.text("job", "test"),
		Suite: int64(in.number("suite", 1)), Attempt: in.number("attempt", 0), ID: int64(in.number("id", 0)), Started: at("started"),
		App: in.text("app", ""), Workflow: in.text("workflow", ""), Branch: in.text("branch", ""), Trigger: in.text("trigger", ""), Status: in.text("status", ""),
	}
	switch e.Kind.Name() {
	case "issues", "issue_comment", "issue_dependencies":
		d.Comment = comment
		d.Issue = &spec.Ticket{Number: number, IsPull: in.is("pull"), Blocked: in.is("blocked"), Title: pull.Title, Body: pull.Body, Updated: pull.Updated}
	case "pull_request", "pull_request_review", "pull_request_review_comment":
		d.PullRequest, d.Comment, d.Review = pull, comment, comment
	case "control":
		e.Source, d.Comment = spec.SourceControl, comment
		if e.Kind == spec.ControlLink {
			d.PullRequest = pull
		}
	case "repo":
		e.Source, d.Watch = spec.SourcePoll, &spec.Watch{Name: in.text("name", repo), Since: at("t")}
	default:
		e.Actor, d.CheckRun, d.CheckSuite, d.WorkflowRun, d.Status = "ghost", check, check, check, check
	}
}
