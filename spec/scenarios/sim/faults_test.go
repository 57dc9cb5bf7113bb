package sim

// fault is a kind of bad luck, by the name that traces and totals give it.
type fault string

const (
	crashAnywhere    fault = "crash between calls"
	crashAfterEffect fault = "crash between an effect and its record"
	crashAfterCommit fault = "crash after a commit"
	powerCut         fault = "crash that takes tmux with it"
	interleaved      fault = "something happens in mid-step"

	commitFails fault = "commit rolled back"
	commitLies  fault = "commit made but reported as failed"

	webhookDoubled   fault = "webhook duplicated"
	webhookReordered fault = "webhook reordered"
	webhookDelayed   fault = "webhook delayed"
	webhookDropped   fault = "webhook dropped"

	githubFails       fault = "GitHub fails, no effect"
	githubFailsDone   fault = "GitHub fails, effect made"
	githubSilent      fault = "GitHub does not answer, no effect"
	githubSilentDone  fault = "GitHub does not answer, effect made"
	githubRateLimited fault = "GitHub's rate limit"

	tmuxFails      fault = "tmux fails, no effect"
	tmuxFailsDone  fault = "tmux fails, effect made"
	tmuxSilent     fault = "tmux does not answer, no effect"
	tmuxSilentDone fault = "tmux does not answer, effect made"
	tmuxSilentLate fault = "tmux does not answer, effect made later"
	tmuxHalfPaste  fault = "paste cut off before its CR"
	tmuxDiesInCall fault = "tmux server lost just after an effect"
	tmuxLost       fault = "tmux server lost"

	agentDies   fault = "agent dies"
	startFails  fault = "agent exits while starting"
	cloneFails  fault = "workspace cannot be made"
	offline     fault = "no network for the workspace"
	dialogOpens fault = "dialog opens"
	personTypes fault = "person types in the pane"
	turnFails   fault = "model's service fails a turn"
	turnStalls  fault = "turn stalls"

	gitOutage    fault = "outage of git"
	githubOutage fault = "outage of all of GitHub"
	fetchStalls  fault = "outage of a stalled fetch"
	restored     fault = "backup restored"
)

// faults gives each its chance at one opportunity. It is a list, since a map's order would differ between runs.
var faults = []struct {
	fault
	odds float64
}{
	{crashAnywhere, 0.005}, {crashAfterEffect, 0.25}, {crashAfterCommit, 0.02}, {powerCut, 0.5}, {interleaved, 0.1},
	{commitFails, 0.05}, {commitLies, 0.02},
	{webhookDoubled, 0.2}, {webhookReordered, 0.5}, {webhookDelayed, 0.2}, {webhookDropped, 0.2},
	{githubFails, 0.1}, {githubFailsDone, 0.15}, {githubSilent, 0.1}, {githubSilentDone, 0.15}, {githubRateLimited, 0.03},
	{tmuxFails, 0.1}, {tmuxFailsDone, 0.08}, {tmuxSilent, 0.05}, {tmuxSilentDone, 0.1}, {tmuxSilentLate, 0.1},
	{tmuxHalfPaste, 0.2}, {tmuxDiesInCall, 0.05}, {tmuxLost, 0.03},
	{agentDies, 0.1}, {startFails, 0.3}, {cloneFails, 0.25}, {offline, 0.1}, {dialogOpens, 0.3}, {personTypes, 0.2},
	{turnFails, 0.25}, {turnStalls, 0.05},
	{gitOutage, 0.002}, {githubOutage, 0.002}, {fetchStalls, 0.001}, {restored, 0.01},
}

// readShare scales the odds of a call that changes nothing. Most calls are such, and they would take most faults.
const readShare = 0.15

// chooseFaults turns on some of the faults. With all at once, little would get far enough to meet the later ones.
func (w *world) chooseFaults() {
	w.odds = map[fault]float64{}
	share := pick(w, 0.25, 0.5, 0.75)
	for _, f := range faults {
		if w.chance(share) {
			w.odds[f.fault] = f.odds
		}
	}
	if w.lively { // a turn must outlive its launch and a few exchanges
		for _, f := range []fault{agentDies, startFails, cloneFails, tmuxLost, tmuxDiesInCall, powerCut, personTypes, dialogOpens} {
			w.odds[f] *= 0.3
		}
	}
	for f, odds := range w.broken.odds {
		w.odds[f] = odds
	}
}

func (w *world) happens(f fault) bool { return w.strikes(1, f) != "" }

// strikes returns the first of the faults that happens, with their odds scaled, or none.
func (w *world) strikes(scale float64, among ...fault) fault {
	for _, f := range among {
		if odds := w.odds[f]; odds > 0 && w.chance(scale*odds) {
			w.counts[string(f)]++
			w.logf("FAULT %s", f)
			return f
		}
	}
	return ""
}

// exposure returns the scale of a call's faults, and the crash that can follow it.
func exposure(changes bool) (float64, fault) {
	if changes {
		return 1, crashAfterEffect
	}
	return readShare, crashAnywhere
}
