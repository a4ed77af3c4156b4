package value

import (
	"hash/maphash"
	"iter"
	"math"
	"math/bits"
	"slices"
)

// Entry is one key of a dict, with what its source file said about it.
type Entry struct {
	Key, Value any
	// Raw is a number's spelling where printing the number would lose it, as with 0644 and 1.10.
	Raw string
	// Line is the key's line in its file, or 0. It is not stored.
	Line int
}

// Dict is a mapping that keeps insertion order. A nil *Dict reads as an empty one.
type Dict struct {
	entries []Entry
	// index, beyond smallDict entries, is a hash table of their positions plus one, and at most half full. A map would
	// take several times the room, and a master holds the grains and pillar of every minion.
	index []int32
}

const smallDict = 12

type compositeKey string

// NewDict returns a dict of alternating keys and values. The values pass through From.
func NewDict(pairs ...any) *Dict {
	d := DictFor(roomFor(len(pairs) / 2))
	for i := 0; i+1 < len(pairs); i += 2 {
		d.Set(pairs[i], From(pairs[i+1]))
	}
	return d
}

// roomFor leaves a place for the key that is so often set next, such as an event's time, which would double the dict.
func roomFor(keys int) int { return keys + min(keys, 1) }

// DictFor returns an empty dict with room for so many keys.
func DictFor(keys int) *Dict { return &Dict{entries: make([]Entry, 0, keys)} }

// HashKey gives keys that Python finds equal the same comparable form.
func HashKey(key any) any {
	switch k := key.(type) {
	case *Text:
		return k.S
	case float64:
		if k == math.Trunc(k) && math.Abs(k) < 1<<62 {
			return int64(k)
		}
	case Tuple, *List, *Dict:
		return compositeKey(Repr(k))
	}
	return key
}

var hashSeed = maphash.MakeSeed()

// slot returns the place in the index that has a key, or else the empty one where it belongs.
func (d *Dict) slot(key any) *int32 {
	var hash uint64
	if s, ok := String(key); ok {
		hash = maphash.String(hashSeed, s)
	} else {
		hash = maphash.Comparable(hashSeed, HashKey(key))
	}
	for ; ; hash++ {
		if slot := &d.index[hash&uint64(len(d.index)-1)]; *slot == 0 || sameKey(d.entries[*slot-1].Key, key) {
			return slot
		}
	}
}

func sameKey(a, b any) bool {
	if s, ok := String(a); ok {
		t, ok := String(b)
		return ok && s == t
	}
	return HashKey(a) == HashKey(b)
}

func (d *Dict) find(key any) int {
	if d == nil {
		return -1
	}
	if d.index != nil {
		return int(*d.slot(key)) - 1
	}
	if s, ok := String(key); ok {
		for i := range d.entries {
			if k, ok := String(d.entries[i].Key); ok && k == s {
				return i
			}
		}
		return -1
	}
	key = HashKey(key)
	return slices.IndexFunc(d.entries, func(e Entry) bool { return HashKey(e.Key) == key })
}

// Len returns the number of keys.
func (d *Dict) Len() int { return len(d.Entries()) }

// Entries returns the entries in order. The caller does not change them.
func (d *Dict) Entries() []Entry {
	if d == nil {
		return nil
	}
	return d.entries
}

// All yields the keys and values in order.
func (d *Dict) All() iter.Seq2[any, any] {
	return func(yield func(any, any) bool) {
		for _, e := range d.Entries() {
			if !yield(e.Key, e.Value) {
				return
			}
		}
	}
}

// Keys returns the keys in order.
func (d *Dict) Keys() []any {
	keys := make([]any, d.Len())
	for i, e := range d.Entries() {
		keys[i] = e.Key
	}
	return keys
}

// Entry returns the entry of a key.
func (d *Dict) Entry(key any) (Entry, bool) {
	if i := d.find(key); i >= 0 {
		return d.entries[i], true
	}
	return Entry{}, false
}

// Lookup returns the value of a key and whether it is there.
func (d *Dict) Lookup(key any) (any, bool) {
	if i := d.find(key); i >= 0 {
		return d.entries[i].Value, true
	}
	return nil, false
}

// Has reports whether the key is there.
func (d *Dict) Has(key any) bool { return d.find(key) >= 0 }

// Get returns the value of a key, or nil.
func (d *Dict) Get(key any) any {
	v, _ := d.Lookup(key)
	return v
}

// Str returns the value of a key as unmarked text, or "" if it is absent or None.
func (d *Dict) Str(key any) string {
	if v := d.Get(key); v != nil {
		return Str(v)
	}
	return ""
}

// Dict returns the value of a key if that is a dict, else nil.
func (d *Dict) Dict(key any) *Dict {
	sub, _ := d.Get(key).(*Dict)
	return sub
}

// Set adds or replaces a key.
func (d *Dict) Set(key, v any) { d.Put(Entry{Key: key, Value: v}) }

// Put adds or replaces an entry. A replaced one keeps its place.
func (d *Dict) Put(e Entry) {
	if i := d.find(e.Key); i >= 0 {
		d.entries[i] = e
		return
	}
	d.entries = append(d.entries, e)
	if 2*len(d.entries) <= len(d.index) {
		*d.slot(e.Key) = int32(len(d.entries))
	} else {
		d.reindex()
	}
}

// Delete removes a key and returns its value.
func (d *Dict) Delete(key any) (any, bool) {
	i := d.find(key)
	if i < 0 {
		return nil, false
	}
	v := d.entries[i].Value
	if d.index != nil && i == len(d.entries)-1 {
		*d.slot(key) = 0 // no key was placed after it, so none is found by way of its slot
		d.entries = slices.Delete(d.entries, i, i+1)
		return v, true
	}
	d.entries = slices.Delete(d.entries, i, i+1)
	d.reindex()
	return v, true
}

// Update puts every entry of other into d.
func (d *Dict) Update(other *Dict) {
	for _, e := range other.Entries() {
		d.Put(e)
	}
}

// Clone returns a shallow copy, which is never nil.
func (d *Dict) Clone() *Dict {
	clone := DictFor(roomFor(d.Len()))
	clone.entries = append(clone.entries, d.Entries()...)
	if d != nil {
		clone.index = slices.Clone(d.index)
	}
	return clone
}

func (d *Dict) reindex() {
	d.index = nil
	if len(d.entries) <= smallDict {
		return
	}
	d.index = make([]int32, 2<<bits.Len(uint(len(d.entries))))
	for i, e := range d.entries {
		*d.slot(e.Key) = int32(i + 1)
	}
}
