package spec

import "time"

// AgentActor starts the actor of an event that an agent caused.
const AgentActor = "agent:"

// Post is something that the outbox has yet to send: one of Notice, Reaction, Write, Relay, Status, Report and
// Alert is set. Only a write holds free text, so nothing that a commenter or an error said can reach a notice.
type Post struct {
	ID       string    `json:"id"`
	Seq      int64     `json:"seq"` // of the event that caused it
	Created  time.Time `json:"created"`
	Item     Ref       `json:"item"`
	About    Object    `json:"about"` // a reaction goes on it; a notice goes on About.On
	Notice   Notice    `json:"notice,omitempty"`
	Reaction Reaction  `json:"reaction,omitempty"`
	Cause    Cause     `json:"cause,omitempty"`
	Attempts int       `json:"attempts,omitempty"` // the number that the notice states
	Command  Command   `json:"command,omitempty"`  // the command that it names
	Others   []Object  `json:"others,omitempty"`   // the comments or tickets that it lists
	Failures int       `json:"failures,omitempty"` // of the post itself
	Backoff  Wait      `json:"backoff,omitzero"`
	Write    *Write    `json:"write,omitempty"`
	Actor    string    `json:"actor,omitempty"`  // who asked for Write
	Repeat   bool      `json:"repeat,omitempty"` // an earlier run of the same command may have sent it

	Relay  Relay `json:"relay,omitempty"`  // the text is in the event Seq
	Status bool  `json:"status,omitempty"` // the item's status comment is to be brought up to date
	Report bool  `json:"report,omitempty"` // so is the comment on report.issue
	Alert  bool  `json:"alert,omitempty"`  // notify.command is to be run, for Cause

	Mention string    `json:"mention,omitempty"` // the login of the person who is needed
	Request int       `json:"request,omitempty"` // the number of the request that it is about
	Until   time.Time `json:"until,omitzero"`    // the time that a notice states
	Step    string    `json:"step,omitempty"`    // the name of the step that it is about
	Names   []string  `json:"names,omitempty"`   // the workflows that it lists
	Answers []int64   `json:"answers,omitempty"` // the deliveries that a relayed last word answers
}

// Write is a change to GitHub that one of the agent's verbs asks for.
type Write struct {
	// Kind is the event that records the change once GitHub has it: ControlAsk, ControlComment,
	// ControlResolve, ControlEdit, ControlReady, or ControlLink to open a pull request.
	Kind Kind `json:"kind"`
	// ID is for its post. The outbox picks it, to use the same one if the request seems not to be recorded.
	ID string `json:"id"`
	// Key is the same whenever the same command is run again.
	Key  string `json:"key"`
	To   Object `json:"to"`             // a ticket, or the first comment of a review thread
	Text string `json:"text,omitempty"` // of a question or a comment
	Pull Ticket `json:"pull,omitzero"`  // the pull request to open, or what to change in one
}

// IsComment reports whether the write adds a comment, which GitHub would add again if asked twice.
func (w *Write) IsComment() bool { return w.Kind == ControlAsk || w.Kind == ControlComment }

// UnacknowledgedPost is a comment whose caller has not been told the result, and so may ask for it again.
type UnacknowledgedPost struct {
	Key       string    `json:"key"` // its Write's
	ID        string    `json:"id"`  // its Post's
	To        Object    `json:"to"`
	Requested time.Time `json:"requested"`
}
