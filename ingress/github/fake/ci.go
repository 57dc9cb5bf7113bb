package fake

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"time"
)

// Job is one job of a workflow run, and so one check run.
type Job struct {
	Name       string
	Conclusion string // empty while it runs
	Log        string
	// Annotations are the messages that tell one kind of cancellation from another.
	Annotations []string
}

// TimedOut is the annotation of a job that ran into timeout-minutes, and so concludes "cancelled".
const TimedOut = "The job has exceeded the maximum execution time of 10m0s"

const actionsApp = "github-actions"

// Run is a workflow run, with its check suite.
type Run struct {
	ID, Suite int64

	r                *Repo
	name, sha        string
	app              string // of another app than Actions, there is only the suite
	queueBranch      string // set if the merge queue started it
	attempt          int
	jobs             []*job // of the latest attempt
	earlier          []*job // no list has them, but their logs and annotations stay
	awaitsApproval   bool
	started, updated time.Time
}

type job struct {
	Job
	id                 int64
	run                *Run
	summary            string
	started, completed time.Time
}

type commitStatus struct {
	id                               int64
	sha, context, state, description string
	at                               time.Time
}

// RunWorkflow starts a workflow on a commit. It is complete once every job has a conclusion.
func (r *Repo) RunWorkflow(sha, name string, jobs ...Job) *Run {
	defer r.s.lock()()
	run := r.addRun(sha, actionsApp, name)
	run.start(jobs)
	return run
}

func (r *Repo) addRun(sha, app, name string) *Run {
	run := &Run{ID: r.s.nextID("run"), Suite: r.s.nextID("suite"), r: r, name: name, sha: sha, app: app}
	r.runs = append(r.runs, run)
	return run
}

// AwaitApproval starts a workflow that a person must approve, and that has no jobs until then. Rerun approves it.
func (r *Repo) AwaitApproval(sha, name string) *Run {
	defer r.s.lock()()
	run := r.addRun(sha, actionsApp, name)
	run.awaitsApproval = true
	run.start(nil)
	return run
}

// ReportCheck adds a check run of another app than Actions, with its name as its title.
// An app has one suite on a commit, where only the latest check of a name is listed.
func (r *Repo) ReportCheck(sha, app, name, conclusion, summary string) {
	defer r.s.lock()()
	var suite *Run
	if i := slices.IndexFunc(r.runs, func(run *Run) bool { return run.sha == sha && run.app == app }); i >= 0 {
		suite = r.runs[i]
	} else {
		suite = r.addRun(sha, app, "")
	}
	check := &job{Job: Job{Name: name, Conclusion: conclusion}, id: r.s.nextID("job"), run: suite, summary: summary, started: r.s.now()}
	suite.jobs = append(filter(suite.jobs, func(j *job) bool { return j.Name != name }), check)
	suite.emitResults()
}

// Commit is the commit that the workflow runs on.
func (run *Run) Commit() string { return run.sha }

// Rerun starts the next attempt, with new jobs.
func (run *Run) Rerun(jobs ...Job) {
	defer run.r.s.lock()()
	run.awaitsApproval = false
	run.start(jobs)
}

// Finish concludes the jobs that are still running.
func (run *Run) Finish(conclusion string) {
	defer run.r.s.lock()()
	for _, j := range run.jobs {
		j.Conclusion = cmp.Or(j.Conclusion, conclusion)
	}
	run.emitResults()
}

func (run *Run) start(jobs []Job) {
	run.attempt++
	run.jobs, run.earlier, run.started = nil, append(run.earlier, run.jobs...), run.r.s.now()
	for _, j := range jobs {
		run.jobs = append(run.jobs, &job{Job: j, id: run.r.s.nextID("job"), run: run, started: run.started})
	}
	run.emitResults()
}

func (run *Run) emitResults() {
	r := run.r
	run.updated = r.s.now()
	r.touchPulls(run.sha)
	for _, j := range run.jobs {
		if j.Conclusion != "" && j.completed.IsZero() {
			j.completed = run.updated
			check := j.checkRunJSON()
			check["check_suite"] = object{"id": run.Suite, "head_branch": orNull(run.branch())} // only a webhook names the branch
			r.emit("check_run", "completed", "", object{"check_run": check})
		}
	}
	if run.conclusion() == "" {
		return
	}
	r.emit("check_suite", "completed", "", object{"check_suite": run.suiteJSON()})
	if run.app == actionsApp {
		r.emit("workflow_run", "completed", "", object{"workflow_run": run.json()})
	}
}

func (run *Run) conclusion() string {
	if run.awaitsApproval {
		return "action_required"
	}
	conclusion := "success"
	for _, j := range run.jobs {
		if j.Conclusion == "" {
			return ""
		}
		if conclusion != "failure" && j.Conclusion != "success" && j.Conclusion != "skipped" {
			conclusion = j.Conclusion
		}
	}
	return conclusion
}

// SetStatus sets a commit status: pending, success, failure or error.
func (r *Repo) SetStatus(sha, context, state, description string) {
	defer r.s.lock()()
	status := commitStatus{r.s.nextID("status"), sha, context, state, description, r.s.now()}
	r.statuses = slices.DeleteFunc(r.statuses, func(old commitStatus) bool { return old.sha == sha && old.context == context })
	r.statuses = append(r.statuses, status)
	r.touchPulls(sha)
	payload := r.statusJSON(status)
	at := status.at.Format("2006-01-02T15:04:05-07:00")
	payload["sha"], payload["created_at"], payload["updated_at"] = sha, at, at
	r.emit("status", "", "", payload)
}

func (r *Repo) pullsAt(sha string) []*Issue {
	return filter(r.issues, func(is *Issue) bool { return is.pull != nil && is.pull.Head == sha })
}

func (r *Repo) touchPulls(sha string) {
	if r.s.options.Quirks.CIMovesPull {
		for _, is := range r.pullsAt(sha) {
			is.updated = r.s.now()
		}
	}
}

// commonJSON is what a check run, a suite and a workflow run have in common.
func (run *Run) commonJSON(id int64, conclusion string) object {
	o := object{"id": id, "head_sha": run.sha, "status": "completed", "conclusion": orNull(conclusion)}
	if conclusion == "" {
		o["status"] = "in_progress"
	}
	o["pull_requests"] = each(run.ownPulls(), func(is *Issue) object { return object{"number": is.Number} })
	return o
}

// ownPulls leaves out forks, as CI objects do.
func (run *Run) ownPulls() []*Issue {
	return filter(run.r.pullsAt(run.sha), func(is *Issue) bool { return !is.pull.Fork })
}

func (run *Run) suiteJSON() object {
	o := run.commonJSON(run.Suite, run.conclusion())
	o["head_branch"], o["updated_at"], o["app"] = orNull(run.branch()), run.updated, run.appJSON()
	o["latest_check_runs_count"] = len(run.jobs)
	return o
}

func (run *Run) branch() string {
	if pulls := run.ownPulls(); len(pulls) > 0 {
		return pulls[len(pulls)-1].pull.Branch
	}
	return run.queueBranch
}

func (run *Run) event() string {
	if run.queueBranch != "" {
		return "merge_group"
	}
	return "pull_request"
}

func (run *Run) appJSON() object {
	return object{"id": crc32.ChecksumIEEE([]byte(run.app)), "slug": run.app}
}

func (run *Run) url() string { return fmt.Sprintf("%s/actions/runs/%d", run.r.url(), run.ID) }

func (run *Run) json() object {
	o := run.suiteJSON()
	o["id"], o["name"], o["html_url"] = run.ID, run.name, run.url()
	o["run_attempt"], o["check_suite_id"] = run.attempt, run.Suite
	o["event"], o["workflow_id"], o["run_started_at"] = run.event(), crc32.ChecksumIEEE([]byte(run.name)), run.started
	delete(o, "app")
	delete(o, "latest_check_runs_count")
	return o
}

// commonJSON is what the Checks API and the Actions API both say of a job.
func (j *job) commonJSON() object {
	o := j.run.commonJSON(j.id, j.Conclusion)
	o["name"], o["html_url"] = j.Name, fmt.Sprintf("%s/job/%d", j.run.url(), j.id)
	o["started_at"], o["completed_at"] = j.started, orNull(j.completed)
	return o
}

func (j *job) checkRunJSON() object {
	o := j.commonJSON()
	output := object{"title": nil, "summary": orNull(j.summary), "annotations_count": len(j.Annotations)}
	o["check_suite"], o["app"], o["output"] = object{"id": j.run.Suite}, j.run.appJSON(), output
	if j.run.app != actionsApp {
		output["title"], o["html_url"] = j.Name, fmt.Sprintf("%s/runs/%d", j.run.r.url(), j.id)
	}
	return o
}

func (j *job) actionsJSON() object {
	o := j.commonJSON()
	o["run_id"], o["run_attempt"] = j.run.ID, j.run.attempt
	delete(o, "pull_requests")
	return o
}

func (r *Repo) statusJSON(s commitStatus) object {
	return object{
		"id": s.id, "context": s.context, "state": s.state, "description": orNull(s.description),
		"target_url": fmt.Sprintf("%s/ci/%d", r.s.root, s.id), "created_at": s.at, "updated_at": s.at,
	}
}
