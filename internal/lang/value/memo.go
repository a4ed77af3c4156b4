package value

import (
	"runtime"
	"sync"
	"weak"
)

// memoLength is the length from which a list or a dict is worth remembering.
const memoLength = 64

// Memo remembers one fact about each long list or dict, for as long as that is in memory. It is for values that are never
// changed again, and that much work shares. The zero value is ready for use, also concurrently.
type Memo[T any] struct{ known sync.Map }

// Of returns the fact about v, and calls find for it unless it is known. The fact must not point to v.
func (m *Memo[T]) Of(v any, find func() T) T {
	switch v := v.(type) {
	case *List:
		if v != nil && len(v.Items) >= memoLength {
			return remembered(m, v, find)
		}
	case *Dict:
		if v.Len() >= memoLength {
			return remembered(m, v, find)
		}
	}
	return find()
}

func remembered[T, Container any](m *Memo[T], v *Container, find func() T) T {
	key := weak.Make(v)
	fact, known := m.known.Load(key)
	if !known {
		if fact, known = m.known.LoadOrStore(key, find()); !known {
			runtime.AddCleanup(v, m.known.Delete, any(key))
		}
	}
	return fact.(T)
}

// Markings are all the marks of a value, and its secrets as SecretsIn gives them.
type Markings struct {
	Marks   Mark
	Secrets []*Text
}

var knownMarkings Memo[Markings]

// MarkingsOf returns those of a value that can be stored, and of which no part is ever changed again. It goes through a
// long list or dict only once, however many values have it.
func MarkingsOf(v any) Markings {
	return knownMarkings.Of(v, func() (all Markings) {
		add := func(part any) {
			found := MarkingsOf(part)
			all.Marks |= found.Marks
			all.Secrets = append(all.Secrets, found.Secrets...)
		}
		if t, ok := v.(*Text); ok {
			return Markings{Marks(t), SecretsIn(t)}
		}
		d, _ := v.(*Dict)
		for _, e := range d.Entries() {
			add(e.Key)
			add(e.Value)
		}
		items, _ := Items(v)
		for _, item := range items {
			add(item)
		}
		return all
	})
}
