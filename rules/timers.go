package rules

import (
	"cmp"
	"container/heap"
)

// timerHeap is a heap of the times at which windows need attention, with one entry for each window.
type timerHeap struct {
	entries []timer
	index   map[string]int
}

type timer struct {
	id   string
	time int64
}

func (h *timerHeap) set(id string, time int64) {
	if h.index == nil {
		h.index = map[string]int{}
	}
	if i, ok := h.index[id]; ok {
		h.entries[i].time = time
		heap.Fix(h, i)
	} else {
		heap.Push(h, timer{id, time})
	}
}

func (h *timerHeap) remove(id string) {
	if i, ok := h.index[id]; ok {
		heap.Remove(h, i)
	}
}

func (h *timerHeap) Len() int { return len(h.entries) }

func (h *timerHeap) Less(i, j int) bool {
	x, y := h.entries[i], h.entries[j]
	return cmp.Or(cmp.Compare(x.time, y.time), cmp.Compare(x.id, y.id)) < 0
}

func (h *timerHeap) Swap(i, j int) {
	h.entries[i], h.entries[j] = h.entries[j], h.entries[i]
	h.index[h.entries[i].id], h.index[h.entries[j].id] = i, j
}

func (h *timerHeap) Push(entry any) {
	h.index[entry.(timer).id] = len(h.entries)
	h.entries = append(h.entries, entry.(timer))
}

func (h *timerHeap) Pop() any {
	last := h.entries[len(h.entries)-1]
	h.entries = h.entries[:len(h.entries)-1]
	delete(h.index, last.id)
	return last
}
