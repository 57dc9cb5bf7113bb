package dispatch_test

import (
	"cmp"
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
	case "session", "delivery", "agent", "workspace", "branch", "request", "setup", "teardown", "check", "review":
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
		if of := in.text("of", ""); of != "" {
			w.reportOn(&e, of, in)
		}
		if kind := in.text("write", ""); kind != "" {
			e.Actor, e.Data.Write.Kind, e.Data.Write.Key = spec.AgentActor+"1", spec.Kind("control."+kind), strconv.FormatInt(w.seq, 10)
		}
	default:
		w.fromOutside(&e, in, repo, number)
	}
	e.Source = spec.Source(in.text("via", string(e.Source)))
	return e
}

// reportOn makes e the outbox's report on the item's oldest post of a kind.
func (w *world) reportOn(e *spec.Event, kind string, in input) {
	report := &spec.PostReport{Permanent: in.is("permanent"), Missing: in.is("missing"), Comment: int64(in.number("id", int(w.seq+1)))}
	var oldest *spec.Post
	for _, post := range w.state.Changed.Posts {
		if post == nil || post.Item != e.Item || oldest != nil && oldest.Seq < post.Seq {
			continue
		}
		if kind == string(post.Relay) || kind == string(post.Notice) || kind == "status" && post.Status || kind == "report" && post.Report || kind == "alert" && post.Alert || kind == "write" && post.Write != nil {
			oldest = post
		}
	}
	if oldest == nil {
		w.t.Fatalf("%s has no post of the kind %s, after:\n%s", e.Item, kind, w.out.String())
	}
	if it := w.state.Item(e.Item); oldest.Status && e.Kind != spec.PostOutdated {
		report.Shown, report.Comment = dispatch.StatusDigest(it), cmp.Or(it.StatusComment.ID, report.Comment)
	}
	report.ID, e.Data.Post = oldest.ID, report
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
	p.Status, p.Relay, p.Notify, p.StalledAfter = in.is("status"), in.is("relay"), in.is("notify"), in.duration("stalled")
	p.Budget = spec.Budget{Tokens: int64(in.number("tokens", 0)), DailyTokens: int64(in.number("daily", 0)), ActiveTime: in.duration("active")}
	p.Workflow, p.Setup, p.Host, p.Sandboxed = in.text("workflow", ""), in.is("setup"), in.text("host", ""), in.text("host", "") == "sandbox"
	p.Report = spec.Ref(in.text("report", ""))
	p.Command = strings.Fields(in.text("command", ""))
	p.Workflows["careful"] = stepsIn(in.text("careful", "plan+approve,build+check"))
	if own := p; in.text("own", "") != "" { // the settings of octo/api
		own.AuthorizedUsers, own.Label, own.MaxSessions = []string{in.text("own", "")}, "bot", in.number("share", p.MaxSessions)
		p.Overrides = map[string]spec.Policy{"octo/api": own}
	}
	p.MaxPosts = in.number("posts", p.MaxPosts)
	return &p
}

// stepsIn reads a workflow such as "plan+approve,build+check".
func stepsIn(text string) (steps []spec.Step) {
	for words := range strings.SplitSeq(text, ",") {
		name, options, _ := strings.Cut(words, "+")
		step := spec.Step{Name: name, Approve: strings.Contains(options, "approve"), ReadOnly: strings.Contains(options, "readonly")}
		if strings.Contains(options, "check") {
			step.Check = "make test"
		}
		steps = append(steps, step)
	}
	return steps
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
	r.Unsent, r.Message = in.is("unsent"), in.text("says", "")
	r.Checkout.OriginIsFork = in.is("fork")
	if _, dated := in.values["ago"]; dated {
		r.At = w.now.Add(-in.duration("ago"))
	}
	if r.Failure.Kind = spec.FaultKind(in.text("error", "")); in.duration("resets") != 0 {
		r.Failure.Resets = w.now.Add(in.duration("resets"))
	}
	if total := in.number("total", 0); total != 0 {
		r.Usage = []spec.Usage{{Conversation: in.text("conversation", "c"), Model: in.text("model", "m"), Tokens: spec.Tokens{Input: int64(total)}}}
	}
	if spec.Kind(in.verb).Name() == "request" {
		r.Request = &spec.Asking{
			ID: in.text("name", "a"), Kind: spec.RequestKind(in.text("kind", "permission")), Tool: "Bash", Text: in.text("text", "make"),
			Flaw: spec.Flaw(in.text("flaw", "")), TerminalOnly: in.is("terminal"),
		}
	}
	r.Run, r.Unavailable = &spec.ScriptRun{Status: in.number("status", 0), Skipped: in.is("skipped")}, in.is("unavailable")
	if r.Submission = int64(in.number("of", int(it.Workflow.Submitted.Seq))); dispatch.NeedsBriefing(it) {
		r.Step = it.Workflow.At + 1
	}
	deliveries := it.Queue
	if in.verb == string(spec.DeliveryPrepared) {
		r.Receipt, deliveries = it.Receipt+1, dispatch.Sendable(it)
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
		e.Source, d.Comment, d.Grant = spec.SourceControl, comment, int64(in.number("grant", 0))
		if e.Kind == spec.ControlSubmit {
			d.Session = &spec.SessionReport{Request: &spec.Asking{Kind: spec.RequestVersion, Text: in.text("text", strconv.FormatInt(w.seq, 10))}}
		}
		if e.Kind == spec.ControlLink {
			d.PullRequest = pull
		}
	case "repo":
		e.Source, d.Watch = spec.SourcePoll, &spec.Watch{Name: in.text("name", repo), Since: at("t")}
	default:
		e.Actor, d.CheckRun, d.CheckSuite, d.WorkflowRun, d.Status = "ghost", check, check, check, check
	}
}
