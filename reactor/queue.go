package reactor

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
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
	// tasks holds those reactions by id. Count and bytes also include the recalled ones that the worker has yet to return.
	tasks map[uint64]task
	// Back-off for inline rendering: skip the next skip reactions, and nextSkip after another failure.
	skip, nextSkip int
	// weighed is the data of the last event that was handed over.
	weighed *value.Dict
}

type task struct {
	*store.Reaction
	bytes int
	// recalled is set once the writer has taken the reaction back. It is then not rendered, or the result is not used.
	recalled *atomic.Bool
	// interrupt ends interrupted, and so the rendering. Both are nil unless the rule may cancel its reactions.
	interrupted context.Context
	interrupt   context.CancelFunc
}

// recall takes some reactions back from the worker. Of each lane they are the last ones handed over, or the caller removes
// them from it.
func (q *queue) recall(which func(*store.Reaction) bool) {
	for _, t := range q.tasks {
		if which(t.Reaction) {
			t.recalled.Store(true)
			q.forget(t)
		}
	}
}

func (q *queue) forget(t task) {
	lane := record.RuleKey(t.Match.Rule, t.Match.Key)
	delete(q.tasks, t.ID)
	q.handed[lane]--
	if q.handed[lane] == 0 {
		delete(q.handed, lane)
	}
}

func (r *Reactor) queueOf(rule string) *queue {
	q := r.queues[rule]
	if q == nil {
		q = &queue{listed: map[string]bool{}, handed: map[string]int{}, tasks: map[uint64]task{}}
		r.queues[rule] = q
	}
	return q
}

// advance is called when a lane may have something new to start. It hands the rule's worker as much as fits.
func (r *Reactor) advance(tx *store.Tx, lane string) {
	rule, _, _ := strings.Cut(lane, "\x00")
	q := r.queueOf(rule)
	r.replaceRunning(tx, lane)
	if !q.listed[lane] {
		q.listed[lane], q.turns = true, append(q.turns, lane)
	}
	for len(q.turns) > 0 && q.count < maxHanded && q.bytes < maxHandedBytes {
		id := q.turns[0]
		state, handed := tx.Lanes.Get(id), q.handed[id]
		if state == nil || handed == state.Waiting || state.Limit > 0 && state.Busy+handed >= state.Limit || pauseOfLane(tx.State, id) != nil {
			delete(q.listed, id)
			q.turns = dropFirst(q.turns)
			continue
		}
		q.turns = append(dropFirst(q.turns), id)
		next := task{Reaction: tx.WaitingReaction(id, handed), recalled: new(atomic.Bool)}
		next.bytes = q.weigh(next.Reaction)
		if r.mayCancel(rule) {
			next.interrupted, next.interrupt = context.WithCancel(context.Background())
		}
		q.tasks[next.ID] = next
		q.handed[id], q.count, q.bytes = handed+1, q.count+1, q.bytes+next.bytes
		tx.After(func() {
			if r.workers.give(rule, next) {
				r.Tasks.Go("reaction", func() { r.serve(rule) })
			}
		})
	}
}

// weigh returns about how much memory a reaction takes. The items of an event share its data, which counts once.
func (q *queue) weigh(reaction *store.Reaction) int {
	item := reaction.Match.Item
	if item == nil {
		return value.Weight(reaction.Event.Data, maxHandedBytes)
	}
	bytes := value.Weight(item.Value.V, maxHandedBytes)
	if q.weighed != reaction.Event.Data {
		q.weighed = reaction.Event.Data
		bytes += value.Weight(q.weighed, maxHandedBytes)
	}
	return bytes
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
	q, lane := r.queues[done.Match.Rule], record.RuleKey(done.Match.Rule, done.Match.Key)
	if !done.recalled.Load() {
		r.commit(tx, done.Reaction, actions)
		q.forget(done)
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
		for i, next := range batch {
			ctx, release, err := renderSlots.Acquire(r.Tasks.Context())
			if err != nil {
				return
			}
			if tree == nil || time.Since(tree.files.Opened) > treeAge {
				tree = r.Site.Open()
			}
			actions := next.render(ctx, tree)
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

var errRecalled = errors.New("the reaction has been paused, dropped or cancelled")

// cause is that of the jobs and events that the task's templates start, which count as one action of the rule.
func (t task) cause(tx *store.Tx) (record.Cause, error) {
	if t.recalled.Load() {
		return record.Cause{}, errRecalled
	}
	return extend(tx, t.Reaction, &Action{})
}

// warn logs the warnings that have not been logged yet.
func (r *Reactor) warn(warnings []error) {
	for _, warning := range warnings {
		if _, logged := r.warned.LoadOrStore(warning.Error(), true); !logged {
			r.Log.Warn(warning.Error())
		}
	}
}
