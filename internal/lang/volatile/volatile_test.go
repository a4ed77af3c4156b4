package volatile

import "testing"

func TestDuring(t *testing.T) {
	outer := Watch(t.Context())
	inner, sibling := Watch(outer), Watch(outer)
	if During(outer, func() {}) {
		t.Error("work that noted nothing is volatile")
	}
	if !During(outer, func() { Note(inner) }) {
		t.Error("work is not volatile although a part of it is")
	}
	if During(inner, func() { Note(sibling) }) {
		t.Error("work is volatile because other work is")
	}
	if !During(t.Context(), func() {}) {
		t.Error("work that nobody watched is taken to be safe")
	}
}
