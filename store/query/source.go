package query

import (
	"encoding/json"

	"loop/spec"
)

// Source returns the snapshot as the reducer reads state, for asking its rules.
func (s *Snapshot) Source() Source { return Source{s} }

// Source is a dispatch.Source.
type Source struct{ s *Snapshot }

func (src Source) Global() *spec.Global { return src.s.Global }

func (src Source) Item(ref spec.Ref) *spec.Item { return src.s.item(ref) }

func (src Source) Post(id string) *spec.Post { return src.s.Posts[id] }

func (src Source) Head(key string) (head *spec.Head) {
	for _, record := range selectAll[[]byte](src.s, `SELECT value FROM state WHERE kind = 'head' AND key = ?`, key) {
		src.s.keepError(json.Unmarshal(record, &head))
	}
	return head
}
