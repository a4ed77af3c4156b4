package value

import (
	"slices"
	"strings"
)

// MinSecret is the length below which a secret of the pillar is not looked for, since it would be found everywhere.
const MinSecret = 4

// SecretsIn returns the secret stretches of a value, each with its other marks.
func SecretsIn(v any) (secrets []*Text) {
	walk(v, func(leaf any) {
		if t, ok := leaf.(*Text); ok {
			for part, span := range t.Parts() {
				if span.Mark&Secret != 0 {
					secrets = append(secrets, &Text{S: part, Spans: []Span{{End: len(part), Mark: span.Mark}}})
				}
			}
		}
	})
	return secrets
}

// HasText reports whether a value has any text that is long enough to hold a secret.
func HasText(v any) (found bool) {
	walk(v, func(leaf any) {
		text, _ := String(leaf)
		found = found || len(text) >= MinSecret
	})
	return found
}

// Finder finds secrets in text, in one pass however many they are. It is immutable, and nil finds none.
type Finder struct {
	short []string
	long  map[string]bool
	// lengths holds those of the long secrets by their first four bytes, and starts has a bit for the hash of each such key.
	lengths map[uint32][]int
	starts  [1 << 10]uint64
}

// NewFinder returns a finder of secrets, none of which is empty.
func NewFinder(secrets []string) *Finder {
	if len(secrets) == 0 {
		return nil
	}
	f := &Finder{long: map[string]bool{}, lengths: map[uint32][]int{}}
	for _, secret := range secrets {
		if len(secret) < MinSecret {
			f.short = append(f.short, secret)
			continue
		}
		start, hash := startOf(secret)
		f.long[secret] = true
		f.starts[hash/64] |= 1 << (hash % 64)
		if !slices.Contains(f.lengths[start], len(secret)) {
			f.lengths[start] = append(f.lengths[start], len(secret))
		}
	}
	return f
}

func startOf(s string) (start uint32, hash uint16) {
	start = uint32(s[3])<<24 | uint32(s[2])<<16 | uint32(s[1])<<8 | uint32(s[0])
	return start, uint16(start * 2654435761 >> 16)
}

// endAt returns the end of the longest secret that begins at a place, or 0.
func (f *Finder) endAt(text string, at int) (end int) {
	rest := text[at:]
	for _, secret := range f.short {
		if strings.HasPrefix(rest, secret) {
			end = max(end, at+len(secret))
		}
	}
	if len(rest) < MinSecret {
		return end
	}
	if start, hash := startOf(rest); f.starts[hash/64]&(1<<(hash%64)) != 0 {
		for _, n := range f.lengths[start] {
			if n <= len(rest) && f.long[rest[:n]] {
				end = max(end, at+n)
			}
		}
	}
	return end
}

// find returns the stretches that secrets cover, in order. Those that touch are joined.
func (f *Finder) find(text string) (found []Span) {
	for at := range len(text) {
		end := f.endAt(text, at)
		if end == 0 {
			continue
		}
		if last := len(found) - 1; last >= 0 && at <= found[last].End {
			found[last].End = max(found[last].End, end)
		} else {
			found = append(found, Span{Start: at, End: end, Mark: Secret})
		}
	}
	return found
}

// Mark returns a value in which every repeat of a secret is marked. It returns v itself if there is none.
func (f *Finder) Mark(v any) any {
	if f == nil {
		return v
	}
	repeats := false
	walk(v, func(leaf any) {
		text, _ := String(leaf)
		for at := 0; at < len(text) && !repeats; at++ {
			repeats = f.endAt(text, at) > 0
		}
	})
	if !repeats {
		return v
	}
	return MapLeaves(v, f.markLeaf)
}

func (f *Finder) markLeaf(leaf any) any {
	switch leaf := leaf.(type) {
	case string:
		if found := f.find(leaf); found != nil {
			return &Text{S: leaf, Spans: found}
		}
	case *Text:
		var b Builder
		for part, span := range leaf.Parts() {
			if found := f.find(part); found != nil && span.Mark&Secret == 0 {
				b.Write(MarkAll(&Text{S: part, Spans: found}, span.Mark&^Quoted))
			} else {
				b.WriteSpan(part, span)
			}
		}
		return b.Value()
	}
	return leaf
}

// MarkValues returns a deep copy of v in which every string but the keys is secret.
func MarkValues(v any) any {
	v = Copy(v) // which ends a value that holds itself
	return markValues(v)
}

func markValues(v any) any {
	if d, ok := v.(*Dict); ok {
		for i, e := range d.entries {
			d.entries[i].Value = markValues(e.Value)
		}
		return d
	}
	items, ok := Items(v)
	if !ok {
		return MarkAll(v, Secret)
	}
	for i, item := range items {
		items[i] = markValues(item)
	}
	return v
}
