package spec

import "time"

// Turn follows the agent's turn: its work from a prompt until it waits for the next.
type Turn struct {
	Heard   []Heard     `json:"heard,omitempty"`   // what it has taken since it last finished one
	Posts   []time.Time `json:"posts,omitempty"`   // when it has posted since then
	Typed   bool        `json:"typed,omitempty"`   // a person began it at the terminal
	Ended   time.Time   `json:"ended,omitzero"`    // when the last one did, as the agent said
	Message string      `json:"message,omitempty"` // the digest of that one's last message
	// Prompt is the seq of the event that has its latest prompt, and Cut that of the latest whose turn failed or was interrupted.
	Prompt int64 `json:"prompt,omitempty"`
	Cut    int64 `json:"cut,omitempty"`

	Active  time.Time `json:"active,omitzero"`   // when the agent last showed work
	Stalled bool      `json:"stalled,omitempty"` // that is long ago, and the ticket was told
	// Patience is the time that a worker has to look, after the daemon has missed the end of a wait for the agent.
	Patience  Wait `json:"patience,omitzero"`
	Interrupt Wait `json:"interrupt,omitzero"` // the time that is left to end it, before the agent is restarted

	Fault     Fault `json:"fault,omitzero"`       // that ended the last one
	Faults    int   `json:"faults,omitempty"`     // how many in a row have failed since a person was last told, but for limits
	Limits    int   `json:"limits,omitempty"`     // how many in a row have met a limit
	CarryOn   Wait  `json:"carry_on,omitzero"`    // until the agent is told to take it up again
	LimitTold bool  `json:"limit_told,omitempty"` // the ticket was told of the limit that holds it
}

// Heard is a delivery that a turn has taken.
type Heard struct {
	ID       int64     `json:"id"`
	About    Object    `json:"about"`
	Offered  time.Time `json:"offered"`
	Answered bool      `json:"answered,omitempty"`
}

// UsageLimit holds every item whose agent uses one account of a model's service.
type UsageLimit struct {
	Account string `json:"account"` // the agents' profile
	Wait    Wait   `json:"wait"`
}

// TurnChange is what a turn decision notes or asks for.
type TurnChange string

var (
	TurnTyped       = declare(ChangeTurn, "typed", Routine, "a person has begun a turn at the terminal")
	TurnEnded       = declare(ChangeTurn, "ended", Routine, "the agent has finished a turn")
	TurnFailed      = declare(ChangeTurn, "failed", Bad, "the model's service ended the turn with an error")
	TurnOwed        = declare(ChangeTurn, "carry-on", Noted, "the agent is to take its turn up again")
	TurnTakenUp     = declare(ChangeTurn, "taken-up", Routine, "the wait to take the turn up again is over")
	TurnProgressed  = declare(ChangeTurn, "progressed", Routine, "the agent's activity and tokens are noted")
	TurnUnseen      = declare(ChangeTurn, "unseen", Routine, "loop was away, so the agent is looked at before it is judged")
	TurnToInterrupt = declare(ChangeTurn, "interrupt", Noted, "the agent's turn is to end now")
	TurnInterrupted = declare(ChangeTurn, "interrupted", Noted, "the agent's turn has been ended")
	// TurnAnswered comes with the event that has the answer's address.
	TurnAnswered = declare(ChangeTurn, "answered", Good, "the agent's answer is on GitHub")

	LimitMet  = declare(Track, "usage-limit", Waiting, "every item on this account waits for its usage limit to end")
	LimitOver = declare(Track, "usage-limit-over", Noted, "the account's items no longer wait for its usage limit")

	CarryOn          = declare(Deliver, "carry-on", Good, "the agent is told to take its turn up again")
	CarryOnCancelled = declare(Cancel, "interrupted", Noted, "a person has interrupted the agent, so it is not told to carry on")

	HoldInterrupting = declare(Hold, "interrupting", Routine, "the agent's turn is being ended first")
	HoldUsageLimit   = declare(Hold, "usage-limit", Waiting, "the agent's account has reached a usage limit")

	CannotInterrupt = declare(Ignore, "cannot-interrupt", Waiting, "this kind of agent has no turn that loop could end")

	NoticeStalled    = declare(Notify, "stalled", Waiting, "tell the ticket that the agent has long shown no activity")
	NoticeUsageLimit = declare(Notify, "usage-limit", Waiting, "tell the ticket that it waits for a usage limit to end")
	// NoticeTurnFailed has a FaultKind as its cause.
	NoticeTurnFailed = declare(Notify, "turn-failed", Waiting, "tell the ticket that the model's service needs a person")
)

const (
	Aside  Cause = "aside"  // with a deliver: the comment is no answer to a question, as it is addressed to another person or to loop
	Urgent Cause = "urgent" // with a deliver: it came with an interrupt
)

// Relay is a kind of text of the agent's that loop posts for it.
type Relay string

// MaxRelayed is how many characters of such a text are kept. With its markup, it then fits in a comment.
const MaxRelayed = 30000

var (
	RelayLastWord = declare(RelayText, "last-word", Good, "the agent's last message is to be posted")
	RelayRequest  = declare(RelayText, "request", Waiting, "the agent's request is to be posted")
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
