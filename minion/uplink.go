package minion

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/outbox"
	"github.com/natronhq/natron/minion/runtime"
)

const (
	// pulseInterval is the time between heartbeats while jobs are running.
	pulseInterval = 2 * time.Second
	// idleInterval is the time after which a minion asks whether it missed anything.
	idleInterval = time.Minute
)

// uplink is the daemon's conversation with one master or cluster.
type uplink struct {
	*masters
	identity bus.Identity
	number   outbox.Master
	client   *bus.Client
	// host runs this master's jobs. leading runs the minion's own while this master leads: it has the same pillar, and
	// asks whichever master is there.
	host, leading *runtime.Host
	// behind has the minion ask what it missed.
	behind chan struct{}

	state sync.Mutex
	// current is nil while the master can send no jobs.
	current *connection
	// refusing is set while the master does not take a batch.
	refusing bool
}

// connection is the time for which one link to a master lasts.
type connection struct {
	ctx    context.Context
	cancel context.CancelFunc
	// clock has a new holder for each leader, so that a late answer of the last one is not taken for the next one's.
	clock atomic.Pointer[atomic.Pointer[reading]]
}

// reading is the leader's clock, read at some moment after this machine's showed asked.
type reading struct {
	leader int64
	asked  time.Time
	// wall is what the wall clock showed at asked.
	wall time.Time
}

// latest returns a moment on this machine's clock that is not after the given one on the leader's. A job that lay in a
// buffer while the minion was frozen is therefore seen to be late.
func (r *reading) latest(leader int64) time.Time {
	return r.asked.Add(time.Duration(leader-r.leader) * time.Microsecond)
}

// stale reports whether the wall clock has jumped ahead since the reading. That is the only sign of some pauses of a
// virtual machine, so the minion asks again before it starts a job.
func (r *reading) stale() bool {
	return clock.Now().Sub(r.wall)-clock.Monotonic().Sub(r.asked) >= clock.Tolerance
}

// passed reports whether a deadline that was derived from clock.Monotonic has come.
func passed(deadline time.Time) bool { return !clock.Monotonic().Before(deadline) }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (u *uplink) begin() {
	u.group.Go(func() error { return u.jobs.outbox.Deliver(u.ctx, u.number, u.deliver) })
	u.group.Go(u.beat)
}

func (u *uplink) connection() *connection {
	u.state.Lock()
	defer u.state.Unlock()
	return u.current
}

// change changes the state, and tells the outbox what follows from it.
func (u *uplink) change(f func()) {
	u.state.Lock()
	defer u.state.Unlock()
	f()
	u.jobs.outbox.SetReady(u.number, u.current != nil && !u.refusing)
}

func (u *uplink) connect() {
	c := &connection{}
	c.ctx, c.cancel = context.WithCancel(u.ctx)
	c.clock.Store(new(atomic.Pointer[reading]))
	u.change(func() { u.current = c })
	u.group.Go(func() error { return u.keepUp(c) })
}

func (u *uplink) disconnect() {
	u.jobs.outbox.Renew()
	u.change(func() {
		u.current.cancel()
		u.current = nil
	})
}

// pushed takes jobs that the master sent unasked. If one cannot be started as it is, the minion asks. So it does when
// told that there is more, which means that the cluster has a new leader with a clock of its own.
func (u *uplink) pushed(backlog wire.Backlog) {
	var bound *reading
	if c := u.connection(); c != nil && backlog.More {
		c.clock.Store(new(atomic.Pointer[reading]))
	} else if c != nil {
		bound = c.clock.Load().Load()
	}
	if bound == nil || bound.stale() || !u.take(bound, backlog) {
		signal(u.behind)
	}
}

// take starts the jobs that are in time, and reports whether those were all.
func (u *uplink) take(bound *reading, backlog wire.Backlog) (all bool) {
	all = true
	arrived := clock.Monotonic()
	for _, job := range backlog.Jobs {
		deadline := bound.latest(backlog.Now).Add(job.Remaining)
		if byArrival := arrived.Add(job.Remaining); byArrival.Before(deadline) {
			deadline = byArrival
		}
		if !arrived.Before(deadline) {
			all = false
			if job.Remaining > 0 {
				continue // the clocks may only have drifted, and the leader's judges
			}
		}
		u.jobs.accept(u.number, job, deadline)
	}
	return all
}

// keepUp announces the minion, and then catches up on jobs for as long as the connection lasts.
func (u *uplink) keepUp(c *connection) error {
	// The grains go ahead of the return of any job that this connection brings.
	if err := u.jobs.outbox.Add(u.number, wire.Item{Grains: u.host.Grains.Get()}, nil); err != nil {
		return err
	}
	joined := make(chan struct{})
	u.group.Go(func() error {
		u.join(c, joined)
		return nil
	})
	select {
	case <-joined:
	case <-c.ctx.Done():
	case <-time.After(pulseInterval): // a job that needs the pillar waits for it anyway
	}
	for c.ctx.Err() == nil {
		wait := idleInterval
		if err := u.catchUp(c); err != nil && c.ctx.Err() == nil {
			u.host.Log.Warn("the master did not take a heartbeat", "cause", err)
			wait = pulseInterval
		}
		select {
		case <-c.ctx.Done():
		case <-u.behind:
		case <-time.After(wait):
		}
	}
	return nil
}

// join has the pillar compiled, sends the start event if no master has been joined before, and keeps the mine up.
func (u *uplink) join(c *connection, joined chan<- struct{}) {
	u.refreshPillar(c)
	if c.ctx.Err() != nil {
		return
	}
	u.started.Do(func() {
		for _, event := range startEvents(u.host.Config) {
			if err := u.jobs.outbox.Share(u.number, event, nil); err != nil {
				u.host.Log.Error("the start event cannot be stored", "cause", err)
			}
		}
		u.jobs.joined()
	})
	close(joined)
	due := make(chan struct{}, 1)
	signal(due)
	go modules.KeepMine(c.ctx, u.host, due)
}

func (u *uplink) refreshPillar(c *connection) {
	if err := u.host.Env("", "").RefreshPillar(c.ctx); c.ctx.Err() != nil {
		return
	} else if err != nil {
		u.host.Log.Error("cannot refresh the pillar", "cause", err)
	}
	u.jobs.followPillar()
}

// catchUp asks for the jobs that have no answer, and takes a bound on the leader's clock.
func (u *uplink) catchUp(c *connection) error {
	pulse := wire.Pulse{CatchUp: true, Running: u.jobs.owed(u.number)}
	for {
		asked, wall, holder := clock.Monotonic(), clock.Now(), c.clock.Load()
		backlog, err := bus.Call(c.ctx, u.client, wire.Sync, pulse)
		if err != nil {
			return err
		}
		bound := &reading{backlog.Now, asked, wall}
		if bound.stale() {
			continue
		}
		if clock.Monotonic().Sub(asked) > time.Second {
			signal(u.behind) // so slow a reading makes jobs look later than they are
		}
		holder.Store(bound)
		u.take(bound, backlog)
		if !backlog.More || len(backlog.Jobs) == 0 {
			return nil
		}
		pulse = wire.Pulse{CatchUp: true, After: backlog.Jobs[len(backlog.Jobs)-1].JID}
	}
}

// beat tells the master which of its jobs are running, even after the minion has failed over to another.
func (u *uplink) beat() error {
	for {
		if err := clock.Sleep(u.ctx, pulseInterval); err != nil {
			return err
		}
		if running := u.jobs.owed(u.number); running != nil {
			ctx, cancel := context.WithTimeout(u.ctx, pulseInterval)
			_, _ = bus.Call(ctx, u.client, wire.Sync, wire.Pulse{Running: running}) // the next follows, and catchUp reports refusals
			cancel()
		}
	}
}

// deliver sends a batch, however long that takes.
func (u *uplink) deliver(batch wire.Batch) error {
	for refused := false; ; refused = true {
		receipt, err := bus.Call(u.ctx, u.client, wire.Send, batch)
		for _, why := range receipt.Refused {
			u.host.Log.Error("the master refused something from this minion", "cause", why)
		}
		if refused || err != nil {
			u.change(func() { u.refusing = err != nil })
		}
		switch {
		case err == nil || u.ctx.Err() != nil:
			return err
		case !refused || !errors.Is(err, bus.ErrGone):
			u.host.Log.Warn("the master cannot take events or returns now; they are kept", "cause", err)
		}
		if err := clock.Sleep(u.ctx, pulseInterval); err != nil {
			return err
		}
	}
}
