package spec

// Meaning is how a decision is told to a person.
type Meaning struct {
	Weight Weight
	Words  string
}

// Weight is how a decision stands out in a timeline.
type Weight int

const (
	Routine Weight = iota // bookkeeping, left out unless asked for
	Noted
	Good
	Waiting
	Bad
)

// Meanings has each decision that the reducer can make. A reason can mean
// different things under two kinds. Only declare writes to it.
var Meanings = map[DecisionKind]map[Reason]Meaning{}

// declare adds a reason to the kind of decision that decide makes, and returns it.
func declare[R ~string](decide func(Ref, R, Detail) Decision, reason R, weight Weight, words string) R {
	kind := decide("", reason, Detail{}).Kind
	if Meanings[kind] == nil {
		Meanings[kind] = map[Reason]Meaning{}
	}
	Meanings[kind][Reason(reason)] = Meaning{weight, words}
	return reason
}

// Known reports whether this version of loop has the decision's kind, and that kind has its reason.
func (d *Decision) Known() bool {
	_, known := Meanings[d.Kind][d.Reason]
	return known
}
