// Package host is the seam between the ledger's workers and the machine on which agents run.
package host

import (
	"context"
	"errors"
	"syscall"
	"time"

	"loop/spec"
)

// Host does all that touches an agent's machine. Every call may be repeated after
// a lost answer, and carries only plain data. Calls for different items may overlap.
type Host interface {
	Workspaces
	Logs

	// Find returns the agent if it was launched, or nil if it certainly was not.
	// While another agent of the item runs in its place, the error is ErrOtherAgent.
	Find(ctx context.Context, id LaunchID) (*Started, error)
	// Launch starts an agent in a prepared workspace, unless Find would return it or fail.
	Launch(ctx context.Context, id LaunchID, in Workspace, how LaunchSpec) (*Started, error)
	// Run runs a script in an item's workspace, with the environment that its agent gets. A script that
	// fails or runs out of time is no error. What one that passed leaves running, such as a
	// server, lives until an agent is gone that no other Continues, the workspace is removed or the same text is run again.
	Run(ctx context.Context, script Script) (Result, error)
	// List returns a value for each launch, by its nonce, that changes whenever a Look could tell something new.
	List(ctx context.Context) (map[string]string, error)
	// Running returns every agent that runs, whichever ledger launched it.
	Running(ctx context.Context) ([]Found, error)

	// Look returns what an agent is doing, and what is new since its Cursor.
	Look(ctx context.Context, a Agent) (Observation, error)
	// Deliver takes a.Prompt as far as is safe now; call it until there is an Outcome.
	// The agent gets a receipt's text at most once, and never at a dialog.
	Deliver(ctx context.Context, a Agent) (Observation, error)
	// Answer gives a verdict to the hook that waits with a request, and never to another. It types nothing.
	// If the request is no longer open and has not had this verdict, the error is ErrRequestClosed.
	Answer(ctx context.Context, a Agent, answer Answer) error
	// Interrupt ends the agent's turn as far as is safe now; call it until the Observation says Interrupted.
	// It presses no key at a dialog. No prompt that the agent had yet to take is lost or taken twice.
	Interrupt(ctx context.Context, a Agent) (Observation, error)
	// End ends an agent. While it has a Prompt, End may only settle that, and must then be called without one.
	End(ctx context.Context, a Agent) (Observation, error)
	// Release drops what is left of an agent that is Gone, once that has been recorded.
	Release(ctx context.Context, a Agent) error
}

// Workspaces is the part of a Host that keeps the places where agents work.
type Workspaces interface {
	// Prepare returns the item's workspace. It makes one as planned if there is
	// none, and otherwise brings the one that is there up to date if that is safe.
	Prepare(ctx context.Context, plan spec.CheckoutPlan) (Workspace, error)
	// Save keeps a copy of the item's commits that outlives its folder.
	Save(ctx context.Context, item spec.Ref) error
	// Pushes returns the items whose branch on GitHub is not at the commit that
	// seen has for them. Beside an error, it returns what it could learn.
	Pushes(ctx context.Context, seen map[spec.Ref]string) ([]Push, error)
	// Remove deletes the item's workspace, unless that would lose work: then the error
	// says what is there. With force it goes regardless, but its commits stay saved.
	Remove(ctx context.Context, item spec.Ref, force bool) error
}

// The errors that a caller can tell apart.
var (
	ErrNoAnswer      = errors.New("the agent's state is unknown") // the call may have taken effect
	ErrOtherAgent    = errors.New("another agent of the item is running")
	ErrUnavailable   = errors.New("the host is not available") // from Prepare; the text says why
	ErrOffline       = errors.New("git or GitHub is out of reach")
	ErrBusy          = errors.New("another item's fetch of the repository is still under way")
	ErrPullUnread    = errors.New("the pull request could not be read from GitHub")
	ErrBranchClash   = errors.New("git cannot hold both names")
	ErrRequestClosed = errors.New("the request is no longer open")
	ErrNoBase        = errors.New("workspace.base names no branch")
)

// IsDiskFull reports an error that goes away when there is room again.
func IsDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// Workspace is where an item's agent runs. In workspace.mode dir, only Dir is set.
type Workspace struct {
	spec.Checkout
	Dir  string
	Head string // the commit that is checked out
	Fork bool   // the code may be a stranger's
	New  bool   // this call has made it
}

// Push is a commit that an item's branch has moved to on GitHub.
type Push struct {
	Item   spec.Ref
	Commit string
	// ByOthers says that it did not come from the item's checkout. GitHub cannot
	// tell that, since an agent pushes under its operator's name.
	ByOthers bool
}

// LaunchID names one start of an item's agent.
type LaunchID struct {
	Item  spec.Ref
	Seq   int64  // of the event that caused it
	Nonce string // letters and digits, which no other launch of any ledger has
}

// LaunchSpec says how an agent is launched.
type LaunchSpec struct {
	Resume string // the conversation that it is to go on with, if any
	// Profile and Command are the agent. If Profile is empty, it is the one configured for the item's repository.
	Profile string
	Command []string
	Port    int // THE_LOOP_PORT; 0 leaves it unset

	ReadOnly bool // the agent is to change no file, if it has a mode for that. It can still run loop's verbs
	NoPush   bool // pushing is not pre-allowed
}

// Script is a shell script to run beside an agent: a set-up, a check or a teardown.
type Script struct {
	Item    spec.Ref
	Dir     string // the workspace's
	Text    string
	Stdin   string
	Port    int // as in LaunchSpec
	Timeout time.Duration
}

// MaxOutput is how many bytes of a script's output are kept.
const MaxOutput = 16 << 10

// Result is how a script ended.
type Result struct {
	Status   int // its exit status
	TimedOut bool
	Output   string // the last whole lines of stdout and stderr that fit in MaxOutput. It is not masked
}

// Answer is a person's verdict on a request.
type Answer struct {
	Request string // its spec.Asking.ID
	Verdict spec.Verdict
	Reason  string   // of a denial, for the model
	Answers []string // one for each of its questions
}

// Started describes a launched agent. Panes keep it as JSON, so its names are a format.
type Started struct {
	spec.Process
	Resumed  bool          `json:"resumed,omitempty"`
	Head     string        `json:"head,omitempty"`
	Checkout spec.Checkout `json:"checkout,omitzero"`
}

// Found is a running agent, as its Host knows it.
type Found struct {
	ID       LaunchID // its Seq is 0 if the Host keeps nothing under it
	Started  Started
	Prompted bool   // it has been given a prompt
	Host     string // its name in the configuration, unless it is the daemon's own machine
}

// Agent is a launch, with what the ledger knows of it.
type Agent struct {
	LaunchID
	Pane, Profile string // as Started gave them; empty if that was never recorded
	Phase         spec.Phase
	Attached      bool
	Ready         bool // it has been at its input box
	Limits        spec.WatchLimits
	Patterns      *spec.Patterns // if set, they replace the configured ones
	Continues     bool           // its item's work goes on after it, so what the item's scripts have left running stays

	Receipt int64   // of the item's last prompt
	Prompt  *Prompt // the one whose outcome is not yet recorded
	// Cursor is that of the last Observation that was recorded. With any other, all the agent's news comes again.
	Cursor string
}

// Prompt is text on its way to an agent.
type Prompt struct {
	Receipt int64 // above that of every earlier prompt of the item
	Text    string
	Newest  time.Time // dates the latest event in it
	// Fresh says that no earlier call has carried it, so that none of it can have gone in.
	Fresh bool
}

// Ahead tells of prompts that the caller does not know, as after its ledger was restored:
// one with a higher receipt than Agent.Receipt, or another text under that of Agent.Prompt.
type Ahead struct {
	Receipt int64     // the highest that was used
	Newest  time.Time // the latest Prompt.Newest; zero if that is not known
	Unsent  bool      // the last of them is still in the input box
}

// Outcome is what became of a Prompt. It is empty while that is not known, and stays so if the knowledge went with the agent.
type Outcome string

const (
	Submitted Outcome = "submitted"
	Refused   Outcome = "refused" // certainly not submitted, and nobody's fault
	Failed    Outcome = "failed"  // certainly not submitted, because of Observation.Error
)

// Observation is what a call saw.
type Observation struct {
	Gone    bool // the agent's process has ended; Error says how, unless End did it
	Outcome Outcome
	Error   string
	Ahead   Ahead // if it is set, the Prompt goes no further and has no Outcome

	Phase       spec.Phase // empty if the call did not look
	Attached    bool       // a person is watching
	TakesPrompt bool       // it looks ready for one now
	InBox       bool       // the Prompt stands in its input box, and is yet to be submitted
	Forgets     bool       // it may drop a prompt from its history when the turn fails or is interrupted
	Interrupted bool       // from Interrupt: no turn that was running at its first call is running now
	// These three are as they stand, new or not, in each Observation that has a Phase. Usage is also in one that is Gone.
	Requests []spec.Asking // that are open, oldest first. Their text is not masked
	Usage    []spec.Usage  // the running totals of the launch's conversations
	Active   time.Time     // when the agent's hooks or transcripts last showed work; a spinner is not work

	News
	Cursor string

	Wait      time.Duration // until Deliver can go on
	LookAgain bool          // the screen is about to change
}

// News is what an agent's hooks and transcript have said.
type News struct {
	Signals []Signal
	// Conversation and Transcript are the latest known, new or not; empty until a hook has fired.
	Conversation, Transcript string
	// Consumed holds the prompts that the agent has really taken, a person's included.
	Consumed []string
}

// Signal is one firing of a hook, or the end of a turn that only the transcript shows.
type Signal struct {
	Name string
	// ID tells it from the launch's other signals, and is the same when it comes again.
	ID string
	At time.Time
	// Consumed is how many of News.Consumed the agent had taken by then.
	Consumed int

	Message string     // with SignalStopped: the turn's last message, if it had one. It is not masked
	Fault   spec.Fault // with SignalFailed
}

// The names of the signals, as `loop hook` takes them and the ledger records them.
const (
	SignalStarted = "started" // a conversation began or was resumed
	SignalPrompt  = "prompt"  // a prompt was submitted
	SignalStopped = "stopped" // a turn ended
	SignalFailed  = "failed"  // a turn ended in an error of the model's service; it has no SignalStopped
	SignalDialog  = "dialog"  // a dialog opened
)
