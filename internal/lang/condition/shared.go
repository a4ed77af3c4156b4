package condition

import "github.com/natronhq/natron/internal/lang/value"

// Shared stands for a variable that many evaluations read, so that it is converted for expr only once. It is not safe
// for concurrent use.
type Shared struct {
	Value     any
	lasting   bool
	done      bool
	converted any
	marks     value.Mark
}

// Share returns what to give as a variable in place of a value that will not change.
func Share(v any) *Shared {
	if shared, ok := v.(*Shared); ok {
		return shared
	}
	return &Shared{Value: v}
}

// ShareLasting is Share for a value whose long lists and dicts many others have too. What they are converted to is kept for as
// long as they are.
func ShareLasting(v any) *Shared { return &Shared{Value: v, lasting: true} }

// conversion is a value as expr takes it, and the marks that it had.
type conversion struct {
	converted any
	marks     value.Mark
}

// conversions serves the Shared values that have a long list or dict in common, as the pillars of nested runs do.
var conversions value.Memo[conversion]

// unchangingToGo is toGo for a part of what ShareLasting was given.
func (c *converter) unchangingToGo(v any, depth int) any {
	done := conversions.Of(v, func() conversion {
		own := converter{unchanging: true}
		converted := own.convert(v, depth)
		return conversion{converted, own.marks}
	})
	c.marks |= done.marks
	return done.converted
}

func (c *converter) sharedToGo(s *Shared) any {
	if !s.done {
		own := converter{unchanging: s.lasting}
		s.converted = own.toGo(s.Value, 0)
		s.done, s.marks = true, own.marks
	}
	c.marks |= s.marks
	return s.converted
}
