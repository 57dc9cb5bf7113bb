package sim

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"loop/ingress/github/fake"
)

// The conclusions of a job. GitHub reports one that timed out as cancelled, with an annotation.
const (
	passes    = "success"
	fails     = "failure"
	timesOut  = "timed_out"
	cancelled = "cancelled"
)

// builds is what happens to the pull request's commits, with the true record of it.
type builds struct {
	*people
	head      string
	pushes    int
	attempts  []*attempt // in the order in which they started
	conflicts []moment
	conflict  bool    // it has one now
	queued    bool    // it has been in the merge queue
	ejected   *moment // nil if a person took it out
}

// moment is where things stood when something happened.
type moment struct {
	at      time.Time
	changes int   // how many the item had had
	seq     int64 // of the ledger
}

// attempt is one run or re-run of a workflow, or one commit status.
type attempt struct {
	run            *fake.Run // nil for a status
	head, workflow string
	jobs           []*job
	ended          time.Time
}

type job struct {
	moment           // of its end
	of               *attempt
	id               int64
	name, conclusion string // the conclusion is empty while it runs
}

func (j *job) failed() bool { return j.conclusion == fails || j.conclusion == timesOut }

func (b *builds) now() moment { return moment{b.w.hub.Now(), len(b.pull.item.changes), b.w.seq} }

// act has CI, the base or the pull request's author do something.
func (b *builds) act() {
	w := b.w
	w.pass(time.Second) // nothing in CI is quicker than GitHub's clock
	onHead := slices.DeleteFunc(slices.Clone(b.attempts), func(a *attempt) bool { return a.head != b.head || a.run == nil })
	running := slices.IndexFunc(b.attempts, func(a *attempt) bool { return a.ended.IsZero() })
	switch n := w.rand.IntN(100); {
	case running >= 0 && w.chance(0.5):
		b.finish(b.attempts[running])
	case n < 20:
		b.push()
	case n < 28 && !b.conflict:
		w.logf("the base moves, and the pull request conflicts")
		b.repo.PushBase(operator)
		b.pull.SetMergeable("dirty")
		b.conflict, b.conflicts = true, append(b.conflicts, b.now())
	case n < 35 && !b.queued && !b.conflict:
		b.queue()
	case n < 50:
		b.setStatus()
	case n < 70 && len(onHead) > 0 && running < 0:
		w.pass(3 * time.Second) // loop takes results within a second or two of each other for one attempt's
		old := pick(w, onHead...)
		a, jobs := b.plan(old.workflow)
		a.run = old.run
		w.logf("as a re-run of suite %d", a.run.Suite)
		a.run.Rerun(jobs...)
	default:
		b.start()
	}
}

func (b *builds) push() {
	if b.conflict && b.w.chance(0.7) {
		b.pull.SetMergeable("clean")
		b.conflict = false
	}
	b.head = b.pull.Push(operator, "")
	b.pushes++
	b.w.logf("%s pushes %.7s, conflicts: %t", operator, b.head, b.conflict)
	if b.w.chance(0.7) {
		b.start()
	}
}

// start runs a workflow in a new suite, whether or not it has run on the head.
func (b *builds) start() {
	a, jobs := b.plan(pick(b.w, "CI", "CI", "Docs"))
	a.run = b.repo.RunWorkflow(b.head, a.workflow, jobs...)
	b.w.logf("as suite %d", a.run.Suite)
}

// plan records a workflow's next attempt on the head, and returns its jobs for GitHub.
func (b *builds) plan(workflow string) (a *attempt, jobs []fake.Job) {
	names := []string{"test", "lint"}
	if workflow == "Docs" {
		// Jobs of one name can be told apart only once their runs are known, and the fake has no webhook for a run's start.
		if names = []string{"lint"}; b.w.hooks {
			names = []string{"spell"}
		}
	}
	a = b.add(b.head, workflow)
	for _, name := range names {
		jobs = append(jobs, b.addJob(a, name, pick(b.w, passes, passes, passes, fails, fails, fails, timesOut, cancelled, "")))
	}
	return a, jobs
}

func (b *builds) add(head, workflow string) *attempt {
	a := &attempt{head: head, workflow: workflow, ended: b.w.hub.Now()}
	b.attempts = append(b.attempts, a)
	return a
}

func (b *builds) addJob(a *attempt, name, conclusion string) fake.Job {
	b.w.logf("%s/%s on %.7s: %q", a.workflow, name, a.head, conclusion)
	a.jobs = append(a.jobs, &job{moment: b.now(), of: a, name: name, conclusion: conclusion})
	switch conclusion {
	case "":
		a.ended = time.Time{}
	case timesOut:
		return fake.Job{Name: name, Conclusion: cancelled, Annotations: []string{fake.TimedOut}}
	case cancelled:
		return fake.Job{Name: name, Conclusion: cancelled, Annotations: []string{"The operation was canceled."}}
	}
	return fake.Job{Name: name, Conclusion: conclusion}
}

func (b *builds) finish(a *attempt) {
	conclusion := pick(b.w, passes, fails, cancelled)
	b.w.logf("the rest of suite %d: %q", a.run.Suite, conclusion)
	for _, j := range a.jobs {
		if j.conclusion == "" {
			j.moment, j.conclusion = b.now(), conclusion
		}
	}
	a.ended = b.w.hub.Now()
	a.run.Finish(conclusion)
}

// finishAll leaves no job running.
func (b *builds) finishAll() {
	for _, a := range b.attempts {
		if a.ended.IsZero() {
			b.w.pass(time.Second)
			b.finish(a)
		}
	}
}

func (b *builds) setStatus() {
	state := b.addJob(b.add(b.head, "status"), "deploy", pick(b.w, passes, fails)).Conclusion
	if state == fails {
		state = pick(b.w, fails, "error")
	}
	b.repo.SetStatus(b.head, "deploy", state, "")
}

// queue takes the pull request through the merge queue, which ejects it unless a person takes it out first.
func (b *builds) queue() {
	b.queued = true
	conclusion, reason := cancelled, "MANUAL"
	if b.w.chance(0.7) {
		now := b.now()
		conclusion, reason, b.ejected = fails, "CI_FAILURE", &now
	}
	a := b.add("queue", "CI")
	a.run = b.pull.Enqueue(operator, b.addJob(a, "test", conclusion))
	b.w.logf("the pull request leaves the merge queue: %s", reason)
	b.pull.Dequeue(reason)
}

// learnID takes from a result's webhook the id that GitHub has given it.
func (b *builds) learnID(h fake.Webhook) {
	path := map[string]string{"check_run": "check_run.id", "status": "id"}[h.Event]
	if path == "" {
		return
	}
	for _, a := range b.attempts {
		if i := slices.IndexFunc(a.jobs, func(j *job) bool { return j.id == 0 && j.conclusion != "" }); i >= 0 {
			a.jobs[i].id = gjson.GetBytes(h.Body, path).Int()
			return
		}
	}
}

// newer returns the results of the same job, on the same commit, that started after it.
func (b *builds) newer(j *job) (jobs []*job) {
	for _, a := range b.attempts[slices.Index(b.attempts, j.of)+1:] {
		for _, other := range a.jobs {
			if a.head == j.of.head && a.workflow == j.of.workflow && other.name == j.name {
				jobs = append(jobs, other)
			}
		}
	}
	return jobs
}
