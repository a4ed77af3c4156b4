package orchestrate

import (
	"slices"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
)

// waitIndex finds the waits to which an event may add, so that it is not tried on each of thousands of children.
type waitIndex struct {
	// unindexed holds the steps of the plan, and the children whose ids are not known yet.
	unindexed map[int]bool
	// byTag and byGlob hold the other children, by tag and then by the key that holds the id. Each dict maps an id to
	// those that want it, some of which may have ended.
	byTag, byGlob map[string]map[string]*value.Dict
}

// indexWait notes what a wait now listens for.
func (m *Machine) indexWait(i int) {
	x, w := &m.waitIndex, m.waits[i]
	if x.unindexed == nil {
		*x = waitIndex{unindexed: map[int]bool{}, byTag: map[string]map[string]*value.Dict{}, byGlob: map[string]map[string]*value.Dict{}}
	}
	if !m.isChild(i) || w.wanted == nil {
		x.unindexed[i] = true
		return
	}
	delete(x.unindexed, i)
	table := x.byGlob
	if glob.IsLiteral(w.Tag) {
		table = x.byTag
	}
	if table[w.Tag] == nil {
		table[w.Tag] = map[string]*value.Dict{}
	}
	if table[w.Tag][w.Field] == nil {
		table[w.Tag][w.Field] = value.NewDict()
	}
	byID := table[w.Tag][w.Field]
	for id := range w.wanted.All() {
		waits, _ := byID.Get(id).([]int)
		byID.Set(id, append(waits, i))
	}
}

// waitsFor returns the waits that listen and to which an event may add.
func (m *Machine) waitsFor(r *record.Record, tag string) (waits []int) {
	x := &m.waitIndex
	for i := range x.unindexed {
		if m.waits[i] == nil {
			delete(x.unindexed, i)
		}
		waits = append(waits, i)
	}
	add := func(byField map[string]*value.Dict) {
		for field, byID := range byField {
			for _, id := range idsIn(r, field) {
				wanting, _ := byID.Get(id).([]int)
				waits = append(waits, wanting...)
			}
		}
	}
	add(x.byTag[tag])
	for pattern, byField := range x.byGlob {
		if glob.Match(pattern, tag) {
			add(byField)
		}
	}
	slices.Sort(waits)
	return slices.DeleteFunc(slices.Compact(waits), func(i int) bool { return m.waits[i] == nil })
}

// inheritSeen gives a child what its parent, which has listened for longer, saw of the same events.
func (m *Machine) inheritSeen(i int) {
	w, parent := m.waits[i], m.waits[m.planIndex(i)]
	if w == parent || parent == nil || parent.Tag != w.Tag || parent.Field != w.Field {
		return
	}
	for id := range w.wanted.All() {
		if parent.seen.Has(id) {
			m.See(i, []any{id})
		}
	}
}
