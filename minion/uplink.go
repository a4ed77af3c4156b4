package minion

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
)

const (
	// pulseInterval is the time between heartbeats while jobs are running.
	pulseInterval = 2 * time.Second
	// idlePulses is how many of those intervals an idle minion lets pass before it asks whether it missed anything.
	idlePulses = 30
)

// uplink is the daemon's conversation with its master.
type uplink struct {
	host   *modules.Host
	jobs   *watcher
	client *bus.Client
	// connected and behind wake keepUp.
	connected, behind chan struct{}
	clock             atomic.Pointer[reading]
	lastProblem       string
	// announced is false from the loss of a connection until keepUp has seen the next.
	announced atomic.Bool
}

// reading is the leader's clock, read at some moment after this machine's showed asked.
type reading struct {
	leader int64
	asked  time.Time
}

// latest returns a moment on this machine's clock that is not after the given one on the leader's. A job that lay in a
// buffer while the minion was frozen is therefore seen to be late.
func (r *reading) latest(leader int64) time.Time {
	return r.asked.Add(time.Duration(leader-r.leader) * time.Microsecond)
}

// passed also reads the wall clock, because the monotonic one stands still while a machine is suspended.
func passed(deadline time.Time) bool {
	now := time.Now()
	return !now.Before(deadline) || !now.Round(0).Before(deadline.Round(0))
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (u *uplink) stateChanged(err error) {
	if err == nil {
		u.host.Log.Info("connected to the master")
		u.lastProblem = ""
		signal(u.connected)
		return
	}
	u.clock.Store(nil)
	u.announced.Store(false)
	u.jobs.outbox.Renew()
	if err.Error() != u.lastProblem {
		u.lastProblem = err.Error()
		if errors.Is(err, bus.ErrRefused) {
			u.host.Log.Warn("waiting for the master to accept this minion's key: salt-key -a " + u.host.Config.ID)
		} else {
			u.host.Log.Warn("no master; trying again", "cause", err)
		}
	}
}

// pushed takes jobs that the master sent unasked. If one cannot be started as it is, the minion asks.
func (u *uplink) pushed(backlog wire.Backlog) {
	clock := u.clock.Load()
	if clock == nil || !u.take(clock, backlog) {
		signal(u.behind)
	}
}

// take starts the jobs that are in time, and reports whether those were all.
func (u *uplink) take(clock *reading, backlog wire.Backlog) (all bool) {
	all = true
	for _, job := range backlog.Jobs {
		deadline := clock.latest(backlog.Now).Add(job.Remaining)
		if byArrival := time.Now().Add(job.Remaining); byArrival.Before(deadline) {
			deadline = byArrival
		}
		if passed(deadline) {
			if all = false; job.Remaining > 0 {
				continue // the clocks may only have drifted, and the leader's judges
			}
		}
		u.jobs.accept(job, deadline)
	}
	return all
}

// keepUp announces the minion at each connection, catches up on jobs and sends heartbeats.
func (u *uplink) keepUp(ctx context.Context) error {
	ticker := time.NewTicker(pulseInterval)
	defer ticker.Stop()
	joins, following := make(chan chan struct{}, 1), make(chan struct{})
	ctx, stop := context.WithCancel(ctx)
	defer func() {
		stop()
		<-following
	}()
	go func() {
		defer close(following)
		u.follow(ctx, joins)
	}()
	for idle := 0; ; {
		pulse := wire.Pulse{CatchUp: true}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-u.behind:
		case <-u.connected:
			u.announced.Store(true)
			if err := u.announce(ctx, joins); err != nil {
				return err
			}
		case <-ticker.C:
			idle = (idle + 1) % idlePulses
			if pulse.CatchUp = idle == 0; u.client.Address() == "" || !pulse.CatchUp && len(u.owed()) == 0 {
				continue
			}
		}
		if !u.announced.Load() {
			continue // a job that is pushed at once must not be answered ahead of the grains
		}
		if err := u.sync(ctx, pulse); err != nil && ctx.Err() == nil {
			u.host.Log.Warn("the master did not take a heartbeat", "cause", err)
		}
	}
}

// announce queues the grains, ahead of the return of any job that this connection brings. It then waits for the
// pillar, though not so long that running jobs would seem lost: a job that needs the pillar waits for it anyway.
func (u *uplink) announce(ctx context.Context, joins chan<- chan struct{}) error {
	if err := u.jobs.outbox.Add(wire.Item{Grains: u.host.Grains.Get()}, nil); err != nil {
		return err
	}
	joined := make(chan struct{})
	select {
	case joins <- joined:
	default: // one is waiting its turn
	}
	select {
	case <-joined:
	case <-ctx.Done():
	case <-time.After(pulseInterval):
	}
	return nil
}

// follow has the pillar compiled at each connection, sends the start event after the first, and keeps the mine up.
func (u *uplink) follow(ctx context.Context, joins <-chan chan struct{}) {
	mineDue := make(chan struct{}, 1)
	go u.host.KeepMine(ctx, mineDue)
	for started := false; ; started = true {
		var joined chan struct{}
		select {
		case joined = <-joins:
		case <-ctx.Done():
			return
		}
		if err := u.host.Env("", "").RefreshPillar(ctx); ctx.Err() != nil {
			return
		} else if err != nil {
			u.host.Log.Error("cannot refresh the pillar", "cause", err)
		}
		u.jobs.followPillar()
		if !started {
			for _, event := range startEvents(u.host.Config) {
				if err := u.jobs.outbox.Add(event, nil); err != nil {
					u.host.Log.Error("the start event cannot be stored", "cause", err)
				}
			}
			u.jobs.joined()
		}
		close(joined)
		signal(mineDue)
	}
}

// owed returns the ids of the master's jobs that are running.
func (u *uplink) owed() (jids []string) {
	for _, job := range u.jobs.Running() {
		if job.Own == nil {
			jids = append(jids, job.JID)
		}
	}
	return jids
}

func (u *uplink) sync(ctx context.Context, pulse wire.Pulse) error {
	pulse.Running = u.owed()
	for {
		asked := time.Now()
		backlog, err := bus.Call(ctx, u.client, wire.Sync, pulse)
		if err != nil {
			return err
		}
		clock := &reading{backlog.Now, asked}
		if time.Since(asked) > time.Second {
			signal(u.behind) // so slow a reading makes jobs look later than they are
		}
		u.clock.Store(clock)
		if u.take(clock, backlog); !backlog.More {
			return nil
		}
		pulse.After = backlog.Jobs[len(backlog.Jobs)-1].JID
	}
}

// send delivers a batch, however long that takes.
func (u *uplink) send(ctx context.Context, batch wire.Batch) error {
	for {
		receipt, err := bus.Call(ctx, u.client, wire.Send, batch)
		for _, why := range receipt.Refused {
			u.host.Log.Error("the master refused something from this minion", "cause", why)
		}
		if err == nil || ctx.Err() != nil {
			return err
		}
		u.host.Log.Warn("the master cannot take events or returns now; they are kept", "cause", err)
		if err := modules.Sleep(ctx, pulseInterval); err != nil {
			return err
		}
	}
}
