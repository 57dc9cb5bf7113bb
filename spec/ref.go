// Package spec is loop's vocabulary: item refs, events, decisions, policy and
// the state that they fold into. It does nothing and imports only the standard
// library. Its JSON names are the ledger's format: add to them, never rename.
package spec

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Ref names an issue or pull request as "owner/repo#N", in lower case.
type Ref string

// NewRef builds the ref of a number in the repository "owner/name".
func NewRef(repo string, number int) Ref {
	return Ref(strings.ToLower(repo) + "#" + strconv.Itoa(number))
}

// Repo returns "owner/name".
func (r Ref) Repo() string {
	repo, _, _ := strings.Cut(string(r), "#")
	return repo
}

func (r Ref) Number() int {
	_, number, _ := strings.Cut(string(r), "#")
	n, _ := strconv.Atoi(number) // 0 for the empty ref
	return n
}

// FileName is the item as one element of a path: "owner+repo+7".
func (r Ref) FileName() string { return strings.NewReplacer("/", "+", "#", "+").Replace(string(r)) }

// Branch is the item's git branch under the default workspace.branch.
func (r Ref) Branch() string { return "loop/" + strconv.Itoa(r.Number()) }

// FillIn puts the item's number in place of {number} in a branch's name, a document's path or a step's prompt.
func (r Ref) FillIn(text string) string {
	return strings.ReplaceAll(text, "{number}", strconv.Itoa(r.Number()))
}

// ObjectKind is the kind of an Object. GitHub numbers each kind apart, so ids of different kinds may be equal.
type ObjectKind string

// The things that can be linked to or reacted on.
const (
	ObjectTicket        ObjectKind = "ticket" // the issue or pull request itself
	ObjectComment       ObjectKind = "issue_comment"
	ObjectInlineComment ObjectKind = "pull_request_review_comment"
	ObjectReview        ObjectKind = "pull_request_review"
)

// Object is a ticket, or a comment or review on it. It holds no free text, so
// a link made from it is safe to post.
type Object struct {
	Kind ObjectKind `json:"kind"`
	On   Ref        `json:"on"`
	ID   int64      `json:"id,omitempty"`
}

var anchors = map[ObjectKind]string{
	ObjectComment:       "issuecomment-",
	ObjectInlineComment: "discussion_r",
	ObjectReview:        "pullrequestreview-",
}

// URL rebuilds the object's address under a web root such as "https://github.com".
func (o Object) URL(webRoot string) string {
	section := "issues" // GitHub redirects it for a pull request
	if o.Kind == ObjectInlineComment || o.Kind == ObjectReview {
		section = "pull"
	}
	link := fmt.Sprintf("%s/%s/%s/%d", strings.TrimSuffix(webRoot, "/"), o.On.Repo(), section, o.On.Number())
	if anchor, ok := anchors[o.Kind]; ok {
		link += fmt.Sprintf("#%s%d", anchor, o.ID)
	}
	return link
}

// Key is the identity of the event that first brings a comment or review.
func (o Object) Key() string { return string(o.Kind) + ":" + strconv.FormatInt(o.ID, 10) }

const repoSyntax = `[A-Za-z0-9_][A-Za-z0-9_-]*/[A-Za-z0-9._-]+`

var (
	repoPattern   = regexp.MustCompile(`^` + repoSyntax + `$`)
	refPattern    = regexp.MustCompile(`^(?:(` + repoSyntax + `)#|#)?([1-9][0-9]{0,8})$`)
	pathPattern   = regexp.MustCompile(`^/(` + repoSyntax + `)/(?:issues|pull)/([1-9][0-9]{0,8})(?:/.*)?$`)
	anchorPattern = regexp.MustCompile(`^(issuecomment-|discussion_r|r|pullrequestreview-)([0-9]{1,18})$`)
)

// ValidRepo reports whether name is "owner/name", and so safe in a path or URL.
func ValidRepo(name string) bool {
	return repoPattern.MatchString(name) && !strings.HasSuffix(name, "/.") && !strings.HasSuffix(name, "/..")
}

// ParseObject reads what a person types for <issue>: "owner/repo#N", the URL of
// an issue, pull request, comment or review, or a bare number if repos has one entry.
func ParseObject(text string, repos []string) (Object, error) {
	text = strings.TrimSpace(text)
	object := Object{Kind: ObjectTicket}
	match := refPattern.FindStringSubmatch(text)
	if match == nil {
		address := text
		if !strings.Contains(address, "://") {
			address = "https://" + address
		}
		if u, err := url.Parse(address); err == nil {
			match = pathPattern.FindStringSubmatch(u.Path)
			object = parseAnchor(u.Fragment)
		}
	}
	if match == nil || match[1] != "" && !ValidRepo(match[1]) {
		return Object{}, fmt.Errorf("%q is not an issue: write owner/repo#7, its URL or its number", text)
	}
	repo := match[1]
	number, _ := strconv.Atoi(match[2]) // the pattern bounds it
	switch {
	case repo != "": // the text names it
	case len(repos) == 1:
		repo = repos[0]
	case len(repos) == 0:
		return Object{}, fmt.Errorf("%q names no repository: write owner/repo#%d", text, number)
	default:
		return Object{}, fmt.Errorf("%q could be in any of %s: write %s", text, strings.Join(repos, ", "), NewRef(repos[0], number))
	}
	object.On = NewRef(repo, number)
	return object, nil
}

func parseAnchor(fragment string) Object {
	match := anchorPattern.FindStringSubmatch(fragment)
	if match == nil {
		return Object{Kind: ObjectTicket}
	}
	id, _ := strconv.ParseInt(match[2], 10, 64) // the pattern bounds it
	for kind, anchor := range anchors {
		if anchor == match[1] {
			return Object{Kind: kind, ID: id}
		}
	}
	return Object{Kind: ObjectInlineComment, ID: id} // "#r123", from the files tab
}

// ParseRef is ParseObject for callers that want only the ticket.
func ParseRef(text string, repos []string) (Ref, error) {
	object, err := ParseObject(text, repos)
	return object.On, err
}
