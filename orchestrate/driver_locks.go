package orchestrate

import (
	"container/list"
	"strconv"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// wholeRun is the step of a claim that a run makes for itself.
const wholeRun = -1

// claim is a place in the queue for a lock, whose first holds it. The queues are not stored: a new leader sorts the
// claims of live runs and steps by their tickets.
type claim struct {
	run    *liveRun
	step   int
	name   string
	ticket uint64
}

// queue returns the key of the claim's queue. Inside a run or a step that holds a name, that name has a queue of its
// own, so that nothing waits for a lock which only its own end can free.
func (c claim) queue(s *store.State) string {
	run, step := c.run.stored, c.step
	for inside := false; run != nil; inside = true {
		for _, holder := range []int{step, run.PlanIndex(step)} { // a child, and then its parent
			if inside && s.Step(run.Record.JID, holder).Lock == c.name {
				return c.name + "\x00" + run.Record.JID + "/" + strconv.Itoa(holder)
			}
		}
		if (inside || step != wholeRun) && run.Record.Lock == c.name {
			return c.name + "\x00" + run.Record.JID
		}
		run, step = Parent(s, run.Job)
	}
	return c.name
}

// queuedClaim is the key of a claim's queue, and its place in that.
type queuedClaim struct {
	key   string
	place *list.Element
}

func (d *Driver) enqueue(tx *store.Tx, c claim) {
	key := c.queue(tx.State)
	if d.locks[key] == nil {
		d.locks[key] = list.New()
	}
	if c.run.queued == nil {
		c.run.queued = map[int]queuedClaim{}
	}
	c.run.queued[c.step] = queuedClaim{key, d.locks[key].PushBack(c)}
	if d.locks[key].Len() == 1 {
		d.grant(c)
	}
}

// release gives up the claim of a step, or of the whole run, if it has one.
func (d *Driver) release(run *liveRun, step int) {
	own, ok := run.queued[step]
	if !ok {
		return
	}
	delete(run.queued, step)
	queue := d.locks[own.key]
	held := queue.Front() == own.place
	queue.Remove(own.place)
	if queue.Len() == 0 {
		delete(d.locks, own.key)
	} else if held {
		d.grant(queue.Front().Value.(claim))
	}
}

func (d *Driver) grant(c claim) {
	d.wake(c.run)
	if c.step == wholeRun {
		c.run.locked = false
	} else if c.run.machine.Step(c.step).Phase == record.ForLock {
		c.run.due = append(c.run.due, c.step)
	}
}
