package spec

import "time"

// RequestKind is what an agent has asked a person for.
type RequestKind string

const (
	RequestPermission RequestKind = "permission" // to use a tool
	RequestQuestion   RequestKind = "question"   // an answer, chosen from options or in free words
	RequestPlan       RequestKind = "plan"       // to leave the agent's plan mode and do the work
	RequestVersion    RequestKind = "version"    // to end a step of a workflow with this text
)

// Asking is a request as the agent made it.
type Asking struct {
	// ID is the Host's name for it. No other request of any launch has the same.
	ID   string      `json:"id"`
	Kind RequestKind `json:"kind"`
	Tool string      `json:"tool,omitempty"`
	// Text is all that a permission would let happen: a shell command, or else the tool's input as indented JSON. Of a plan, it is the plan.
	Text      string     `json:"text,omitempty"`
	Questions []Question `json:"questions,omitempty"`
	// Flaw is set if Text does not show exactly what would be allowed.
	Flaw Flaw `json:"flaw,omitempty"`
	// TerminalOnly says that no hook waits for a verdict, so only a person at the terminal can give one.
	TerminalOnly bool `json:"terminal_only,omitempty"`
}

// Flaw is why a request cannot be allowed from GitHub.
type Flaw string

const (
	FlawTooLong Flaw = "too-long"
	FlawHidden  Flaw = "hidden-characters"
	FlawMasked  Flaw = "masked"
)

type Question struct {
	Text     string   `json:"text"`
	Options  []Option `json:"options,omitempty"`
	Multiple bool     `json:"multiple,omitempty"` // more than one option may be chosen
}

type Option struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// Verdict is what becomes of a request.
type Verdict string

const (
	VerdictAllow  Verdict = "allow"  // of a permission or a plan
	VerdictDeny   Verdict = "deny"   // of any kind; the model is told why
	VerdictAnswer Verdict = "answer" // of a question
	VerdictLeave  Verdict = "leave"  // no verdict: the agent is to show its own dialog
)

// Request is something that waits, or has waited, for a person's answer. An item numbers its requests R1, R2 and so on.
type Request struct {
	Number  int         `json:"number"`
	Seq     int64       `json:"seq"`    // of the event that has its text
	Opened  int64       `json:"opened"` // the seq of the event that opened it, which for a version comes after its check
	ID      string      `json:"id,omitempty"`
	Kind    RequestKind `json:"kind"`
	Digest  string      `json:"digest,omitempty"` // of a permission's tool and text
	Flaw    Flaw        `json:"flaw,omitempty"`
	Version int         `json:"version,omitempty"` // its number among its step's

	TerminalOnly bool `json:"terminal_only,omitempty"`

	Relayed bool   `json:"relayed,omitempty"` // it was to be posted
	Post    string `json:"post,omitempty"`    // the id of its post, until the outbox has finished with that
	Posted  Moment `json:"posted,omitzero"`   // the comment that shows it

	Verdict Verdict `json:"verdict,omitempty"`
	Reply   int64   `json:"reply,omitempty"`  // the delivery whose text goes with the verdict
	Cause   Cause   `json:"cause,omitempty"`  // of a denial that is loop's own, or why a version needs approval
	Handed  bool    `json:"handed,omitempty"` // no more is to be said to the agent about it

	// Closed is when it got its verdict or was withdrawn, and ClosedSeq the event that did it.
	Closed    Moment    `json:"closed,omitzero"`
	Ended     time.Time `json:"ended,omitzero"` // when the agent ceased to wait with it
	ClosedSeq int64     `json:"closed_seq,omitempty"`
}

func (q *Request) IsOpen() bool { return q.ClosedSeq == 0 }

// IsShown reports whether its ticket has it, or is about to.
func (q *Request) IsShown() bool { return q.Post != "" || !q.Posted.Time.IsZero() }

// Moment is when something happened on GitHub, and the comment that did it, if one did.
type Moment struct {
	Comment Object    `json:"comment,omitzero"`
	Time    time.Time `json:"time"`
}

// Before reports whether m is known to be the earlier. Times are in whole seconds, but the ids of conversation comments rise.
func (m Moment) Before(other Moment) bool {
	if m.Comment.Kind == ObjectComment && other.Comment.Kind == ObjectComment {
		return m.Comment.ID < other.Comment.ID
	}
	return !m.Time.IsZero() && m.Time.Before(other.Time)
}

// Target is what the words after a verdict's command say about its request.
type Target struct {
	Request int  `json:"request,omitempty"`
	Version int  `json:"version,omitempty"`
	Always  bool `json:"always,omitempty"`
	// Mentioned is a request that its note speaks of. That chooses none, but rules out every other.
	Mentioned int `json:"mentioned,omitempty"`
	// Unprefixed says that Request was a bare number, which can also mean a version.
	Unprefixed bool `json:"unprefixed,omitempty"`
}

// Grant is a permission that a person has given for good: one exact use of a tool, in one repository.
type Grant struct {
	ID      int64  `json:"id"` // the seq of the comment that gave it
	Repo    string `json:"repo"`
	Digest  string `json:"digest"`
	Request int64  `json:"request"` // the seq of the event that has its text
	By      string `json:"by"`
}

// RequestChange is a step in the life of a request. With a person's verdict, Detail.Pending is their comment.
type RequestChange string

var (
	RequestMade      = declare(ChangeRequest, "opened", Waiting, "the agent asks a person")
	RequestAllowed   = declare(ChangeRequest, "allowed", Good, "a person has allowed it")
	RequestGranted   = declare(ChangeRequest, "granted", Good, "it is allowed, as a person once allowed it for good")
	RequestDenied    = declare(ChangeRequest, "denied", Noted, "a person has denied it")
	RequestReplied   = declare(ChangeRequest, "answered", Good, "a person has answered it")
	RequestTaken     = declare(ChangeRequest, "taken", Noted, "the agent stays in its plan mode, since only its workflow ends the step")
	RequestLeft      = declare(ChangeRequest, "left", Noted, "it is left to the terminal, as ticket.relay is off")
	RequestAtPane    = declare(ChangeRequest, "terminal-only", Noted, "it can now be answered only at the terminal")
	RequestHanded    = declare(ChangeRequest, "handed", Routine, "the agent has the verdict")
	RequestWithdrawn = declare(ChangeRequest, "closed", Noted, "it is no longer open")

	VerdictKept    = declare(Track, "verdict-kept", Routine, "the command waits until a request's post is known")
	VerdictsTaken  = declare(Track, "verdicts-taken", Routine, "the commands that waited for a request's post are run")
	GrantAdded     = declare(Track, "grant", Good, "the same request is allowed in this repository from now on")
	GrantRevoked   = declare(Track, "grant-revoked", Noted, "the grant no longer holds")
	NoSuchGrant    = declare(Ignore, "no-such-grant", Noted, "there is no such grant")
	NothingAsked   = declare(Ignore, "nothing-asked", Waiting, "no request had been posted when it was written")
	NoLongerOpen   = declare(Ignore, "no-longer-open", Waiting, "the request that it answers was no longer open")
	NameTheRequest = declare(Ignore, "name-the-request", Waiting, "several requests were open, and it names none")
	NotShownWhole  = declare(Ignore, "not-shown-whole", Waiting, "the request could not be shown exactly, so it cannot be allowed from GitHub")
	OnlyAtTerminal = declare(Ignore, "terminal-only", Waiting, "the request can be answered only at the terminal")
	IsAQuestion    = declare(Ignore, "is-a-question", Waiting, "the request is a question, which takes an answer in words")
	CannotRemember = declare(Ignore, "cannot-remember", Waiting, "the request cannot be allowed for good")

	// NoticeUseCommand has the request's Situation as its cause.
	NoticeUseCommand = declare(Notify, "use-command", Noted, "tell the ticket which command answers the request")
)
