package dispatch_test

import "testing"

// The outbox finds what a lost ledger has relayed by the post's id, so that must not depend on the ledger's history.
func TestALastWordKeepsItsIDAfterARestore(t *testing.T) {
	idAfter := func(inputs ...string) string {
		w := &world{t: t}
		w.silently("new relay=yes", "working #7")
		w.silently(inputs...)
		for id, post := range w.state.Changed.Posts {
			if post.Relay != "" {
				return id
			}
		}
		t.Fatalf("nothing is relayed after %q", inputs)
		return ""
	}
	lost := idAfter(`agent.signalled #7 signal=stopped says="Done." ago=0s`)
	// One more event, which takes a second, changes the signal's seq and the time at which it is recorded.
	const other = "agent.signalled #7 signal=started"
	if id := idAfter(other, `agent.signalled #7 signal=stopped says="Done." ago=1s`); id != lost {
		t.Errorf("the same last word has the ids %s and %s", lost, id)
	}
	if idAfter(other, `agent.signalled #7 signal=stopped says="Done." ago=0s`) == lost {
		t.Error("the same words from a later turn have the same id")
	}
	if idAfter(`agent.signalled #7 signal=stopped says="Not done." ago=0s`) == lost {
		t.Error("other words have the same id")
	}
}
