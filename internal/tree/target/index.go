package target

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/natronhq/natron/internal/lang/value"
)

// An index holds so many texts of one minion, and so many bytes of each.
const maxTexts, maxTextBytes = 64, 128

// field is something that minions are indexed by.
type field interface{ read(Minion) fieldValue }

// fieldValue is what one minion has in a field.
type fieldValue struct {
	texts []string
	// unlisted is set in place of texts that would not tell what the minion matches. It is then always a candidate.
	unlisted bool
	// nested is set for a dict or a list, into which a longer path may lead.
	nested bool
}

// addressGrain is the grain ipv4 or ipv6. Its texts are the bytes of each address.
type addressGrain string

func (g addressGrain) read(m Minion) (v fieldValue) {
	for address := range addresses(m, string(g)) {
		if grainOf(address) == string(g) {
			v.texts = append(v.texts, string(address.AsSlice()))
		}
	}
	return v
}

// dataPath is a place in the grains or the pillar. Its texts are what query.match compares there: a value, the items of
// a list, or the keys of a dict.
type dataPath struct {
	pillar          bool
	path, delimiter string
	// delimitedKeys leaves out the keys that lack the delimiter, for patterns that have it. Most paths lead through
	// dicts that have no other.
	delimitedKeys bool
}

func (p dataPath) read(m Minion) (v fieldValue) {
	data := m.Grains
	if p.pillar {
		data = m.Pillar
	}
	found, ok := value.Traverse(data, p.path, p.delimiter)
	if !ok {
		return v
	}
	items, isList := value.Items(found)
	d, isDict := found.(*value.Dict)
	for key := range d.All() {
		if !p.delimitedKeys || strings.Contains(value.Str(key), p.delimiter) {
			items = append(items, key)
		}
	}
	v.nested = isList || isDict
	if !v.nested {
		items = []any{found}
	}
	v.unlisted = len(items) > maxTexts || slices.ContainsFunc(items, func(item any) bool {
		_, isDict := item.(*value.Dict)
		return isDict
	})
	if !v.unlisted {
		for _, item := range items {
			v.texts = append(v.texts, indexText(value.Str(item)))
		}
	}
	return v
}

// indexText returns a value or a pattern as the index of a dataPath has it.
func indexText(s string) string {
	s = strings.ToLower(s)
	if len(s) > maxTextBytes {
		return strings.Clone(s[:maxTextBytes])
	}
	return s
}

// index holds minions in the order of their texts in one field.
type index struct {
	field    field
	entries  *btree.BTreeG[indexEntry]
	unlisted map[*Minion]bool
	// nested counts the minions whose value is that.
	nested int
	// used is the number of the last search that read the index.
	used int
}

type indexEntry struct {
	text string
	// minion is nil only where a search begins, which is ahead of all entries with that text.
	minion *Minion
}

func (e indexEntry) id() string {
	if e.minion == nil {
		return ""
	}
	return e.minion.ID
}

func newIndex(of field) *index {
	less := func(a, b indexEntry) bool {
		if order := cmp.Compare(a.text, b.text); order != 0 {
			return order < 0
		}
		return a.id() < b.id()
	}
	return &index{field: of, entries: btree.NewBTreeGOptions(less, btree.Options{NoLocks: true}), unlisted: map[*Minion]bool{}}
}

func (x *index) add(m *Minion, v fieldValue) {
	for _, text := range v.texts {
		x.entries.Set(indexEntry{text, m})
	}
	if v.unlisted {
		x.unlisted[m] = true
	}
	if v.nested {
		x.nested++
	}
}

func (x *index) remove(m *Minion, v fieldValue) {
	for _, text := range v.texts {
		x.entries.Delete(indexEntry{text, m})
	}
	delete(x.unlisted, m)
	if v.nested {
		x.nested--
	}
}

// replace indexes a minion by what it is about to become.
func (x *index) replace(m *Minion, next Minion) {
	x.remove(m, x.field.read(*m))
	x.add(m, x.field.read(next))
}
