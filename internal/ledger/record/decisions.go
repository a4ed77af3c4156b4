package record

import (
	"fmt"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// Reason says why a rule does not act, or not yet. It is stored, and is a label of the metrics.
type Reason string

// The reasons.
const (
	ReasonConditionFalse Reason = "condition_false"
	ReasonNoItems        Reason = "no_items"
	ReasonOutsideHours   Reason = "outside_hours"
	ReasonIncomplete     Reason = "incomplete"
	ReasonBelowThreshold Reason = "below_threshold"
	ReasonHeld           Reason = "held"
	ReasonFollowUp       Reason = "follow_up"
	ReasonThrottled      Reason = "throttled"
	ReasonDuplicate      Reason = "duplicate"
	ReasonLoop           Reason = "loop"
	ReasonShadow         Reason = "shadow"
	ReasonPaused         Reason = "paused"
	ReasonMuted          Reason = "muted"
	ReasonDropped        Reason = "dropped"
	ReasonBusy           Reason = "busy"
	ReasonSuperseded     Reason = "superseded"
	ReasonCancelled      Reason = "cancelled"
)

// Decided holds what rules made of an event, other than a reaction or a failure. Its cause is that event, or a reaction
// to it. It is no event itself.
type Decided struct {
	Decisions []Decision `cbor:"1,keyasint"`
}

// Kind names the record.
func (*Decided) Kind() string { return "decided" }

// Decision is why one rule does not act on an event, or on one item of it. Only Rule and Reason are required.
type Decision struct {
	Rule   string `cbor:"1,keyasint"`
	Reason Reason `cbor:"2,keyasint"`
	Key    string `cbor:"3,keyasint,omitempty"`
	// Item is an Item's number. Items is set instead if the decision is about so many of them.
	Item  int `cbor:"4,keyasint,omitempty"`
	Items int `cbor:"5,keyasint,omitempty"`
	// Until is when the reason ends, by the log's clock.
	Until int64 `cbor:"6,keyasint,omitempty"`
	// User is who brought it about, and By the seq of the event that did.
	User string `cbor:"7,keyasint,omitempty"`
	By   uint64 `cbor:"8,keyasint,omitempty"`
	// Detail is shown as it is, so it must hold no secret.
	Detail string `cbor:"9,keyasint,omitempty"`
}

// Item is one element of the list that a rule's for_each gave.
type Item struct {
	// Number counts from 1.
	Number int       `cbor:"1,keyasint"`
	Value  value.Box `cbor:"2,keyasint"`
}

// Ordinal returns the item's number, or 0 if there is no item.
func (i *Item) Ordinal() int {
	if i == nil {
		return 0
	}
	return i.Number
}

var reasonTexts = map[Reason]string{
	ReasonConditionFalse: "condition false", ReasonNoItems: "no items", ReasonOutsideHours: "outside its hours",
	ReasonBelowThreshold: "below the threshold", ReasonFollowUp: "follow-up",
}

// Text words the decision. Offset is that of its record.
func (d *Decision) Text(offset int64) string {
	text := d.Rule
	if d.Item != 0 {
		text += fmt.Sprint(", item ", d.Item)
	} else if d.Items != 0 {
		text += fmt.Sprint(", ", d.Items, " of its items")
	}
	if d.Key != "" {
		text += ", key " + d.Key
	}
	if words, ok := reasonTexts[d.Reason]; ok {
		text += ": " + words
	} else {
		text += ": " + string(d.Reason)
	}
	if d.User != "" {
		text += " by " + d.User
	} else if d.By != 0 {
		text += fmt.Sprint(" by event ", d.By)
	}
	if d.Until != 0 {
		text += " until " + wire.Stamp(d.Until+offset)
	}
	if d.Detail != "" {
		text += "; " + d.Detail
	}
	return text
}

// Fields returns the parts of the decision that are set, for programs. Offset is that of its record.
func (d *Decision) Fields(offset int64) *value.Dict {
	var until string
	if d.Until != 0 {
		until = wire.Stamp(d.Until + offset)
	}
	fields := value.NewDict()
	for name, v := range value.NewDict("rule", d.Rule, "reason", string(d.Reason), "key", d.Key, "item", d.Item, "items", d.Items,
		"until", until, "user", d.User, "by", d.By, "detail", d.Detail).All() {
		if value.Truth(v) {
			fields.Set(name, v)
		}
	}
	return fields
}
