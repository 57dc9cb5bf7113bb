package deliver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"loop/dispatch/prompt"
	"loop/spec"
)

// noteConsumed remembers which of the item's deliveries are in the prompts that its agent took. A number
// alone proves nothing: a restored ledger uses its seqs again, and a transcript keeps their earlier meanings.
func (w *worker) noteConsumed(ctx context.Context, it *spec.Item, texts []string) error {
	if it.Paste != nil {
		w.offered = max(w.offered, slices.Max(it.Paste.Deliveries))
	}
	w.consumedAt = map[int64]int{}
	for at, text := range texts {
		named := prompt.Deliveries(text)
		deliveries := slices.DeleteFunc(slices.Clone(it.Queue), func(d spec.Delivery) bool { return !slices.Contains(named, d.ID) })
		if len(deliveries) == 0 {
			continue
		}
		events, err := w.loadEvents(ctx, deliveries)
		if err != nil {
			return err
		}
		for i, d := range deliveries {
			if w.notConsumed(d.ID) && w.carries(text, d, events[i]) {
				w.consumed, w.consumedAt[d.ID] = append(w.consumed, d.ID), at
			}
		}
	}
	return nil
}

// carries reports whether a prompt that has a delivery's number is about its event.
func (w *worker) carries(text string, d spec.Delivery, e spec.Event) bool {
	_, text, isNamed := strings.Cut(text, fmt.Sprintf(`delivery "%d": %s on`, d.ID, e.Kind))
	if !isNamed {
		return false
	}
	text, _, _ = strings.Cut(text, "\nUpdate from loop, delivery ") // the event may have had another number in the same prompt
	mayBeSent := d.State == spec.Pasted || d.Repeat || d.ID <= w.offered
	url := `"` + e.URL + `"`
	if e.URL != "" && strings.Contains(text, url) {
		return mayBeSent || e.Data.Comment != nil || e.Data.Review != nil // only their addresses are theirs alone
	}
	// A template may leave the address out.
	showsURL := func(first bool) bool {
		own, _ := w.renderer.Render(prompt.Request{Item: w.ref, First: first, Parts: []prompt.Part{{Event: e, Bare: d.Bare}}})
		return e.URL != "" && strings.Contains(own, url)
	}
	return mayBeSent && (!showsURL(false) || !showsURL(true))
}

func (w *worker) loadEvents(ctx context.Context, deliveries []spec.Delivery) ([]spec.Event, error) {
	return w.Ledger.Events(ctx, idsOf(deliveries)...)
}

func idsOf(deliveries []spec.Delivery) []int64 {
	ids := make([]int64, len(deliveries))
	for i, d := range deliveries {
		ids[i] = d.ID
	}
	return ids
}
