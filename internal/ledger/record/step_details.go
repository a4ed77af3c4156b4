package record

// Approval is who may answer a step that waits for approval.
type Approval struct {
	// Approvers are users, globs of users, and groups followed by "%". If there are none, anyone may answer.
	Approvers    []string `cbor:"1,keyasint,omitempty"`
	NotRequester bool     `cbor:"2,keyasint,omitempty"`
}

// Try is an attempt of a step that the step's retry has followed with another.
type Try struct {
	Attempt int    `cbor:"1,keyasint"`
	Status  string `cbor:"2,keyasint"`
	// Comment is masked, and cut short.
	Comment string   `cbor:"3,keyasint,omitempty"`
	Ended   int64    `cbor:"4,keyasint"`
	Jobs    []string `cbor:"5,keyasint,omitempty"`
}
