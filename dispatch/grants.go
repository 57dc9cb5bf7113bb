package dispatch

import (
	"slices"

	"loop/spec"
)

// A grant is a permission that a person has given for good, with `/loop allow always`.

// maxGrants bounds a repository's grants, which are all held in memory.
const maxGrants = 100

// isForeignCode reports a checkout that may hold a stranger's code, in which a familiar command can do anything.
func isForeignCode(it *spec.Item) bool { return it.Checkout.OriginIsFork || it.Checkout.MissesPull }

func grantsOf(g *spec.Global, it *spec.Item) []spec.Grant {
	return slices.DeleteFunc(slices.Clone(g.Grants), func(grant spec.Grant) bool { return grant.Repo != it.Ref.Repo() })
}

// grantFor returns the grant that allows a request, or nil. A grant lasts only as long as its giver's
// authority, and does not count before a workflow's last approval.
func (r *reducer) grantFor(it *spec.Item, q *spec.Request) *spec.Grant {
	if q.Kind != spec.RequestPermission || q.Flaw != "" || q.TerminalOnly || isForeignCode(it) || it.Spent.Over != "" || it.Workflow.NextGate() != nil {
		return nil
	}
	for _, grant := range grantsOf(r.Global(), it) {
		if grant.Digest == q.Digest && policyOf(r, it).Authorized(grant.By) && !r.predatesReplacement(it.Ref, grant.ID) {
			return &grant
		}
	}
	return nil
}

func (r *reducer) onRevoke() {
	detail := spec.Detail{Grant: r.e.Data.Grant}
	if slices.ContainsFunc(r.Global().Grants, func(grant spec.Grant) bool { return grant.ID == detail.Grant }) {
		r.emit(spec.Track("", spec.GrantRevoked, detail))
	} else {
		r.ignore("", spec.NoSuchGrant)
	}
}

func (s *State) applyGrant(d *spec.Decision) {
	g := s.global()
	if spec.Is(d.Reason, spec.GrantRevoked) {
		g.Grants = slices.DeleteFunc(slices.Clone(g.Grants), func(grant spec.Grant) bool { return grant.ID == d.Detail.Grant })
		return
	}
	q, comment := RequestNumbered(s.item(d.Item), d.Detail.Request), d.Detail.Pending
	added := spec.Grant{ID: comment.ID, Repo: d.Item.Repo(), Digest: q.Digest, Request: q.Seq, By: comment.By}
	g.Grants = append(slices.DeleteFunc(slices.Clone(g.Grants), func(old spec.Grant) bool { return old.Repo == added.Repo && old.Digest == added.Digest }), added)
}
