package spec

// This file has the vocabulary for a ledger that was restored from a backup, and so knows less than its agents.

// Reports from a session worker.
const (
	SessionFound Kind = "session.found" // an agent runs that the ledger does not have; Adopted names it
	SessionAhead Kind = "session.ahead" // the item has had pastes that the ledger does not have, up to Receipt
)

var (
	PastesMissed = declare(Track, "pastes-missed", Waiting, "the agent has had prompts that this ledger lacks, so older events go as possible repeats")
	SecondAgent  = declare(Track, "second-agent", Waiting, "the item already has an agent, so this one is ended")
	AgentAdopted = declare(ChangeSession, "adopted", Noted, "an agent that this ledger did not launch is taken over")
	Overtaken    = declare(Requeue, "overtaken", Waiting, "later pastes hide what became of this one: it goes again, marked as a repeat")
	StopUnknown  = declare(Stop, "unknown-start", Waiting, "work stops, as this ledger lacks the start of its agent")
	CleanupLate  = declare(Cleanup, "before-restore", Noted, "the workspace is to go only if nothing would be lost, as its work may be newer than the request")
)

// StartLost goes with NoticeReopened when it is a restore, not a close, that has left the item without an agent.
const StartLost Cause = "unknown-start"

// Adoption is how a Host knows an agent that another history of the ledger launched.
type Adoption struct {
	Nonce    string `json:"nonce"`
	Seq      int64  `json:"seq,omitempty"`      // of its launch in that history
	Prompted bool   `json:"prompted,omitempty"` // it had been given a prompt
	Host     string `json:"host,omitempty"`     // where it runs; empty means the daemon's own machine
	Beside   bool   `json:"beside,omitempty"`   // the item's own agent runs too
}
