package minion

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/outbox"
	"github.com/natronhq/natron/minion/runtime"
)

// reportTime is how long salt-call waits for the master to take its return.
const reportTime = 5 * time.Second

var lastOwn struct {
	sync.Mutex
	micros int64
}

// ownJID returns an id for a job that no master sent. It ends in the process id, so it is never one of a master's.
func ownJID() string {
	lastOwn.Lock()
	defer lastOwn.Unlock()
	lastOwn.micros = max(lastOwn.micros+1, clock.Now().UnixMicro())
	return fmt.Sprintf("%s_%d", wire.JID(time.UnixMicro(lastOwn.micros)), os.Getpid())
}

// runOwn records a job of the minion's own, and returns when it has ended.
func (r *runner) runOwn(job wire.Job) {
	r.mu.Lock()
	if r.stopping.Err() != nil {
		r.mu.Unlock()
		return
	}
	r.all.Add(1)
	r.mu.Unlock()
	defer r.all.Done()
	own := task{job, outbox.Any}
	admitted := r.admit(own)
	encoded, err := wire.Encoding.Marshal(&job)
	if err == nil {
		err = r.db.Commit(func(tx *boltfile.Tx) error { return admitted.record(tx, []byte(job.JID), encoded) })
	}
	if err != nil {
		admitted.slot.Release()
		r.host.Log.Error("a job cannot be recorded, and so is not started", "function", job.Call.Fun, "cause", err)
		return
	}
	<-r.start(own, admitted, nil)
}

// concludeOwn forgets a job of the minion's own, and reports it. A failure that no master hears of is logged.
func (r *runner) concludeOwn(job task, ret *wire.Return) error {
	key := []byte(job.JID)
	forget := func(tx *boltfile.Tx) error {
		return errors.Join(tx.Table(runningTable).Delete(key), dropNotes(tx, key))
	}
	if !job.Own.Unreported && r.host.Send != nil {
		return r.outbox.Share(outbox.Any, reportOf(job.Job, ret), forget)
	}
	if ret.Code != 0 {
		r.host.Log.Error("a job failed", "function", job.Call.Fun, "by", job.User, "return", fmt.Sprintf("%.2000s", value.Show(ret.Value.V)))
	}
	r.db.Later(forget)
	return nil
}

func reportOf(job wire.Job, ret *wire.Return) wire.Item {
	return wire.Item{Return: ret, Report: &wire.Report{Call: job.Call, Schedule: job.Options.Str("schedule"), Metadata: job.Options.Dict("metadata")}}
}

// ReportCall has the master, if there is one, record what salt-call has run. Parent is the job that ran the command.
// The return is handed to the running minion, which keeps it while no master answers.
func ReportCall(ctx context.Context, host *runtime.Host, parent string, call wire.Call, outcome fn.Outcome) {
	if host.Send == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, reportTime)
	defer cancel()
	item := reportOf(wire.Job{Call: call}, wire.ReturnOf(parent, outcome))
	err := wire.CheckValue("the return", outcome.Result, wire.MaxReturn)
	if err == nil {
		_, err = askDaemon(ctx, host.Config, request{Job: wire.Job{JID: parent}, Item: &item})
	}
	if errors.Is(err, runtime.ErrNoDaemon) {
		err = host.Send(ctx, item)
	}
	if err != nil {
		host.Log.Info("the master has no record of this call", "cause", err)
	}
}
