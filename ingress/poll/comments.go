package poll

import (
	"context"
	"path"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"loop/dispatch"
	"loop/spec"
)

const newestFirst = "sort=updated&direction=desc"

// numberIn reads a ticket's number from the end of its API address.
func numberIn(address gjson.Result) int {
	number, _ := strconv.Atoi(path.Base(address.Str)) // 0 makes the event malformed
	return number
}

func isStop(command spec.Command) bool {
	return command == spec.CommandStop || command == spec.CommandPause
}

func (c *cycle) commentsAddress() string {
	return c.path("issues/comments?%s&%s", newestFirst, c.sinceWatch())
}

// readComments reads the conversations of issues and pull requests.
func (c *cycle) readComments(ctx context.Context) error {
	rows, err := c.readUnseen(ctx, &c.cursor.Comments, c.commentsAddress(), "updated_at")
	if err != nil {
		return c.ignoreIfIssuesOff(err)
	}
	return c.addComments(ctx, rows)
}

func (c *cycle) addComments(ctx context.Context, rows []gjson.Result) error {
	for _, row := range rows {
		number, author, body := numberIn(row.Get("issue_url")), row.Get("user"), row.Get("body").Str
		command := c.commandIn(row)
		issue, err := c.issueOf(ctx, row, number, command == spec.CommandStart || command == spec.CommandRestart)
		if err != nil {
			return err
		}
		// Submit every comment as created, even an edited one: only the ledger knows whether it is new.
		created, updated := row.Get("created_at").Time(), row.Get("updated_at").Time()
		e := entry{
			at: created, rank: rankComment, id: row.Get("id").Int(), number: number, from: &c.cursor.Comments,
			steers: dispatch.Steers(c.policy, author.Get("login").Str, body), stops: isStop(command),
		}
		c.add(e, c.newPayload("issue_comment.created", author, fields{"issue": issue, "comment": raw(row)}))
		if created.Before(c.cursor.Cutoff) && updated.After(created) && !updated.Before(c.cursor.Cutoff) {
			e.at = updated
			c.add(e, c.newPayload("issue_comment.edited", author, fields{"issue": issue, "comment": raw(row)}))
		}
		c.noteRelease(command, number)
	}
	return nil
}

// issueOf returns a comment's ticket: in full if the comment starts it, and
// otherwise only what the comment itself says about it, which costs no request.
func (c *cycle) issueOf(ctx context.Context, comment gjson.Result, number int, starts bool) (any, error) {
	if starts {
		c.mayBecomeTracked[number], c.cursor.Exists[number] = true, true
		issue, err := c.object(ctx, c.path("issues/%d", number))
		if err := c.noteIncomplete(ctx, number, err); err != nil || issue.Exists() {
			return raw(issue), err
		}
	}
	address, _, _ := strings.Cut(comment.Get("html_url").Str, "#")
	issue := fields{"number": number, "html_url": address}
	if path.Base(path.Dir(address)) == "pull" {
		issue["pull_request"] = fields{"html_url": address}
	}
	return issue, nil
}

// commandIn returns the command that a comment or review gives, or "".
func (c *cycle) commandIn(comment gjson.Result) spec.Command {
	return dispatch.CommandIn(c.policy, comment.Get("user.login").Str, comment.Get("body").Str)
}
