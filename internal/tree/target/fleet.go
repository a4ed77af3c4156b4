package target

import (
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/btree"
)

const (
	// maxIndexes bounds the indexes of a fleet, since targets choose what is indexed.
	maxIndexes = 32
	// idleSearches is for how many searches an index must go unused before it gives way to another. Making one costs more
	// than trying every minion, so they must not take turns.
	idleSearches = 1000
)

// Fleet holds minions so that a target need not be tried on all of them. An index is made when a target first needs it,
// and is kept up from then on. Put and Remove must run alone, and the rest may run side by side. The zero value is empty.
type Fleet struct {
	byID btree.Map[string, *Minion]

	// mu guards the rest among searches.
	mu          sync.Mutex
	bySubstring substringIndex
	indexes     map[field]*index
	searches    int
}

// Put adds or replaces a minion. Its grains and pillar must not change afterwards.
func (f *Fleet) Put(m Minion) {
	held, known := f.byID.Get(m.ID)
	if !known {
		held = new(m)
		f.byID.Set(m.ID, held)
		f.bySubstring = substringIndex{}
	}
	for _, x := range f.indexes {
		if known {
			x.replace(held, m)
		} else {
			x.add(held, x.field.read(m))
		}
	}
	*held = m
}

// Remove removes a minion, if it is there.
func (f *Fleet) Remove(id string) {
	if held, known := f.byID.Delete(id); known {
		f.bySubstring = substringIndex{}
		for _, x := range f.indexes {
			x.remove(held, x.field.read(*held))
		}
	}
}

// Candidates yields the minions that a target may select, in the order of their ids. It leaves out only those that an
// index rules out, so the caller still has to match each.
func (f *Fleet) Candidates(t Target) iter.Seq[Minion] {
	return func(yield func(Minion) bool) {
		found, narrowed := f.search(t)
		if !narrowed {
			f.byID.Scan(func(_ string, m *Minion) bool { return yield(*m) })
			return
		}
		slices.SortFunc(found, func(a, b *Minion) int { return strings.Compare(a.ID, b.ID) })
		for _, m := range slices.Compact(found) {
			if !yield(*m) {
				return
			}
		}
	}
}

// search returns a target's candidates, unless they are much of the fleet. The limit rises in steps, so that of the terms
// of an "and" none is read much further than the one with the fewest.
func (f *Fleet) search(t Target) ([]*Minion, bool) {
	if t.find == nil {
		return nil, false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.searches++
	s := search{fleet: f}
	for s.limit = 4; s.limit <= f.byID.Len()/2; s.limit *= 4 {
		s.found = s.found[:0]
		if t.find(&s) {
			return s.found, true
		}
	}
	return nil, false
}

// index returns the index of a field, or nil if there is no room for it.
func (f *Fleet) index(of field) *index {
	x := f.indexes[of]
	if x == nil {
		if !f.makeRoom() {
			return nil
		}
		x = newIndex(of)
		f.byID.Scan(func(_ string, m *Minion) bool {
			x.add(m, of.read(*m))
			return true
		})
		f.indexes[of] = x
	}
	x.used = f.searches
	return x
}

func (f *Fleet) makeRoom() bool {
	if f.indexes == nil {
		f.indexes = map[field]*index{}
	}
	if len(f.indexes) >= maxIndexes {
		for of, x := range f.indexes {
			if f.searches-x.used > idleSearches {
				delete(f.indexes, of)
			}
		}
	}
	return len(f.indexes) < maxIndexes
}
