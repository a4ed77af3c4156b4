package acl

import "slices"

// Limited returns the part of a list that says which arguments a function may have.
func (l List) Limited() (limited List) {
	for _, e := range l {
		e.functions = slices.DeleteFunc(slices.Clone(e.functions), func(f function) bool { return !f.limited })
		if len(e.functions) > 0 {
			limited = append(limited, e)
		}
	}
	return limited
}
