package spec

import "time"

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
