package dispatch

import (
	"slices"

	"loop/spec"
)

// Task is what the recorded decisions ask of an item's session worker.
type Task int

// The tasks. Before it reports session.died or session.ended, a worker reports
// all that it can still learn of the open paste and of unconfirmed deliveries:
// whatever is then left is sent again as a possible repeat.
const (
	Rest      Task = iota // there is no process and nothing to do
	Launch                // start the agent of Session.Launch, or adopt it if a crash hid that it was started
	Watch                 // report what the agent does, as the next five tasks also must
	Prepare               // render a prompt for a prefix of Sendable, with the receipt Item.Receipt+1
	Paste                 // make Item.Paste, or finish it as its receipt says
	Interrupt             // end the agent's turn
	Answer                // give the agent the verdict of VerdictDue
	Record                // add Workflow.Record to its document
	End                   // end the agent, unless it is to be parked and is in use again
	Cleanup               // remove the workspace, on the terms of Item.Cleanup
)

// Next returns the task that is due. It depends on no clock: the end of a wait
// is an event like any other.
func Next(it *spec.Item) Task {
	switch {
	case it.Session.End != "":
		return End
	case it.Session.Phase == spec.PhaseLaunching:
		return Launch
	case !it.Turn.Interrupt.IsZero() && (it.Paste == nil || it.Session.Phase == spec.PhaseBlocked):
		return Interrupt
	case isHandingOver(it):
		return Answer
	case it.Paste != nil:
		return Paste
	case it.Session.Live() && it.Workflow.Record != nil:
		return Record
	case it.Session.Live() && it.Hold == "" && slices.ContainsFunc(it.Queue, notPasted):
		return Prepare
	case it.Session.Live():
		return Watch
	case it.Cleanup != "":
		return Cleanup
	}
	return Rest
}

// Waiting returns, in order, the deliveries that are neither pasted nor being pasted.
func Waiting(it *spec.Item) []spec.Delivery {
	return slices.DeleteFunc(slices.Clone(it.Queue), func(d spec.Delivery) bool { return !isWaiting(it, d) })
}

// Sendable is Waiting, but during a pause only up to the last message that came with an interrupt.
func Sendable(it *spec.Item) []spec.Delivery {
	waiting := Waiting(it)
	for it.Status == spec.Paused && len(waiting) > 0 && (!waiting[len(waiting)-1].Urgent || it.Spent.Over != "") {
		waiting = waiting[:len(waiting)-1]
	}
	return waiting
}

// Unconfirmed returns the deliveries that were pasted and not yet consumed.
func Unconfirmed(it *spec.Item) []spec.Delivery {
	return slices.DeleteFunc(slices.Clone(it.Queue), notPasted)
}

func notPasted(d spec.Delivery) bool { return d.State != spec.Pasted }

func isBeingPasted(it *spec.Item, d spec.Delivery) bool {
	return it.Paste != nil && slices.Contains(it.Paste.Deliveries, d.ID)
}

func isWaiting(it *spec.Item, d spec.Delivery) bool { return notPasted(d) && !isBeingPasted(it, d) }
