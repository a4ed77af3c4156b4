package minion

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/outbox"
)

// A job's id is in runningBucket, with the job, from before it starts until its verdict is in the outbox. Then it is
// in doneBucket, so that not even a master restored from a backup can start it again.
var runningBucket, doneBucket = []byte("running"), []byte("done")

// doneDays is how long a job's id is remembered, counted back from the newest.
const doneDays = 7

var (
	errKilled  = errors.New("the job was killed")
	errStopped = errors.New("the minion was stopped")
)

// runner starts each job at most once, and gives each a verdict.
type runner struct {
	ctx    context.Context
	host   *modules.Host
	ledger *outbox.Ledger
	outbox *outbox.Outbox

	mu       sync.Mutex
	running  map[string]*active
	stopping bool
	all      sync.WaitGroup
	// prunedDay is read and written by ledger writes alone.
	prunedDay string
}

type active struct {
	job    wire.Job
	cancel context.CancelCauseFunc
}

func newRunner(ctx context.Context, host *modules.Host, ledger *outbox.Ledger, box *outbox.Outbox) *runner {
	return &runner{ctx: ctx, host: host, ledger: ledger, outbox: box, running: map[string]*active{}}
}

// accept records a job that is new, and then starts it unless its deadline has passed.
func (r *runner) accept(job wire.Job, deadline time.Time) {
	key, fresh := []byte(job.JID), false
	encoded, err := wire.Encoding.Marshal(&job)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil || r.stopping || r.running[job.JID] != nil {
		return
	}
	r.all.Add(1)
	r.ledger.Now(func(tx *bbolt.Tx) error {
		running := tx.Bucket(runningBucket)
		if fresh = running.Get(key) == nil && tx.Bucket(doneBucket).Get(key) == nil; fresh {
			return running.Put(key, encoded)
		}
		return nil
	}, func(err error) {
		defer r.all.Done()
		switch {
		case err != nil:
			r.host.Log.Error("a job cannot be recorded, and so is not started", "jid", job.JID, "cause", err)
		case fresh && passed(deadline):
			r.conclude(wire.NoReturn(job.JID, wire.Expired, "The job never started: it reached the minion after its deadline."))
		case fresh:
			r.start(job)
		}
	})
}

// recover deals with the jobs that were running when the last process ended.
func (r *runner) recover() error {
	var jobs []wire.Job
	err := r.ledger.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(runningBucket).ForEach(func(_, data []byte) error {
			jobs = append(jobs, wire.Job{})
			return wire.Decoding.Unmarshal(data, &jobs[len(jobs)-1])
		})
	})
	if err != nil {
		return err
	}
	for _, job := range jobs {
		switch {
		case job.Call.Fun == "":
			r.conclude(wire.NoReturn(job.JID, wire.Expired, "The job never started: it reached the minion after its deadline."))
		case r.repeatable(job):
			r.start(job)
		default:
			r.conclude(interrupted(job))
		}
	}
	return nil
}

func (r *runner) repeatable(job wire.Job) bool {
	f := r.host.Functions[job.Call.Fun]
	return f != nil && f.Is(fn.Repeatable)
}

func interrupted(job wire.Job) *wire.Return {
	return wire.NoReturn(job.JID, wire.Interrupted, "The job was interrupted: the minion stopped while it ran, and its effect is unknown.")
}

func (r *runner) start(job wire.Job) {
	ctx, cancel := context.WithCancelCause(r.ctx)
	r.mu.Lock()
	r.running[job.JID] = &active{job, cancel}
	r.mu.Unlock()
	r.all.Go(func() {
		defer cancel(nil)
		outcome := r.host.Env(job.JID, job.User).Run(ctx, job.Call)
		if err := wire.CheckValue("the return", outcome.Result, wire.MaxReturn); err != nil {
			outcome = fn.Conclude(nil, err)
		}
		switch cause := context.Cause(ctx); {
		case !outcome.Raised || cause == nil || errors.Is(cause, errKilled):
			r.conclude(wire.ReturnOf(job.JID, outcome))
		case !r.repeatable(job):
			r.conclude(interrupted(job))
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.running, job.JID)
	})
}

func (r *runner) conclude(ret *wire.Return) {
	key := []byte(ret.JID)
	err := r.outbox.Add(wire.Item{Return: ret}, func(tx *bbolt.Tx) error {
		done := tx.Bucket(doneBucket)
		done.FillPercent = 0.9 // ids rise
		return errors.Join(tx.Bucket(runningBucket).Delete(key), done.Put(key, []byte{1}), r.prune(done, ret.JID))
	})
	if err != nil {
		r.host.Log.Error("a return cannot be stored", "jid", ret.JID, "cause", err)
	}
}

// prune forgets old ids, when the first job of a day ends.
func (r *runner) prune(done *bbolt.Bucket, jid string) error {
	const layout = "20060102"
	day := jid[:min(len(jid), len(layout))]
	if day <= r.prunedDay {
		return nil
	}
	r.prunedDay = day
	today, _ := time.Parse(layout, day) // an id that is no date prunes nothing
	oldest := today.AddDate(0, 0, -doneDays).Format(layout)
	var old [][]byte
	cursor := done.Cursor()
	for key, _ := cursor.First(); key != nil && string(key) < oldest; key, _ = cursor.Next() {
		old = append(old, key)
	}
	for _, key := range old {
		if err := done.Delete(key); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) Running() []wire.Job {
	r.mu.Lock()
	defer r.mu.Unlock()
	jobs := make([]wire.Job, 0, len(r.running))
	for _, a := range r.running {
		jobs = append(jobs, a.job)
	}
	slices.SortFunc(jobs, func(a, b wire.Job) int { return cmp.Compare(a.JID, b.JID) })
	return jobs
}

func (r *runner) Kill(jid string) bool { return r.cancel(jid, errKilled) }

func (r *runner) cancel(jid string, cause error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.running[jid]
	if a != nil {
		a.cancel(cause)
	}
	return a != nil
}

// stop accepts no further job, and cancels those that have not ended within the limit.
func (r *runner) stop(limit time.Duration) {
	r.mu.Lock()
	r.stopping = true
	r.mu.Unlock()
	timer := time.AfterFunc(limit, func() {
		for _, job := range r.Running() {
			r.cancel(job.JID, errStopped)
		}
	})
	defer timer.Stop()
	r.all.Wait()
}
