package dispatch

import (
	"cmp"
	"strings"

	"loop/spec"
)

// PlanCheckout says what an item's checkout is to be made from. pull is the pull request that the item was started
// on, as GitHub has it now; it is zero if there is none, or it cannot be read.
func PlanCheckout(g *spec.Global, it *spec.Item, pull spec.Ticket) spec.CheckoutPlan {
	base := it.Settings.Base
	plan := spec.CheckoutPlan{Item: it.Ref, Branch: cmp.Or(it.Ref.FillIn(it.Settings.Branch), it.Ref.Branch()), Base: base, Dir: it.Settings.Dir, Pull: it.Via}
	if it.Settings.Profile == "" { // an earlier release decided this launch, and recorded no settings
		plan.Dir = g.PolicyOf(it.Ref.Repo()).Dir
	}
	if it.Via == "" {
		return plan
	}
	plan.PullUnread = pull.Branch == ""
	plan.Fork, plan.Base = pull.Fork || plan.PullUnread, ""
	if spec.ValidBranch(pull.Base) {
		plan.Base = pull.Base
	}
	switch {
	case !spec.ValidBranch(pull.Branch):
	case pull.Fork && pull.HeadRepo != "":
		plan.PullBranch, plan.PullRepo = pull.Branch, pull.HeadRepo
		plan.AuthorsFork = strings.HasPrefix(strings.ToLower(pull.HeadRepo), strings.ToLower(pull.Author)+"/")
	case !pull.Fork && it.Via.Repo() != it.Ref.Repo(): // a linked pull request can be in another repository
		plan.PullBranch, plan.PullRepo = pull.Branch, it.Via.Repo()
	case !pull.Fork && pull.Branch != base: // never push to the branch that everyone works from
		plan.PullBranch = pull.Branch
	}
	return plan
}

// onBranchPushed tells the agent that somebody else has pushed to its branch.
func (r *reducer) onBranchPushed(it *spec.Item) {
	if it.Active() {
		r.deliver(it, r.e.Seq, spec.Pushed, spec.Detail{About: ticketObject(it.Ref)})
	} else {
		r.ignore(it.Ref, spec.NotStarted)
	}
}
