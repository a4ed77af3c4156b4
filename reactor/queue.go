package reactor

import (
	"strings"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

const (
	// A rule's worker is handed no further reaction while it has so many, or so many bytes of events. The rest wait
	// in the store.
	maxHanded      = 4096
	maxHandedBytes = 8 << 20
	// treeAge is how long a worker that lags goes on with the files that it has read.
	treeAge = time.Second
)

// renderSlots bounds the rules that render at once. The wait for one is no part of reactor_render_timeout.
var renderSlots = slots.NewPool(12)

// queue is what the writer's loop knows of one rule's worker.
type queue struct {
	// turns lists the lanes that may have a reaction to hand over, each once.
	turns  []string
	listed map[string]bool
	// handed counts, by lane, the reactions that the worker has and that have not ended.
	handed       map[string]int
	count, bytes int
	// Back-off for inline rendering: skip the next skip reactions, and nextSkip after another failure.
	skip, nextSkip int
}

type task struct {
	*store.Reaction
	bytes int
}

func (r *Reactor) queueOf(rule string) *queue {
	q := r.queues[rule]
	if q == nil {
		q = &queue{listed: map[string]bool{}, handed: map[string]int{}}
		r.queues[rule] = q
	}
	return q
}

// advance is called when a lane may have something new to start. It hands the rule's worker as much as fits.
func (r *Reactor) advance(tx *store.Tx, lane string) {
	rule, _, _ := strings.Cut(lane, "\x00")
	q := r.queueOf(rule)
	if !q.listed[lane] {
		q.listed[lane], q.turns = true, append(q.turns, lane)
	}
	for len(q.turns) > 0 && q.count < maxHanded && q.bytes < maxHandedBytes {
		id := q.turns[0]
		state, handed := tx.Lanes.Get(id), q.handed[id]
		if state == nil || handed == state.Waiting || state.Limit > 0 && state.Busy+handed >= state.Limit {
			delete(q.listed, id)
			q.turns = dropFirst(q.turns)
			continue
		}
		q.turns = append(dropFirst(q.turns), id)
		next := task{Reaction: tx.WaitingReaction(id, handed)}
		next.bytes = value.Weight(next.Event.Data, maxHandedBytes)
		q.handed[id], q.count, q.bytes = handed+1, q.count+1, q.bytes+next.bytes
		tx.After(func() {
			if r.workers.give(rule, next) {
				r.Tasks.Go("reaction", func() { r.serve(rule) })
			}
		})
	}
}

// dropFirst keeps the room of a list that becomes empty, as that of a rule with one lane always does.
func dropFirst(list []string) []string {
	if len(list) == 1 {
		return list[:0]
	}
	return list[1:]
}

// finish commits what a worker made of a task.
func (r *Reactor) finish(tx *store.Tx, done task, actions []Action) {
	r.commit(tx, done.Reaction, actions)
	q, lane := r.queues[done.Match.Rule], record.RuleKey(done.Match.Rule, done.Match.Key)
	q.handed[lane]--
	if q.handed[lane] == 0 {
		delete(q.handed, lane)
	}
	q.count, q.bytes = q.count-1, q.bytes-done.bytes
	r.advance(tx, lane)
}

// release lets a lane go on once the last job of one of its reactions has ended.
func (r *Reactor) release(tx *store.Tx, reaction uint64) {
	if len(r.busy) == 0 {
		return
	}
	key := store.SeqKey(reaction)
	if lane, ok := r.busy[key]; ok && tx.BusyReactions.Get(key) == nil {
		delete(r.busy, key)
		r.advance(tx, lane)
	}
}

// workers holds each rule's tasks. A rule is in it for as long as a goroutine serves it.
type workers struct {
	mu    sync.Mutex
	tasks map[string][]task
}

// give adds a task, and reports whether the rule needs a goroutine.
func (w *workers) give(rule string, t task) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tasks == nil {
		w.tasks = map[string][]task{}
	}
	tasks, served := w.tasks[rule]
	w.tasks[rule] = append(tasks, t)
	return !served
}

func (w *workers) take(rule string) []task {
	w.mu.Lock()
	defer w.mu.Unlock()
	tasks := w.tasks[rule]
	w.tasks[rule] = nil
	if len(tasks) == 0 {
		delete(w.tasks, rule)
	}
	return tasks
}

// serve renders one rule's reactions in order. Each batch reads the files again, after its events were committed.
func (r *Reactor) serve(rule string) {
	for batch := r.workers.take(rule); len(batch) > 0; batch = r.workers.take(rule) {
		var tree *Tree
		var opened time.Time
		for i, next := range batch {
			ctx, release, err := renderSlots.Acquire(r.Tasks.Context())
			if err != nil {
				return
			}
			if tree == nil || time.Since(opened) > treeAge {
				tree, opened = r.Site.Open(), time.Now()
			}
			// The jobs that its templates start count as one action of the rule.
			ctx = store.WithCause(ctx, func(tx *store.Tx) (record.Cause, error) { return extend(tx, next.Reaction, &Action{}) })
			actions := tree.Render(ctx, &next.Match, &next.Event)
			release()
			batch[i] = task{}
			if r.Tasks.Context().Err() != nil {
				return // a render that was cut off is no failure: the next leader repeats it
			}
			for i := range actions {
				r.warn(actions[i].Warnings)
			}
			r.propose(next, actions)
		}
	}
}

// warn logs the warnings that have not been logged yet.
func (r *Reactor) warn(warnings []error) {
	for _, warning := range warnings {
		if _, logged := r.warned.LoadOrStore(warning.Error(), true); !logged {
			r.Log.Warn(warning.Error())
		}
	}
}
