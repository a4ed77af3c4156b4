package minion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/host/stack"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/outbox"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/states"
)

// A job's id is in runningTable, with the job, from before it starts until its verdict is in the outbox. Then it is
// in doneTable, so that not even a master restored from a backup can start it again.
const runningTable, doneTable = "running", "done"

// jobKey is a job's id as the database has it, where those of different masters must not meet.
func jobKey(from outbox.Master, jid string) string {
	if from <= 0 {
		return jid
	}
	return jid + "@" + strconv.Itoa(int(from))
}

// task is a job and the master that sent it, which for one of the minion's own is outbox.Any.
type task struct {
	wire.Job
	from outbox.Master
}

func (t task) key() string { return jobKey(t.from, t.JID) }

// doneDays is for how many days a job's id is remembered. Only days with a job count, so one id from a master whose clock
// is far ahead does not remove all others.
const doneDays = 7

var errStopped = errors.New("the minion was stopped")

// runner starts each job at most once, and gives each a verdict.
type runner struct {
	ctx    context.Context
	host   *runtime.Host
	db     *outbox.DB
	outbox *outbox.Outbox
	// hostOf returns where the jobs of a master run.
	hostOf func(outbox.Master) *runtime.Host
	// settle is called after each function, before its caller hears of the end.
	settle func()
	slots  *slots.Pool

	// stopping ends when the minion is asked to stop.
	stopping  context.Context
	beginStop context.CancelFunc

	mu      sync.Mutex
	running map[string]*active
	// resumed is closed once the state runs that the last process left have ended.
	resumed chan struct{}
	all     sync.WaitGroup
	// prunedDay is read and written by database writes alone.
	prunedDay string
}

type active struct {
	job    task
	cancel context.CancelCauseFunc
	// journal is nil unless the job runs states.
	journal *journal
}

func newRunner(ctx context.Context, host *runtime.Host, db *outbox.DB, box *outbox.Outbox) *runner {
	r := &runner{ctx: ctx, host: host, db: db, outbox: box, running: map[string]*active{}, resumed: make(chan struct{})}
	r.stopping, r.beginStop = context.WithCancel(ctx)
	r.settle, r.hostOf = func() {}, func(outbox.Master) *runtime.Host { return host }
	r.slots = slots.NewPool(host.Config.MaxJobs())
	close(r.resumed)
	return r
}

// home returns where the minion's own work runs.
func (r *runner) home() *runtime.Host { return r.hostOf(outbox.Any) }

// accept records a job that is new, and then starts it unless its deadline has passed. One that came in time may
// wait for a slot beyond that.
func (r *runner) accept(from outbox.Master, sent wire.Job, deadline time.Time) {
	job := task{sent, from}
	key, fresh := []byte(job.key()), false
	encoded, err := wire.Encoding.Marshal(&sent)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil || r.stopping.Err() != nil || r.running[job.key()] != nil {
		return
	}
	r.all.Add(1)
	admitted := r.admit(job)
	r.db.Now(func(tx *boltfile.Tx) error {
		fresh = tx.Table(runningTable).Get(key) == nil && tx.Table(doneTable).Get(key) == nil
		if fresh {
			admitted.noted = admitted.noted && !passed(deadline) // the next process must not run what has expired
			return admitted.record(tx, key, encoded)
		}
		return nil
	}, func(err error) {
		defer r.all.Done()
		switch {
		case err != nil:
			r.host.Log.Error("a job cannot be recorded, and so is not started", "jid", job.JID, "cause", err)
		case fresh && !admitted.noted && passed(deadline):
			r.conclude(job, wire.Unanswered(job.JID, wire.Expired, "The job never started: it reached the minion after its deadline."))
		case fresh:
			r.start(job, admitted, nil)
			return
		}
		admitted.slot.Release()
	})
}

// recover deals with the jobs that were running when the last process ended.
func (r *runner) recover() error {
	var jobs []task
	var notes []map[string][]byte
	err := r.db.View(func(tx *boltfile.Tx) error {
		for key, data := range tx.Table(runningTable).From(nil) {
			_, suffix, _ := strings.Cut(string(key), "@")
			number, _ := strconv.Atoi(suffix) // none is 0
			job := task{from: outbox.Master(number)}
			if err := wire.Decoding.Unmarshal(data, &job.Job); err != nil {
				return err
			}
			if job.Own != nil {
				job.from = outbox.Any
			}
			jobs, notes = append(jobs, job), append(notes, readNotes(tx, key))
		}
		return nil
	})
	if err != nil {
		return err
	}
	var waiting []task
	for i, job := range jobs {
		switch {
		case job.Call.Fun == "":
			r.conclude(job, wire.Unanswered(job.JID, wire.Expired, "The job never started: it reached the minion after its deadline."))
		case notes[i][waitingNote] != nil:
			waiting = append(waiting, job)
		case r.repeatable(job):
			admitted := r.admit(job)
			admitted.noted = false
			r.start(job, admitted, notes[i])
		default:
			r.conclude(job, interrupted(job))
		}
	}
	for _, job := range waiting { // after those that had begun, for which a state run may wait
		r.start(job, admission{slot: r.admit(job).slot, noted: true}, nil)
	}
	return nil
}

// repeatable reports whether a job that was cut off is started again. A state run then goes on from its checkpoints.
func (r *runner) repeatable(job task) bool {
	return r.has(job, fn.Repeatable) || states.Runs(job.Call.Fun) && !r.host.Python.Claims("modules", job.Call.Fun)
}

// has reports whether a job's function is a built-in one with a trait.
func (r *runner) has(job task, trait fn.Trait) bool {
	f := r.host.Functions[job.Call.Fun]
	return f != nil && f.Is(trait) && !r.host.Python.Claims("modules", job.Call.Fun)
}

func interrupted(job task) *wire.Return {
	return wire.Unanswered(job.JID, wire.Interrupted, "The job was interrupted: the minion stopped while it ran, and its effect is unknown.")
}

// start runs a job once it has its slot, and returns what is closed at its end. Notes is nil unless the job began in an
// earlier process.
func (r *runner) start(job task, admitted admission, notes map[string][]byte) <-chan struct{} {
	ctx, cancel := context.WithCancelCause(r.ctx)
	a, ended := &active{job: job, cancel: cancel}, make(chan struct{})
	r.mu.Lock()
	if states.Runs(job.Call.Fun) {
		a.journal = &journal{jid: []byte(job.key()), db: r.db, stopping: r.stopping, turn: r.resumed, notes: notes, restarted: notes != nil}
		if notes != nil {
			r.resumed = ended
		}
	}
	r.running[job.key()] = a
	r.mu.Unlock()
	r.goWhenDue(ctx, admitted, func() {
		defer cancel(nil)
		defer close(ended)
		defer admitted.slot.Release()
		stack.Grow()
		env := r.hostOf(job.from).Env(job.JID, job.User)
		var outcome fn.Outcome
		switch err := r.mayBegin(ctx, job, admitted); {
		case err == nil:
			outcome = r.call(admitted.slot.Context(ctx), env, job)
		case errors.Is(err, errStopped):
			r.forget(job) // the next process runs it
			return
		default:
			outcome = fn.Conclude(nil, fmt.Errorf("%s never started: %w", job.Call.Fun, err))
		}
		cause := context.Cause(ctx)
		if a.journal != nil && cause == nil {
			cause = r.stopping.Err()
		}
		switch {
		case !outcome.Raised || cause == nil || errors.Is(cause, runtime.ErrKilled):
			r.conclude(job, wire.ReturnOf(job.JID, outcome))
			defer func() { // once the job no longer counts as running
				if err := env.DeliverReturn(r.ctx, job.Job, outcome); err != nil {
					r.host.Log.Error("a returner failed", "jid", job.JID, "cause", err)
				}
			}()
		case !r.repeatable(job):
			r.conclude(job, interrupted(job))
		}
		r.forget(job)
	})
	return ended
}

// call runs a job's function, and returns an outcome that can be sent.
func (r *runner) call(ctx context.Context, env *runtime.Env, job task) (outcome fn.Outcome) {
	err := panics.Catch(func() error {
		if err := env.CheckBlackout(ctx, job.Call.Fun, neverWait[job.Call.Fun]); err != nil {
			return err
		}
		outcome = env.Run(ctx, job.Call)
		r.settle()
		return wire.CheckValue("the return", outcome.Result, wire.MaxReturn)
	})
	if err != nil {
		return fn.Conclude(nil, err)
	}
	return outcome
}

func (r *runner) forget(job task) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.running, job.key())
}

func (r *runner) conclude(job task, ret *wire.Return) {
	store := r.answer
	if job.Own != nil {
		store = r.concludeOwn
	}
	if err := store(job, ret); err != nil {
		r.host.Log.Error("a return cannot be stored", "jid", ret.JID, "cause", err)
	}
}

func (r *runner) answer(job task, ret *wire.Return) error {
	key := []byte(job.key())
	return r.outbox.Add(job.from, wire.Item{Return: ret}, func(tx *boltfile.Tx) error {
		done := tx.Table(doneTable)
		return errors.Join(tx.Table(runningTable).Delete(key), dropNotes(tx, key), done.Put(key, []byte{1}), r.prune(done, ret.JID))
	})
}

// prune forgets old ids, when the first job of a day ends.
func (r *runner) prune(done *boltfile.Table, jid string) error {
	const layout = "20060102"
	day := jid[:min(len(jid), len(layout))]
	if day <= r.prunedDay {
		return nil
	}
	r.prunedDay = day
	var days []string
	for key := range done.From(nil) {
		earlier := string(key[:min(len(key), len(layout))])
		if earlier >= day {
			break
		}
		if len(days) == 0 || earlier != days[len(days)-1] {
			days = append(days, earlier)
		}
	}
	if len(days) <= doneDays {
		return nil
	}
	oldest := days[len(days)-doneDays]
	return done.DeleteWhile(nil, func(key []byte) bool { return string(key) < oldest })
}

// tasks returns the running jobs in the order of their ids.
func (r *runner) tasks() []task {
	r.mu.Lock()
	defer r.mu.Unlock()
	tasks := make([]task, 0, len(r.running))
	for _, a := range r.running {
		tasks = append(tasks, a.job)
	}
	slices.SortFunc(tasks, func(a, b task) int { return cmp.Compare(a.key(), b.key()) })
	return tasks
}

func (r *runner) Running() (jobs []wire.Job) {
	for _, job := range r.tasks() {
		jobs = append(jobs, job.Job)
	}
	return jobs
}

// owed returns the ids of a master's jobs that are running, in no order.
func (r *runner) owed(master outbox.Master) (jids []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, a := range r.running {
		if a.job.from == master {
			jids = append(jids, a.job.JID)
		}
	}
	return jids
}

// senderOf returns the master of a running job, or outbox.Any.
func (r *runner) senderOf(jid string) outbox.Master {
	r.mu.Lock()
	defer r.mu.Unlock()
	first, from := "", outbox.Any
	for key, a := range r.running {
		if a.job.JID == jid && (first == "" || key < first) {
			first, from = key, a.job.from
		}
	}
	return from
}

func (r *runner) Kill(jid string) bool {
	return r.cancel(jobKey(r.senderOf(jid), jid), runtime.ErrKilled)
}

func (r *runner) cancel(key string, cause error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.running[key]
	if a != nil {
		a.cancel(cause)
	}
	return a != nil
}

// stop accepts no further job, and cancels those that have not ended within the limit. One that does not heed that is
// left behind, and the next process deals with it as after a crash.
func (r *runner) stop(limit, grace time.Duration) {
	r.mu.Lock()
	r.beginStop()
	r.mu.Unlock()
	ended := make(chan struct{})
	go func() {
		r.all.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		return
	case <-time.After(limit):
	}
	for _, job := range r.tasks() {
		r.cancel(job.key(), errStopped)
	}
	select {
	case <-ended:
	case <-time.After(grace):
		for _, job := range r.Running() {
			r.host.Log.Warn("a job does not end, and the minion stops without it", "jid", job.JID, "function", job.Call.Fun)
		}
	}
}
