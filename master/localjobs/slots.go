package localjobs

import (
	"context"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// localSlots bounds the jobs that run on the master at once. Its fields belong to the writer's loop.
type localSlots struct {
	// Reactions have a pool of their own, so that a flood of events does not keep an operator's commands waiting.
	reactions, others *slots.Pool
	// places holds each live job's, by the seq of its record.
	places map[uint64]*jobPlace
}

// jobPlace is where a job gets its slot.
type jobPlace struct {
	pool *slots.Pool
	// outer is the slot of the job that waits for this one, and own is this one's. Either may be nil.
	outer, own *slots.Slot
}

func newLocalSlots(cfg *config.Master) localSlots {
	return localSlots{slots.NewPool(cfg.ReactorWorkers), slots.NewPool(cfg.MaxJobs()), map[uint64]*jobPlace{}}
}

// place notes where a job belongs. Cause is the seq of the record that led to it, or 0.
func (s *localSlots) place(tx *store.Tx, job *store.Job, cause uint64) *jobPlace {
	place, owner := &jobPlace{pool: s.others}, job.Record.Owner
	run := tx.Runs.Get(owner.Run)
	switch {
	case run != nil: // a run holds no slot, so its steps stand where the job that began it stood
		if parent := s.placeOf(tx.Jobs.Get(run.Job)); parent != nil {
			place.pool, place.outer = parent.pool, parent.outer
		}
	case owner.Run != "":
		place.nestIn(s.placeOf(tx.Jobs.Get(owner.Run)))
	case owner.Reaction != 0:
		place.pool = s.reactions
	default: // a job's program may have run salt-run
		place.nestIn(s.places[cause])
	}
	s.places[job.Effect.Seq] = place
	return place
}

func (s *localSlots) placeOf(job *store.Job) *jobPlace {
	if job == nil {
		return nil
	}
	return s.places[job.Effect.Seq]
}

func (s *localSlots) forget(job *store.Job) {
	if job != nil {
		delete(s.places, job.Effect.Seq)
	}
}

func (p *jobPlace) nestIn(parent *jobPlace) {
	if parent != nil {
		p.pool, p.outer = parent.pool, parent.own
	}
}

// turn is what a job's goroutine waits for before it begins.
type turn struct {
	jid  string
	slot *slots.Slot
	// waiting is set if the log says that the job waits.
	waiting bool
	// rendersRun is set if the job only renders an orchestration, which a later leader does again whether or not it has begun.
	rendersRun bool
}

// awaitSlot returns once a job may begin. If the log says that it waits, that is taken back first: a later leader would
// start it a second time.
func (s *Service) awaitSlot(ctx context.Context, t turn) error {
	jid := t.jid
	if err := t.slot.Wait(ctx); err != nil || !t.waiting {
		return err
	}
	if t.rendersRun && !s.paused.Load() {
		s.Store.Go(func(tx *store.Tx) { tx.Append(record.Cause{}, &record.JobWait{JID: jid}) })
		return nil
	}
	return s.Store.Do(func(tx *store.Tx) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if pauseOf(tx, tx.Jobs.Get(jid)) != nil {
			return errHeld
		}
		tx.Append(record.Cause{}, &record.JobWait{JID: jid})
		return nil
	})
}
