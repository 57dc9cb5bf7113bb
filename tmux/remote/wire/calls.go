package wire

import (
	"time"

	"loop/spec"
	"loop/spec/config"
	"loop/spec/host"
)

// The calls. Most are those of host.Host.
var (
	Configure  = Call[Settings, None]("configure")
	Survey     = Call[Waiting, Listing]("survey")
	Prepare    = Call[spec.CheckoutPlan, host.Workspace]("prepare")
	Save       = Call[None, None]("save")
	Pushes     = Call[LastSeen, []host.Push]("pushes")
	Remove     = Call[Removal, Removed]("remove")
	Find       = Call[host.LaunchID, *host.Started]("find")
	Launch     = Call[Launching, *host.Started]("launch")
	Run        = Call[host.Script, host.Result]("run")
	Look       = Call[host.Agent, host.Observation]("look")
	Deliver    = Call[host.Agent, host.Observation]("deliver")
	Interrupt  = Call[host.Agent, host.Observation]("interrupt")
	End        = Call[host.Agent, host.Observation]("end")
	Answer     = Call[Answering, None]("answer")
	Release    = Call[host.Agent, None]("release")
	Stale      = Call[None, []spec.Drift]("stale")
	Scrollback = Call[host.LaunchID, string]("scrollback") // of an agent that runs, or that has ended
	Log        = Call[host.Transcript, spec.Log]("log")
	PutImage   = Call[Image, string]("image") // it answers with the file's path
)

// AttachPath takes a stream of Keys, and answers with what the terminal shows.
const AttachPath = "/attach"

// CloneURL is a repository's address at the far end. Git runs GitHelper for it, which opens a stream
// with the line "git SERVICE REPO". The daemon answers "ok" or an error. Any other stream is a verb.
const CloneURL, GitHelper = "loop://github/{repo}.git", "git-remote-loop"

type None struct{}

// Settings is all that a host is told of the daemon's configuration. It holds no GitHub credential.
type Settings struct {
	Item   spec.Ref
	Config *config.Config
	Env    map[string]string // added to the host's own
	// OwnHome says that HOME is the item's alone, so that the agent has to be introduced to it.
	OwnHome bool
	SignIn  []File
}

// File goes under HOME, unless a newer one is there. With no time, it is JSON that is merged into the one there.
type File struct {
	Name    string
	Data    []byte
	Changed time.Time
}

// Waiting, if true, has a survey answer only when it has something new.
type Waiting bool

// Listing is what List and Running return.
type Listing struct {
	Serial  int64 // higher in a later one
	States  map[string]string
	Running []host.Found
}

// LastSeen is the commit at which the item's branch was.
type LastSeen string

type Removal struct{ Force bool }

// Removed says whether the place still holds commits that GitHub lacks.
type Removed struct{ HasSaved bool }

type Launching struct {
	ID  host.LaunchID
	In  host.Workspace
	How host.LaunchSpec
}

type Answering struct {
	Agent  host.Agent
	Answer host.Answer
}

type Image struct {
	Dir, Name string // the workspace's, and the file's
	Data      []byte
}

// Keys is input for an attached terminal, or its new size. The first also says what to attach to.
type Keys struct {
	Typed      []byte `json:",omitempty"`
	Rows, Cols uint16 `json:",omitempty"`

	Nonce, Term string `json:",omitempty"`
	ReadOnly    bool   `json:",omitempty"`
}
