package dispatch

import (
	"cmp"
	"slices"

	"loop/spec"
)

func (s *State) applyRequest(it *spec.Item, e *spec.Event, d *spec.Decision) {
	change := spec.RequestChange(d.Reason)
	if change == spec.RequestMade && d.Detail.Step != "" {
		it.Workflow.Versions = d.Detail.Attempts
		it.Requests = append(withoutOldRequests(it.Requests), spec.Request{
			Number: d.Detail.Request, Seq: d.Detail.Event, Opened: e.Seq, Kind: spec.RequestVersion, Version: d.Detail.Attempts, Cause: d.Detail.Cause,
		})
		return
	}
	if change == spec.RequestMade {
		asking := e.Data.Session.Request
		it.Requests = append(withoutOldRequests(it.Requests), spec.Request{
			Number: d.Detail.Request, Seq: e.Seq, Opened: e.Seq, ID: asking.ID, Kind: asking.Kind, Flaw: asking.Flaw, TerminalOnly: asking.TerminalOnly,
			Digest: digestOf(asking.Tool + "\x00" + asking.Text),
		})
		return
	}
	q := RequestNumbered(it, d.Detail.Request)
	switch change {
	case spec.RequestLeft:
		q.Verdict = spec.VerdictLeave
		return
	case spec.RequestAtPane:
		q.TerminalOnly = true
		if q.IsOpen() {
			q.Verdict = ""
		}
		return
	case spec.RequestAllowed, spec.RequestGranted:
		q.Verdict = spec.VerdictAllow
	case spec.RequestDenied:
		q.Verdict = spec.VerdictDeny
	case spec.RequestTaken:
		q.Verdict, q.Cause = spec.VerdictDeny, cmp.Or(d.Detail.Cause, spec.Cause(change))
	case spec.RequestReplied:
		q.Verdict = spec.VerdictAnswer
	default:
		q.Handed, q.Reply, q.Ended = true, 0, e.At
	}
	if q.IsOpen() {
		q.Closed, q.ClosedSeq = spec.Moment{Time: e.At}, e.Seq
	}
	if message := d.Detail.Pending; message != nil {
		q.Closed = momentOf(*message)
		if message.HasText && q.Verdict != spec.VerdictAllow {
			q.Reply = message.ID
		}
	}
	if q.Kind == spec.RequestVersion { // no hook waits for it
		q.Handed, q.Reply = true, 0
	}
}

// maxClosedRequests is how many an item remembers, to tell which one a late comment meant.
const maxClosedRequests = 8

func withoutOldRequests(requests []spec.Request) []spec.Request {
	surplus := len(requests) - maxClosedRequests
	return slices.DeleteFunc(requests, func(q spec.Request) bool {
		surplus--
		return surplus >= 0 && q.Handed && q.Post == ""
	})
}

// applyRequestPosted notes that the outbox has finished with a request's post.
func applyRequestPosted(it *spec.Item, e *spec.Event, post *spec.Post) {
	q := RequestNumbered(it, post.Request)
	q.Post = ""
	if e.Kind == spec.PostDone {
		q.Posted = spec.Moment{Comment: spec.Object{Kind: spec.ObjectComment, On: post.About.On, ID: e.Data.Post.Comment}, Time: timeOf(e).Time}
	}
}
