package orchestrate

import (
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/rules"
)

// indexedWait is a wait of a live run, and what it listened for when it was indexed.
type indexedWait struct {
	run  *liveRun
	step int
	// since is the last record from before it listened.
	since      uint64
	tag, field string
	// wanted is nil while the ids are not known.
	wanted *value.Dict
}

// waitIndex finds the waits to which an event may add, in all runs: by its tag, then by the key of its data that holds the
// id, and then by that id. An event therefore costs nothing for the waits that it does not concern.
type waitIndex struct {
	byTag rules.Index[map[string]*waitGroup]
}

// waitGroup is the waits that have the same tag and read their ids from the same key.
type waitGroup struct {
	count int
	// byID holds them by the value.HashKey of each id that they still miss, or under anyID.
	byID map[any]map[*indexedWait]bool
}

// anyID stands for the ids of a wait that does not know them yet, and so notes all.
type anyID struct{}

func (w *indexedWait) ids() []any {
	if w.wanted == nil {
		return []any{anyID{}}
	}
	return w.wanted.Keys()
}

func (x *waitIndex) empty() bool { return x.byTag.Empty() }

// add indexes a wait under the ids that it has not seen.
func (x *waitIndex) add(w *indexedWait, seen *value.Dict) {
	groups := x.byTag.Get(w.tag)
	if groups == nil {
		groups = map[string]*waitGroup{}
		x.byTag.Put(w.tag, groups)
	}
	if groups[w.field] == nil {
		groups[w.field] = &waitGroup{byID: map[any]map[*indexedWait]bool{}}
	}
	group := groups[w.field]
	group.count++
	for _, id := range w.ids() {
		if seen.Has(id) {
			continue
		}
		key := value.HashKey(id)
		if waits := group.byID[key]; waits != nil {
			waits[w] = true
		} else {
			group.byID[key] = map[*indexedWait]bool{w: true}
		}
	}
}

// removeIDs has a wait no longer found by some ids.
func (x *waitIndex) removeIDs(w *indexedWait, ids []any) {
	group := x.byTag.Get(w.tag)[w.field]
	for _, id := range ids {
		key := value.HashKey(id)
		delete(group.byID[key], w)
		if len(group.byID[key]) == 0 {
			delete(group.byID, key)
		}
	}
}

func (x *waitIndex) remove(w *indexedWait) {
	x.removeIDs(w, w.ids())
	groups := x.byTag.Get(w.tag)
	groups[w.field].count--
	if groups[w.field].count == 0 {
		delete(groups, w.field)
	}
	if len(groups) == 0 {
		x.byTag.Delete(w.tag)
	}
}

// find returns the waits that miss an id which an event has, each with those ids in the event's order.
func (x *waitIndex) find(r *record.Record, tag string) (found map[*indexedWait][]any) {
	var data *value.Dict
	x.byTag.Match(tag, func(groups map[string]*waitGroup) {
		if data == nil {
			data, found = r.Event().Data, map[*indexedWait][]any{}
		}
		for field, group := range groupsWithin(data, groups) {
			for _, id := range idsIn(data, field) {
				for _, key := range []any{value.HashKey(id), anyID{}} {
					for w := range group.byID[key] {
						found[w] = append(found[w], id)
					}
				}
			}
		}
	})
	return found
}

// groupsWithin returns the groups whose key an event's data may have. It goes through whichever of the two is smaller.
func groupsWithin(data *value.Dict, groups map[string]*waitGroup) map[string]*waitGroup {
	inner := data.Dict("data")
	if len(groups) <= data.Len()+inner.Len() {
		return groups
	}
	within := map[string]*waitGroup{}
	for _, key := range append(data.Keys(), inner.Keys()...) {
		if field, ok := value.String(key); ok && groups[field] != nil {
			within[field] = groups[field]
		}
	}
	return within
}

// idsIn returns the ids that an event's data has under a key.
func idsIn(data *value.Dict, field string) []any {
	found := data.Get(field)
	if found == nil {
		found = data.Dict("data").Get(field)
	}
	named, isList := value.Items(found)
	if !isList && found != nil {
		named = []any{found}
	}
	return named
}
