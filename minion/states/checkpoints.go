package states

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// Keeper is implemented by the Host.Jobs of a minion's daemon, where a run outlives the process.
type Keeper interface {
	// Journal returns the journal of a job whose function Runs states. It returns nil for any other job, and to any
	// caller but the first, which is that function.
	Journal(jid string) Journal
}

// Journal is what one job keeps until it has a verdict.
type Journal interface {
	// Notes returns what earlier processes kept, and whether the job began in one.
	Notes() (notes map[string][]byte, restarted bool)
	// Note keeps something soon, and in order.
	Note(key string, data []byte)
	// Sync returns once every note is on disk.
	Sync() error
	// Stopping ends when the minion is asked to stop. A job that then returns an error is started again by the next.
	Stopping() context.Context
	// Turn is closed once the runs that an earlier process left, and that are older than this one, have ended.
	Turn() <-chan struct{}
}

var (
	errSuspended   = errors.New("the minion is stopping")
	errInterrupted = errors.New("the state was interrupted: the minion stopped while it ran, and its effect is unknown")
)

// planNote is the key of a run's header. Any other key is a step's position.
const planNote = "plan"

type header struct {
	Plan requisite.Plan `cbor:"1,keyasint"`
}

// checkpoint is how far a step got. It has a result, or else an attempt that began to change something.
type checkpoint struct {
	Result     *requisite.Result `cbor:"1,keyasint,omitempty"`
	Attempt    int               `cbor:"2,keyasint,omitempty"`
	Repeatable bool              `cbor:"3,keyasint,omitempty"`
	// Changes are those that the attempt set out to make.
	Changes *value.Dict `cbor:"4,keyasint,omitempty"`
}

// checkpoints stores a run's progress, from its first change on: a run that has changed nothing can begin again.
type checkpoints struct {
	journal Journal // nil if nothing is stored
	plan    requisite.Plan
	// earlier is what earlier processes stored.
	earlier map[int]checkpoint

	mu       sync.Mutex
	begun    bool
	unstored []ending
	err      error
}

// recall reads a journal. The plan is nil if there is no run to resume.
func recall(journal Journal) (*checkpoints, error) {
	c := &checkpoints{journal: journal, earlier: map[int]checkpoint{}}
	if journal == nil {
		return c, nil
	}
	notes, _ := journal.Notes()
	for key, data := range notes {
		var err error
		if index, notStep := strconv.Atoi(key); notStep == nil {
			var stored checkpoint
			err = wire.Decoding.Unmarshal(data, &stored)
			c.earlier[index] = stored
		} else {
			var stored header
			err = wire.Decoding.Unmarshal(data, &stored)
			c.plan, c.begun = stored.Plan, true
		}
		if err != nil {
			return nil, fmt.Errorf("the run was interrupted, and its checkpoints cannot be read: %w", err)
		}
	}
	return c, nil
}

func (c *checkpoints) note(key string, v any) {
	data, err := wire.Encoding.Marshal(v)
	c.err = errors.Join(c.err, err)
	if c.err == nil {
		c.journal.Note(key, data)
	}
}

// begin stores the plan and the results so far, unless that has been done.
func (c *checkpoints) begin() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.begun {
		c.note(planNote, header{c.plan})
		for _, end := range c.unstored {
			c.note(strconv.Itoa(end.index), checkpoint{Result: end.result})
		}
		c.begun, c.unstored = true, nil
	}
	return c.err
}

// keep returns once all progress is on disk.
func (c *checkpoints) keep() error {
	if err := c.begin(); err != nil {
		return err
	}
	return c.journal.Sync()
}

func (c *checkpoints) finish(index int, result *requisite.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.begun {
		c.note(strconv.Itoa(index), checkpoint{Result: result})
	} else if c.journal != nil {
		c.unstored = append(c.unstored, ending{index, result})
	}
}

// intent says which attempt is about to change something, and whether other steps act on its changes.
type intent struct {
	attempt int
	watched bool
}

// apply applies a plan, after storing what a later process would need to know of it. That is nothing for a function
// which can be repeated, unless its changes must reach a watcher: the repetition would find none.
func (c *checkpoints) apply(ctx context.Context, index int, in intent, f *Func, plan Plan) (Report, error) {
	if c.journal == nil {
		return plan.run(ctx)
	}
	before := checkpoint{Attempt: in.attempt, Repeatable: f.Is(fn.Repeatable), Changes: plan.Changes}
	if plan.EndsMinion {
		if c.journal.Stopping().Err() != nil {
			return Report{}, errSuspended // this stop is not the state's doing, so it is left to the next process
		}
		before = checkpoint{Result: &requisite.Result{
			Status: requisite.Succeeded, Changes: plan.Changes, Comment: value.Box{V: plan.Comment}, Started: time.Now().UnixMicro(),
		}}
		// What restarts the minion may wait for it to stop, so the stop must not wait for that.
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.journal.Stopping(), cancel)()
	}
	err := c.begin()
	if !before.Repeatable || in.watched {
		c.mu.Lock()
		c.note(strconv.Itoa(index), before)
		c.mu.Unlock()
		err = c.keep()
	}
	if err != nil {
		return Report{}, fmt.Errorf("the state was not applied, because the run's progress cannot be stored: %w", err)
	}
	return plan.run(ctx)
}
