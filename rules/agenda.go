package rules

import (
	"cmp"
	"container/heap"
)

// agenda is a heap of the times at which windows need attention, with one entry for each window.
type agenda struct {
	entries []appointment
	places  map[string]int
}

type appointment struct {
	id   string
	time int64
}

func (a *agenda) set(id string, time int64) {
	if a.places == nil {
		a.places = map[string]int{}
	}
	if i, ok := a.places[id]; ok {
		a.entries[i].time = time
		heap.Fix(a, i)
	} else {
		heap.Push(a, appointment{id, time})
	}
}

func (a *agenda) remove(id string) {
	if i, ok := a.places[id]; ok {
		heap.Remove(a, i)
	}
}

func (a *agenda) Len() int { return len(a.entries) }

func (a *agenda) Less(i, j int) bool {
	x, y := a.entries[i], a.entries[j]
	return cmp.Or(cmp.Compare(x.time, y.time), cmp.Compare(x.id, y.id)) < 0
}

func (a *agenda) Swap(i, j int) {
	a.entries[i], a.entries[j] = a.entries[j], a.entries[i]
	a.places[a.entries[i].id], a.places[a.entries[j].id] = i, j
}

func (a *agenda) Push(entry any) {
	a.places[entry.(appointment).id] = len(a.entries)
	a.entries = append(a.entries, entry.(appointment))
}

func (a *agenda) Pop() any {
	last := a.entries[len(a.entries)-1]
	a.entries = a.entries[:len(a.entries)-1]
	delete(a.places, last.id)
	return last
}
