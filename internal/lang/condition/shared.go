package condition

import "github.com/natronhq/natron/internal/lang/value"

// Shared stands for a variable that many evaluations read, so that it is converted for expr only once. It is not safe
// for concurrent use.
type Shared struct {
	Value     any
	done      bool
	converted any
	marks     value.Mark
}

// Share returns what to give as a variable in place of a value that will not change.
func Share(v any) *Shared { return &Shared{Value: v} }

func (c *converter) sharedToGo(s *Shared) any {
	if !s.done {
		var own converter
		s.converted = own.toGo(s.Value, 0)
		s.done, s.marks = true, own.marks
	}
	c.marks |= s.marks
	return s.converted
}
