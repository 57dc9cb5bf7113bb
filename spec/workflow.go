package spec

// Step is one part of a workflow. The agent ends it with `loop submit`.
type Step struct {
	Name    string `json:"name"`
	Prompt  string `json:"prompt"`            // {number} in it stands for the item's number
	Check   string `json:"check,omitempty"`   // a shell script that must pass
	Approve bool   `json:"approve,omitempty"` // a person must agree
	// ReadOnly launches the agent in its read-only mode, if it has one.
	ReadOnly bool `json:"readOnly,omitempty"`
	// Document is a file in the checkout, with {number} in its path. The comments on the step's approved version are added to it.
	Document string `json:"document,omitempty"`
}
