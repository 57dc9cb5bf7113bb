package spec

import (
	"cmp"
	"regexp"
)

// NotesDir is a folder in every checkout that git ignores, for the texts that
// an agent posts and the images that it is given.
const NotesDir = ".loop"

// Checkout is the git side of an item's workspace. It is zero in workspace.mode
// dir, and for a session that an earlier release started.
type Checkout struct {
	// Branch is the item's own. It has the same name on the remote "origin".
	Branch string `json:"branch,omitempty"`
	// Base is the branch that the work goes into.
	Base string `json:"base,omitempty"`
}

// OwnBranch is the branch that the item's work is pushed to.
func (it *Item) OwnBranch() string { return cmp.Or(it.Checkout.Branch, it.Ref.Branch()) }

// badBranch matches what git refuses in a branch's name, or would take for something else.
var badBranch = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-+/]|[./]$|^(@|HEAD|)$|^refs/`)

// ValidBranch reports whether git takes name for a branch, and for nothing else.
func ValidBranch(name string) bool { return !badBranch.MatchString(name) }
