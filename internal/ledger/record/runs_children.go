package record

import "github.com/natronhq/natron/internal/lang/value"

// Child is the item for which a step runs, as part of one with for_each.
type Child struct {
	// Parent is the position of that step in the plan, and Index that of the item in its list.
	Parent int       `cbor:"1,keyasint"`
	Index  int       `cbor:"2,keyasint"`
	Item   value.Box `cbor:"3,keyasint"`
}

// Children are the indexes of one step's children. They lie past the end of the plan.
type Children struct {
	Parent int `cbor:"1,keyasint"`
	First  int `cbor:"2,keyasint"`
	Count  int `cbor:"3,keyasint"`
}

// End returns the index after the last child's.
func (c Children) End() int { return c.First + c.Count }

// Children returns those of a step that has Items.
func (s *Step) Children() Children {
	return Children{Parent: s.Index, First: s.FirstChild, Count: len(s.Items.Items)}
}

// FansOut reports whether the step, which may be nil, is running its children. It then has no job of its own.
func (s *Step) FansOut() bool { return s != nil && s.Result == nil && s.Phase == FanningOut }

// PlanIndex returns the step's position in the plan. A child has that of its parent.
func (s *Step) PlanIndex() int {
	if s.Child != nil {
		return s.Child.Parent
	}
	return s.Index
}
