package spec

import (
	"cmp"
	"regexp"
)

// NotesDir is a folder in every checkout that git ignores, for the texts that
// an agent posts and the images that it is given.
const NotesDir = ".loop"

// CheckoutPlan says what an item's checkout is made from, if it has none yet.
type CheckoutPlan struct {
	Item   Ref    `json:"item"`
	Branch string `json:"branch"`         // the item's own branch, unless PullBranch is set
	Base   string `json:"base,omitempty"` // empty: the repository's default branch
	Dir    string `json:"dir,omitempty"`  // a shared folder that is used in place of a checkout

	// Pull is the pull request whose head the work starts from, if there is one.
	Pull Ref `json:"pull,omitempty"`
	// PullBranch is where a push updates Pull. It is empty if no push should.
	PullBranch string `json:"pull_branch,omitempty"`
	PullRepo   string `json:"pull_repo,omitempty"` // the fork that has PullBranch
	Fork       bool   `json:"fork,omitempty"`      // the code may be a stranger's
	// AuthorsFork says that PullRepo belongs to the author of Pull.
	AuthorsFork bool `json:"authors_fork,omitempty"`
	// PullUnread says that GitHub did not describe Pull. A checkout that exists is used, but none is made on a guess.
	PullUnread bool `json:"pull_unread,omitempty"`
}

// Checkout is the git side of an item's workspace, as a launch found it. It is
// zero in workspace.mode dir, and for a session that an earlier release started.
type Checkout struct {
	// Branch is the item's own. It has the same name on the remote "origin".
	Branch string `json:"branch,omitempty"`
	// Base is the branch that the work goes into.
	Base string `json:"base,omitempty"`
	// OriginIsFork says that "origin" is a fork, and Base is on the remote "upstream".
	OriginIsFork bool `json:"origin_is_fork,omitempty"`
	// MissesPull says that a push of Branch does not update the pull request that the work was started on.
	MissesPull bool `json:"misses_pull,omitempty"`

	Updated string `json:"updated,omitempty"` // the branch on "origin" that the launch brought it up to date with
	Behind  string `json:"behind,omitempty"`  // the branch on "origin" that has commits which it still lacks
	// StaleSubmodules says that a submodule is missing, or is not at the commit that the branch names.
	StaleSubmodules bool `json:"stale_submodules,omitempty"`
}

// BaseRef is the name by which git knows the base in the checkout.
func (c Checkout) BaseRef() string {
	if c.OriginIsFork {
		return "upstream/" + c.Base
	}
	return "origin/" + c.Base
}

// OwnBranch is the branch that the item's work is pushed to.
func (it *Item) OwnBranch() string { return cmp.Or(it.Checkout.Branch, it.Ref.Branch()) }

// badBranch matches what git refuses in a branch's name, or would take for something else.
var badBranch = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-+/]|[./]$|^(@|HEAD|)$|^refs/`)

// ValidBranch reports whether git takes name for a branch, and for nothing else.
func ValidBranch(name string) bool { return !badBranch.MatchString(name) }
