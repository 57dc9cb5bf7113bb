package fake

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Job is one job of a workflow run, and so one check run.
type Job struct {
	Name       string
	Conclusion string // empty while it runs
	Log        string
}

// Run is a workflow run, with its check suite.
type Run struct {
	ID, Suite int64

	r         *Repo
	name, sha string
	attempt   int
	jobs      []*job
	updated   time.Time
}

type job struct {
	Job
	id        int64
	run       *Run
	completed time.Time
}

type commitStatus struct {
	id                               int64
	sha, context, state, description string
	at                               time.Time
}

// RunWorkflow starts a workflow on a commit. It is complete once every job has a conclusion.
func (r *Repo) RunWorkflow(sha, name string, jobs ...Job) *Run {
	defer r.s.lock()()
	run := &Run{ID: r.s.nextID("run"), Suite: r.s.nextID("suite"), r: r, name: name, sha: sha}
	r.runs = append(r.runs, run)
	run.start(jobs)
	return run
}

// Rerun starts the next attempt, with new jobs.
func (run *Run) Rerun(jobs ...Job) {
	defer run.r.s.lock()()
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
	run.jobs = nil
	for _, j := range jobs {
		run.jobs = append(run.jobs, &job{Job: j, id: run.r.s.nextID("job"), run: run})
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
			r.emit("check_run", "completed", "", object{"check_run": j.json()})
		}
	}
	if run.conclusion() != "" {
		r.emit("check_suite", "completed", "", object{"check_suite": run.suiteJSON()})
		r.emit("workflow_run", "completed", "", object{"workflow_run": run.json()})
	}
}

func (run *Run) conclusion() string {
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
	o["head_branch"], o["updated_at"] = nil, run.updated
	for _, is := range run.ownPulls() {
		o["head_branch"] = is.pull.Branch
	}
	return o
}

func (run *Run) url() string { return fmt.Sprintf("%s/actions/runs/%d", run.r.url(), run.ID) }

func (run *Run) json() object {
	o := run.suiteJSON()
	o["id"], o["name"], o["html_url"] = run.ID, run.name, run.url()
	o["run_attempt"], o["check_suite_id"] = run.attempt, run.Suite
	return o
}

// json is the job as a check run, with the few fields that the Actions API adds.
func (j *job) json() object {
	o := j.run.commonJSON(j.id, j.Conclusion)
	o["name"], o["html_url"], o["completed_at"] = j.Name, fmt.Sprintf("%s/job/%d", j.run.url(), j.id), orNull(j.completed)
	o["output"] = object{"title": nil, "summary": nil}
	o["check_suite"], o["app"] = object{"id": j.run.Suite}, object{"slug": "github-actions"}
	o["run_id"], o["run_attempt"] = j.run.ID, j.run.attempt
	return o
}

func (r *Repo) statusJSON(s commitStatus) object {
	return object{
		"id": s.id, "context": s.context, "state": s.state, "description": orNull(s.description),
		"target_url": fmt.Sprintf("%s/ci/%d", r.s.root, s.id), "created_at": s.at, "updated_at": s.at,
	}
}

func (r *Repo) jobs(keep func(*job) bool) []*job {
	var jobs []*job
	for _, run := range r.runs {
		jobs = append(jobs, filter(run.jobs, keep)...)
	}
	return jobs
}

func listCheckRuns(c call) *answer {
	if c.checksClosed {
		a := refuse(http.StatusForbidden, "Resource not accessible by personal access token")
		a.header.Set("X-Accepted-GitHub-Permissions", "checks=read")
		return a
	}
	jobs := c.jobs(func(j *job) bool { return j.run.sha == c.PathValue("sha") })
	slices.Reverse(jobs)
	return list(c, "check_runs", jobs, (*job).json)
}

// listStatuses leaves out the combined state, which loop does not read.
func listStatuses(c call) *answer {
	statuses := filter(c.statuses, func(s commitStatus) bool { return s.sha == c.PathValue("sha") })
	return list(c, "statuses", statuses, c.statusJSON)
}

func listRuns(c call) *answer {
	runs := filter(c.runs, func(run *Run) bool { return c.query("head_sha", run.sha) == run.sha })
	slices.Reverse(runs)
	return list(c, "workflow_runs", runs, (*Run).json)
}

func listJobs(c call) *answer {
	jobs := c.jobs(func(j *job) bool { return j.run.ID == c.id() })
	if len(jobs) == 0 {
		return notFound()
	}
	return list(c, "jobs", jobs, (*job).json)
}

const logPath = "/job-logs/"

func jobLog(c call) *answer {
	if len(c.jobs(func(j *job) bool { return j.id == c.id() })) == 0 {
		return notFound()
	}
	return redirect(http.StatusFound, fmt.Sprintf("%s%s%d", c.s.logRoot, logPath, c.id()))
}

// download is the storage host, which refuses credentials that are not its own.
func (s *Server) download(req *http.Request) *answer {
	if req.Header.Get("Authorization") != "" {
		return refuse(http.StatusUnauthorized, "")
	}
	id, _ := strconv.ParseInt(strings.TrimPrefix(req.URL.Path, logPath), 10, 64) // 0 matches no job
	for _, r := range s.repos {
		if jobs := r.jobs(func(j *job) bool { return j.id == id }); len(jobs) > 0 {
			return &answer{http.StatusOK, http.Header{"Content-Type": {"text/plain"}}, []byte(jobs[0].Log)}
		}
	}
	return notFound()
}
