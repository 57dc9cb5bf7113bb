package fake

import (
	"fmt"
	"net/http"
	"strings"
)

// Delete deletes an issue, with its comments and events.
func (is *Issue) Delete(by string) {
	defer is.r.s.lock()()
	is.emit("deleted", by, object{})
	is.remove()
}

// Transfer moves an issue to another repository, and returns it as it is there:
// with a new number, its comments, and those of its labels that exist there.
func (is *Issue) Transfer(by string, to *Repo) *Issue {
	defer is.r.s.lock()()
	moved := to.add(is.author, is.title, is.body, nil)
	moved.created, moved.closed = is.created, is.closed
	moved.labels = filter(is.labels, func(name string) bool { return hasLabel(to.labels, name) })
	for _, c := range is.r.visible(is, false) {
		copied := moved.addComment("comment", &Comment{Author: c.Author, body: c.body})
		copied.created, copied.updated = c.created, c.updated
	}
	moved.addEvent("transferred", by, "")
	is.emit("transferred", by, object{"changes": object{"new_issue": moved.json(), "new_repository": to.json()}})
	moved.emit("opened", by, object{"changes": object{"old_issue": is.json(), "old_repository": is.r.json()}})
	is.movedTo = moved
	is.remove()
	return moved
}

func (is *Issue) remove() {
	r := is.r
	is.gone = true
	r.comments = filter(r.comments, func(c *Comment) bool { return c.on != is })
	r.events = filter(r.events, func(e issueEvent) bool { return e.on != is })
}

// whereItWent answers a request for an issue that is gone, or for anything under it.
func (is *Issue) whereItWent(c call) *answer {
	switch {
	case is.movedTo == nil:
		return refuse(http.StatusGone, "This issue was deleted")
	case is.movedTo.r.hidden:
		return notFound()
	}
	rest := strings.TrimPrefix(c.URL.RequestURI(), "/issues/"+c.PathValue("n"))
	to := fmt.Sprintf("%s/issues/%d%s", is.movedTo.r.apiURL(), is.movedTo.Number, rest)
	if c.Method != http.MethodGet {
		return redirect(http.StatusTemporaryRedirect, to)
	}
	return redirect(http.StatusMovedPermanently, to)
}
