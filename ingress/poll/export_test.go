package poll

// QuickSpent is the quota that has been charged to the quick looks.
func (p *Poller) QuickSpent() int {
	spent, _ := p.allowance.state(p.Now())
	return spent
}
