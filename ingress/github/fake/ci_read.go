package fake

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

func (r *Repo) jobs(keep func(*job) bool) []*job {
	var jobs []*job
	for _, run := range r.runs {
		jobs = append(jobs, filter(run.jobs, keep)...)
	}
	return jobs
}

// job returns the check run with that id, of any attempt, or nil.
func (r *Repo) job(id int64) *job {
	for _, run := range r.runs {
		for _, j := range slices.Concat(run.jobs, run.earlier) {
			if j.id == id {
				return j
			}
		}
	}
	return nil
}

func withChecks(handle func(call) *answer) func(call) *answer {
	return func(c call) *answer {
		if !c.checksClosed {
			return handle(c)
		}
		a := refuse(http.StatusForbidden, "Resource not accessible by personal access token")
		a.header.Set("X-Accepted-GitHub-Permissions", "checks=read")
		return a
	}
}

func listAnnotations(c call) *answer {
	j := c.job(c.id())
	if j == nil {
		return notFound()
	}
	return list(c, "", j.Annotations, func(message string) object {
		return object{"path": ".github", "start_line": 1, "end_line": 1, "annotation_level": "failure", "title": "", "message": message}
	})
}

func listCheckRuns(c call) *answer {
	jobs := c.jobs(func(j *job) bool { return j.run.sha == c.PathValue("sha") })
	slices.Reverse(jobs)
	return list(c, "check_runs", jobs, (*job).checkRunJSON)
}

// listStatuses leaves out the combined state, which loop does not read.
func listStatuses(c call) *answer {
	statuses := filter(c.statuses, func(s commitStatus) bool { return s.sha == c.PathValue("sha") })
	return list(c, "statuses", statuses, c.statusJSON)
}

func listRuns(c call) *answer {
	runs := filter(c.runs, func(run *Run) bool {
		return run.app == actionsApp && c.query("head_sha", run.sha) == run.sha && c.query("event", run.event()) == run.event()
	})
	slices.Reverse(runs)
	return list(c, "workflow_runs", runs, (*Run).json)
}

func listJobs(c call) *answer {
	for _, run := range c.runs {
		if run.ID == c.id() && run.app == actionsApp {
			return list(c, "jobs", run.jobs, (*job).actionsJSON)
		}
	}
	return notFound()
}

const logPath = "/job-logs/"

func jobLog(c call) *answer {
	if j := c.job(c.id()); j == nil || j.run.app != actionsApp {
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
		if j := r.job(id); j != nil {
			return &answer{http.StatusOK, http.Header{"Content-Type": {"text/plain"}}, []byte(j.Log)}
		}
	}
	return notFound()
}
