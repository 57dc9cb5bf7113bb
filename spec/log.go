package spec

import "time"

// Log is a part of what an agent has said and run.
type Log struct {
	Lines []LogLine   `json:"lines"`
	Next  LogPosition `json:"next"`           // from where to go on
	More  bool        `json:"more,omitempty"` // there is more to read at once
	// Screen is the text of the agent's terminal with its history, if that was asked for or the agent keeps no transcript.
	Screen string `json:"screen,omitempty"`
}

// LogLine is one message or tool call from an agent's transcript.
type LogLine struct {
	// ID is the same for a line that the transcript repeats. It may be empty.
	ID   string    `json:"id,omitempty"`
	At   time.Time `json:"at,omitzero"`
	Kind LogKind   `json:"kind"`
	Tool string    `json:"tool,omitempty"`
	Text string    `json:"text"` // of a call: its command, or else its input
}

type LogKind string

const (
	LogPrompt LogKind = "prompt" // what the agent was told
	LogSaid   LogKind = "said"
	LogRan    LogKind = "ran"
	LogScreen LogKind = "screen" // what its terminal showed
)

// LogPosition is how far an item's log has been read. The zero value is its beginning.
type LogPosition struct {
	Transcript string `json:"transcript,omitempty"`
	Offset     int64  `json:"offset,omitempty"`
	Ended      int64  `json:"ended,omitempty"` // the launch that was over when it was read to its end
}
