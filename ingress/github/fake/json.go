package fake

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
)

const defaultBranch = "main"

// object is JSON on its way out. go-github's structs would leave out the nulls that GitHub sends.
type object = map[string]any

func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !keep(one) })
}

func each[T any](all []T, render func(T) object) []object {
	objects := []object{}
	for _, one := range all {
		objects = append(objects, render(one))
	}
	return objects
}

func isBot(login string) bool { return strings.HasSuffix(login, "[bot]") }

func userJSON(login string) object {
	if login == "" {
		return nil
	}
	user := object{"login": login, "id": crc32.ChecksumIEEE([]byte(login)), "type": "User"}
	if isBot(login) {
		user["type"] = "Bot"
	}
	return user
}

func labelJSON(name string) object {
	return object{"id": crc32.ChecksumIEEE([]byte(strings.ToLower(name))), "name": name, "color": "ededed"}
}

func (r *Repo) url() string    { return r.s.root + "/" + r.name }
func (r *Repo) apiURL() string { return r.s.root + "/repos/" + r.name }
func (r *Repo) idURL() string  { return fmt.Sprintf("%s/repositories/%d", r.s.root, r.ID) }

func (r *Repo) json() object {
	owner, name, _ := strings.Cut(r.name, "/")
	return object{
		"id": r.ID, "name": name, "full_name": r.name, "owner": userJSON(owner), "html_url": r.url(), "url": r.apiURL(),
		"default_branch": defaultBranch, "has_issues": !r.issuesOff, "private": true, "archived": false,
		"permissions": object{"pull": true, "triage": true, "push": true, "admin": false},
	}
}

func (is *Issue) url() string {
	if is.pull != nil {
		return fmt.Sprintf("%s/pull/%d", is.r.url(), is.Number)
	}
	return fmt.Sprintf("%s/issues/%d", is.r.url(), is.Number)
}

func (is *Issue) state() string {
	if is.closed.IsZero() {
		return "open"
	}
	return "closed"
}

func (is *Issue) mergedAt() any {
	if is.merged {
		return is.closed
	}
	return nil
}

func (is *Issue) json() object {
	o := object{
		"id": is.id, "number": is.Number, "title": is.title, "body": orNull(is.body), "state": is.state(),
		"user": userJSON(is.author), "labels": each(is.labels, labelJSON), "html_url": is.url(),
		"created_at": is.created, "updated_at": is.updated, "closed_at": orNull(is.closed), "repository_url": is.r.apiURL(),
	}
	if is.pull == nil && !is.r.s.options.Quirks.NoDependencySummary {
		o["issue_dependencies_summary"] = is.dependencySummary()
	}
	if is.pull != nil {
		o["draft"], o["pull_request"] = is.pull.Draft, object{"html_url": is.url(), "merged_at": is.mergedAt()}
	}
	return o
}

func (is *Issue) headOwner() string {
	if is.pull.Fork {
		return is.author
	}
	owner, _, _ := strings.Cut(is.r.name, "/")
	return owner
}

// pullJSON is a pull request as lists show it.
func (is *Issue) pullJSON() object {
	home := is.r.json()
	from := home
	if is.pull.Fork {
		from = object{"id": is.r.ID + firstID, "full_name": fmt.Sprintf("%s/%s", is.author, home["name"]), "fork": true}
	}
	o := is.json()
	delete(o, "pull_request")
	delete(o, "repository_url")
	o["id"], o["node_id"], o["merged_at"] = is.pullID, is.nodeID(), is.mergedAt()
	o["head"] = object{"sha": is.pull.Head, "ref": is.pull.Branch, "label": is.headOwner() + ":" + is.pull.Branch, "repo": from}
	o["base"] = object{"sha": is.r.baseCommit(), "ref": is.pull.Base, "repo": home}
	return o
}

func (is *Issue) fullPullJSON() object {
	o := is.pullJSON()
	o["merged"] = is.merged
	return o
}

// singlePullJSON is a pull request that is asked for by its number, which alone says whether it can be merged.
func (is *Issue) singlePullJSON() object {
	o := is.fullPullJSON()
	state := cmp.Or(is.mergeable, "clean")
	o["mergeable"], o["mergeable_state"] = state != "dirty", state
	if state == "unknown" || !is.closed.IsZero() {
		o["mergeable"], o["mergeable_state"] = nil, "unknown"
	}
	return o
}

func (e issueEvent) json() object {
	o := object{"id": e.id, "event": e.kind, "actor": userJSON(e.actor), "created_at": e.at}
	if e.label != "" {
		o["label"] = object{"name": e.label, "color": labelJSON(e.label)["color"]}
	}
	return o
}

func (c *Comment) url() string {
	if c.review != nil {
		return fmt.Sprintf("%s#discussion_r%d", c.on.url(), c.ID)
	}
	return fmt.Sprintf("%s#issuecomment-%d", c.on.url(), c.ID)
}

func (c *Comment) json() object {
	o := object{"id": c.ID, "body": c.body, "user": userJSON(c.Author), "html_url": c.url(), "created_at": c.created, "updated_at": c.updated}
	if c.review == nil {
		o["issue_url"] = fmt.Sprintf("%s/issues/%d", c.on.r.apiURL(), c.on.Number)
		return o
	}
	o["pull_request_url"] = fmt.Sprintf("%s/pulls/%d", c.on.r.apiURL(), c.on.Number)
	at := c.place
	o["pull_request_review_id"], o["path"], o["diff_hunk"] = c.review.ID, at.Path, at.Hunk
	o["line"], o["original_line"], o["side"] = orNull(at.Line), orNull(at.Line), cmp.Or(at.Side, "RIGHT")
	o["start_line"], o["original_start_line"], o["start_side"] = orNull(at.StartLine), orNull(at.StartLine), nil
	if at.StartLine != 0 {
		o["start_side"] = cmp.Or(at.StartSide, at.Side, "RIGHT")
	}
	if c.review.head != c.on.pull.Head {
		o["line"], o["start_line"] = nil, nil // outdated
	}
	if at.Line == 0 { // on a whole file
		delete(o, "line")
		delete(o, "original_line")
	}
	if c.replyTo != 0 {
		o["in_reply_to_id"] = c.replyTo
	}
	return o
}

func (v *Review) json() object {
	o := object{
		"id": v.ID, "state": v.state, "body": v.body, "user": userJSON(v.author), "commit_id": v.head,
		"html_url": fmt.Sprintf("%s#pullrequestreview-%d", v.on.url(), v.ID),
	}
	if v.state != pending {
		o["submitted_at"] = v.submitted
	}
	return o
}
