package fake

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// call is a request under a repository, made with the server's lock held.
type call struct {
	*Repo
	*http.Request
	form form // of a write
}

func (c call) query(name, fallback string) string { return cmp.Or(c.URL.Query().Get(name), fallback) }

func (c call) id() int64 {
	id, _ := strconv.ParseInt(c.PathValue("id"), 10, 64) // 0 matches nothing
	return id
}

func (c call) issueInPath() *Issue {
	n, _ := strconv.Atoi(c.PathValue("n")) // 0 matches nothing
	return c.issue(n)
}

// isTurnedOff reports that the issue is out of sight because issues are turned off.
func (is *Issue) isTurnedOff() bool { return is.r.issuesOff && is.pull == nil }

func issuesGone() *answer { return refuse(http.StatusGone, "Issues are disabled for this repo") }

func withIssues(handle func(call) *answer) func(call) *answer {
	return func(c call) *answer {
		if c.issuesOff && c.s.options.Quirks.IssuesOffIsGone {
			return issuesGone()
		}
		return handle(c)
	}
}

func onIssue(handle func(call, *Issue) *answer) func(call) *answer {
	return func(c call) *answer {
		switch is := c.issueInPath(); {
		case is == nil:
			return notFound()
		case is.gone:
			return is.whereItWent(c)
		case is.isTurnedOff():
			return issuesGone()
		default:
			return handle(c, is)
		}
	}
}

func onPull(handle func(call, *Issue) *answer) func(call) *answer {
	return func(c call) *answer {
		if is := c.issueInPath(); is != nil && is.pull != nil {
			return handle(c, is)
		}
		return notFound()
	}
}

func onComment(inline bool, handle func(call, *Comment) *answer) func(call) *answer {
	return func(c call) *answer {
		for _, comment := range c.visible(nil, inline) {
			if comment.ID == c.id() {
				return handle(c, comment)
			}
		}
		return notFound()
	}
}

// list answers with one page of rows: under key, or bare if that is empty.
func list[T any](c call, key string, rows []T, render func(T) object) *answer {
	size, _ := strconv.Atoi(c.query("per_page", "30"))
	number, _ := strconv.Atoi(c.query("page", "1"))
	size, number = min(max(size, 1), 100), min(max(number, 1), len(rows)+1)
	from := min((number-1)*size, len(rows))
	to := min(from+size, len(rows))
	var body any = each(rows[from:to], render)
	if key != "" {
		body = object{key: body, "total_count": len(rows)}
	}
	a := reply(http.StatusOK, body)
	if to < len(rows) {
		link := func(number int, rel string) string {
			query := c.URL.Query()
			query.Set("page", strconv.Itoa(number))
			return fmt.Sprintf("<%s%s?%s>; rel=%q", c.idURL(), c.URL.Path, query.Encode(), rel)
		}
		a.header.Set("Link", link(number+1, "next")+", "+link((len(rows)+size-1)/size, "last"))
	}
	return a
}

// stamps are what lists sort and filter by.
type stamps struct {
	id               int64
	created, updated time.Time
}

func (is *Issue) stamps() stamps  { return stamps{is.id, is.created, is.updated} }
func (c *Comment) stamps() stamps { return stamps{c.ID, c.created, c.updated} }

// sortedList sorts rows in place and answers with a page of those updated since.
func sortedList[T interface{ stamps() stamps }](c call, rows []T, render func(T) object, since, sort, direction string) *answer {
	if since != "" {
		from, err := time.Parse(time.RFC3339, since)
		if err != nil {
			return invalid("since", "The since parameter needs to be in ISO 8601 format")
		}
		if c.s.options.Quirks.SinceExclusive {
			from = from.Add(time.Second)
		}
		rows = filter(rows, func(row T) bool { return !row.stamps().updated.Before(from) })
	}
	slices.SortFunc(rows, func(a, b T) int {
		x, y := a.stamps(), b.stamps()
		byTime := map[string]int{"created": x.created.Compare(y.created), "updated": x.updated.Compare(y.updated)}
		return cmp.Or(byTime[sort], cmp.Compare(x.id, y.id))
	})
	if sort != "" && direction == "desc" {
		slices.Reverse(rows)
	}
	return list(c, "", rows, render)
}

func (c call) wantsState(is *Issue) bool {
	state := c.query("state", "open")
	return state == "all" || state == is.state()
}

func listIssues(c call) *answer {
	rows := filter(c.issues, func(is *Issue) bool {
		lacks := func(name string) bool { return name != "" && !hasLabel(is.labels, name) }
		return !is.gone && !is.isTurnedOff() && c.wantsState(is) && !slices.ContainsFunc(strings.Split(c.query("labels", ""), ","), lacks)
	})
	return sortedList(c, rows, (*Issue).json, c.query("since", ""), c.query("sort", "created"), c.query("direction", "desc"))
}

func listPulls(c call) *answer {
	rows := filter(c.issues, func(is *Issue) bool {
		if is.pull == nil || !c.wantsState(is) || c.query("base", is.pull.Base) != is.pull.Base {
			return false
		}
		owner, branch, qualified := strings.Cut(c.query("head", ""), ":") // a bare branch is ignored
		return !qualified || strings.EqualFold(owner, is.headOwner()) && branch == is.pull.Branch
	})
	sort, direction := c.query("sort", "created"), "asc"
	if sort == "created" {
		direction = "desc"
	}
	return sortedList(c, rows, (*Issue).pullJSON, "", sort, c.query("direction", direction))
}

func listComments(c call, on *Issue, inline bool) *answer {
	rows := c.visible(on, inline)
	if on == nil {
		latest := c.s.now().Add(-c.s.options.Quirks.Lag)
		rows = filter(rows, func(row *Comment) bool {
			return !row.on.isTurnedOff() && (c.s.options.Quirks.Lag == 0 || !row.published.After(latest))
		})
	}
	sort := c.query("sort", "")
	if on != nil && !inline {
		sort = "" // one issue's comments always come by id
	}
	return sortedList(c, rows, (*Comment).json, c.query("since", ""), sort, c.query("direction", "asc"))
}

func getComment(c call, comment *Comment) *answer {
	return c.withBodyHTML(comment.json(), comment.body)
}

func getReview(c call, is *Issue) *answer {
	for _, review := range is.reviews {
		if review.ID == c.id() {
			return c.withBodyHTML(review.json(), review.body)
		}
	}
	return notFound()
}

func listEvents(c call) *answer {
	rows := filter(c.events, func(e issueEvent) bool { return !e.on.isTurnedOff() })
	slices.Reverse(rows)
	return list(c, "", rows, func(e issueEvent) object {
		o := e.json()
		o["issue"] = e.on.json()
		return o
	})
}

func listIssueEvents(c call, is *Issue) *answer {
	return list(c, "", filter(c.events, func(e issueEvent) bool { return e.on == is }), issueEvent.json)
}

func listReviews(c call, is *Issue) *answer {
	rows := filter(is.reviews, func(v *Review) bool { return v.state != pending || v.author == c.s.options.Login })
	return list(c, "", rows, (*Review).json)
}

func getLabel(c call) *answer {
	if name := c.PathValue("name"); hasLabel(c.labels, name) {
		return reply(http.StatusOK, labelJSON(name))
	}
	return notFound()
}
