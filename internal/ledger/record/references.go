package record

import (
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
)

// Reference stands for a part of a step's changes, or of a run's result, that a job has returned. That part is stored
// as None. The store puts it back before anybody reads the record or the row.
type Reference struct {
	// At leads to the part, through one position among the keys of each dict on the way. A list of references is in this order.
	At []int `cbor:"1,keyasint,omitempty"`
	// JID and Minion name the return, and Seq its record.
	JID    string `cbor:"2,keyasint"`
	Minion string `cbor:"3,keyasint,omitempty"`
	Seq    uint64 `cbor:"4,keyasint"`
	// Key is set if the part is not the whole return, but what that has under this key.
	Key string `cbor:"5,keyasint,omitempty"`
}

// Part returns what the reference stands for, given the return.
func (r Reference) Part(returned any) any {
	if d, ok := returned.(*value.Dict); ok && r.Key != "" {
		return d.Get(r.Key)
	}
	return returned
}

// Resolver returns what is to be in the place of a reference.
type Resolver func(Reference) any

// Omit is the Resolver for what is about to be stored.
func Omit(Reference) any { return nil }

// Resolve returns v with the parts replaced that references stand for. It does not change v.
func Resolve(v any, references []Reference, with Resolver) any {
	return resolve(v, references, 0, with)
}

func resolve(v any, references []Reference, depth int, with Resolver) any {
	if len(references) == 0 {
		return v
	}
	if len(references[0].At) <= depth {
		return with(references[0])
	}
	d, _ := v.(*value.Dict)
	d = d.Clone()
	for len(references) > 0 {
		at := references[0].At[depth]
		count := slices.IndexFunc(references, func(r Reference) bool { return r.At[depth] != at })
		if count < 0 {
			count = len(references)
		}
		entry := d.Entries()[at]
		entry.Value = resolve(entry.Value, references[:count], depth+1, with)
		d.Put(entry)
		references = references[count:]
	}
	return d
}

// FindReferences goes through v and the dicts in it, down to a depth. For each value, within returns the references that
// lie in it, with At leading from there. Below a value that has some, nothing is looked at.
func FindReferences(v any, depth int, within func(any) []Reference) []Reference {
	found := within(v)
	d, _ := v.(*value.Dict)
	if found != nil || depth == 0 {
		return found
	}
	for i, entry := range d.Entries() {
		for _, reference := range FindReferences(entry.Value, depth-1, within) {
			reference.At = slices.Concat([]int{i}, reference.At)
			found = append(found, reference)
		}
	}
	return found
}

// Resolved returns the step, which may be nil, with its references resolved. It does not change the step.
func (s *Step) Resolved(with Resolver) *Step {
	if s == nil || s.References == nil {
		return s
	}
	step, result := *s, *s.Result
	switch changes := Resolve(result.Changes, s.References, with).(type) {
	case *value.Dict:
		result.Changes = changes
	case nil:
		result.Changes = nil
	default: // it says why they are gone
		result.Changes = value.NewDict("unknown", changes)
	}
	step.Result = &result
	return &step
}

// Resolved returns a body with its references resolved, and whether it has any. It does not change the body.
func Resolved(body Body, with Resolver) (_ Body, refers bool) {
	switch body := body.(type) {
	case *Step:
		return body.Resolved(with), body.References != nil
	case *Return:
		if body.References != nil {
			resolved := *body
			resolved.Return.Value.V = Resolve(body.Return.Value.V, body.References, with)
			return &resolved, true
		}
	}
	return body, false
}

// ReferredBytes estimates the size of the results of those records that have references. Their encoding says
// nothing about it.
func ReferredBytes(records ...*Record) (bytes int) {
	for _, r := range records {
		switch body := r.Body.(type) {
		case *Step:
			if body.References != nil {
				bytes += value.Weight(body.Result.Changes, MaxBytes)
			}
		case *Return:
			if body.References != nil {
				bytes += value.Weight(body.Return.Value.V, MaxBytes)
			}
		}
	}
	return bytes
}
