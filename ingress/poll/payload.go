package poll

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/tidwall/gjson"

	"loop/spec"
)

// payload is a webhook's body, made from REST objects.
type payload struct {
	name string
	raw  []byte
}

// fields are a JSON object's members.
type fields map[string]any

func raw(value gjson.Result) json.RawMessage { return json.RawMessage(cmp.Or(value.Raw, "null")) }

// with returns an object's members, some of them replaced.
func with(object gjson.Result, changes fields) fields {
	all := fields{}
	for key, value := range object.ForEach {
		all[key.Str] = raw(value)
	}
	maps.Copy(all, changes)
	return all
}

// newPayload completes a body with the action, sender and repository that every webhook has.
func (c *cycle) newPayload(kind spec.Kind, sender gjson.Result, body fields) payload {
	if action := kind.Action(); action != "" {
		body["action"] = action
	}
	body["sender"], body["repository"] = raw(sender), fields{"id": c.cursor.ID, "full_name": c.cursor.Name}
	return payload{kind.Name(), marshal(body)}
}

// marshal encodes plain values and JSON that is known to be valid, which cannot fail.
func marshal(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

// minimalPull stands in for a pull request in the payload of a review that needs no more of it.
func minimalPull(number int) gjson.Result { return gjson.ParseBytes(marshal(fields{"number": number})) }
