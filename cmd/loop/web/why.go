package web

import (
	"strings"

	"loop/cmd/loop/view"
	"loop/spec"
	"loop/store/query"
)

type why struct {
	Asked   string
	Mistake string
	Ticket  spec.Ref // set if a whole ticket was asked about
	Why     *view.Why
}

func (*Site) why(p *page) (any, error) {
	p.Title = "Why?"
	w := why{Asked: strings.TrimSpace(p.request.FormValue("url"))}
	if w.Asked == "" {
		return w, nil
	}
	w.Mistake = "There is no ledger yet. Start the daemon with `loop run`."
	err := p.read(func(s *query.Snapshot) error {
		switch object, err := s.Resolve(w.Asked, p.config.Repos); {
		case err != nil:
			w.Mistake = "That is not the link of a comment or a review."
		case object.Kind == spec.ObjectTicket:
			w.Mistake, w.Ticket = "That is a whole ticket. A comment's link ends like `#issuecomment-1234`.", object.On
		default:
			w.Mistake, w.Why = "", view.Explain(s.Trail(object), p.config, p.DaemonRuns)
		}
		return nil
	})
	return w, err
}
