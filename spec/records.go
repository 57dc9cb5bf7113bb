package spec

import "time"

// Records is a set of state records: what some events changed, or all that is open.
type Records struct {
	Global     *Global
	Items      map[Ref]*Item
	Heads      map[string]*Head
	Posts      map[string]*Post // nil for one that is finished
	Deliveries map[int64]DeliveryRow
}

// DeliveryRow is where a delivery stands, for the deliveries table.
type DeliveryRow struct {
	ID       int64
	Item     Ref
	State    DeliveryState
	Reason   Reason // of the decision that put it there
	Attempts int
	Error    string // if empty, the row keeps the error that it has
	At       time.Time
}
