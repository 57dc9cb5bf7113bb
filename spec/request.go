package spec

import "time"

// RequestKind is what an agent has asked a person for.
type RequestKind string

const (
	RequestPermission RequestKind = "permission" // to use a tool
	RequestQuestion   RequestKind = "question"   // an answer, chosen from options or in free words
	RequestPlan       RequestKind = "plan"       // to leave the agent's plan mode and do the work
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

// Fault is an error of the model's service that ended a turn, as the agent's transcript or hook classes it.
type Fault struct {
	Kind   FaultKind `json:"kind"`
	Status int       `json:"status,omitempty"` // of the HTTP answer, if that is known
	Resets time.Time `json:"resets,omitzero"`  // when a limit ends, if that is known
}

type FaultKind string

const (
	FaultPassing FaultKind = "passing"  // an overload, a server's error or a lost connection
	FaultLimit   FaultKind = "limit"    // a rate limit or a usage limit
	FaultSignIn  FaultKind = "sign-in"  // the account is refused, or has no credit
	FaultRefused FaultKind = "rejected" // the service will not take this request, however often it is sent
)
