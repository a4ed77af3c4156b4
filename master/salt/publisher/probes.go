package publisher

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/crypt"
)

const (
	// A probe's id has the 20 digits of any job's, but begins with a year that no job has. So its return is known for what it is
	// by any leader. One with proofPrefix proves a connection, and one with askPrefix only asks which jobs run.
	proofPrefix = "0000"
	askPrefix   = "0001"
	jidDigits   = 20
	// The pause after a probe doubles from firstPause to lastPause.
	firstPause = 3 * time.Second
	lastPause  = 30 * time.Second
)

// probe is a job that was sent to prove a connection.
type probe struct {
	sub    *subscriber
	minion wire.Minion
	key    *crypt.Key
	signed bool
}

// attempts is what has been tried to prove a connection.
type attempts struct {
	began  time.Time
	probes int
	// toldToSignIn is set once a minion that has no key here was sent something that it cannot read.
	toldToSignIn bool
}

// probeJob returns a job that changes nothing, and whose return lists the jobs that the minion runs.
func probeJob(prefix string) wire.Job {
	return wire.Job{JID: fmt.Sprintf("%s%016d", prefix, rand.Int64N(1e16)), Call: wire.Call{Fun: "saltutil.running"}}
}

func (p *Publisher) scheduleProbe(sub *subscriber, pause time.Duration, tried attempts) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sub.waiting != nil {
		sub.timer = time.AfterFunc(pause, func() { p.sendProbe(sub, tried) })
	}
}

// sendProbe makes one attempt to prove a connection, and schedules the next.
func (p *Publisher) sendProbe(sub *subscriber, tried attempts) {
	minion := wire.Minion{ID: sub.conn.Identity}
	var secret []byte
	var known bool
	err := p.store.View(func(state *store.State) {
		if identity := state.SaltIdentity(); identity != nil {
			secret, minion.Key, known = identity.Secret, state.Accepted(minion.ID), state.Keys.Get(minion.ID) != nil
		}
	})
	if err != nil || time.Since(tried.began) > proofTime {
		p.close(sub)
		return
	}
	pause := firstPause
	switch {
	case wire.IsSaltKey(minion.Key):
		// A signature costs far more than the rest of a job, and few minions demand one. Those ignore the first probe.
		signed := p.options.Sign || tried.probes > 0
		p.enqueueProbe(probe{sub, minion, crypt.Derive(secret, minion.ID, minion.Key).AES, signed})
		pause = min(firstPause<<tried.probes, lastPause)
		tried.probes++
	case secret != nil && !known && !tried.toldToSignIn && time.Since(tried.began) >= firstPause:
		// Nothing else makes a minion whose key was deleted offer it again.
		p.enqueueProbe(probe{sub, minion, crypt.NewKey(), true})
		tried.toldToSignIn = true
	}
	p.scheduleProbe(sub, pause, tried)
}

func (p *Publisher) enqueueProbe(pr probe) {
	job := probeJob(proofPrefix)
	p.mu.Lock()
	defer p.mu.Unlock()
	if pr.sub.waiting == nil {
		return
	}
	p.probes[job.JID] = pr
	pr.sub.probes = append(pr.sub.probes, job.JID)
	p.send(pr.sub, message{job: job, key: pr.key, signed: pr.signed, unproved: true})
}

// stopProbing takes a connection from among the unproved. The caller holds the lock.
func (p *Publisher) stopProbing(sub *subscriber) {
	if sub.waiting != nil {
		p.limiter.Remove(sub.waiting)
		delete(p.unproved, sub)
		sub.waiting = nil
	}
	if sub.timer != nil {
		sub.timer.Stop()
	}
}

// Answered takes the load of a minion's _return on the leader, and reports whether that is a probe's. Such a return is neither
// to be stored nor announced.
func (p *Publisher) Answered(caller wire.Caller, jid string, load *value.Dict) bool {
	proves := strings.HasPrefix(jid, proofPrefix)
	if len(jid) != jidDigits || !proves && !strings.HasPrefix(jid, askPrefix) {
		return false
	}
	minion := minionOf(caller)
	if running := runningJobs(load); running != nil {
		p.jobs.Running(minion, running)
	}
	if proves && !p.prove(minion, jid) {
		p.relayProof(minion, jid)
	}
	return true
}

// runningJobs returns the job ids in a probe's return.
func runningJobs(load *value.Dict) (jids []string) {
	entries, _ := value.Items(load.Get("return")) // an error, such as that of a blackout, lists none
	for _, entry := range entries {
		if job, ok := entry.(*value.Dict); ok {
			jids = append(jids, job.Str("jid"))
		}
	}
	return jids
}

// prove gives a minion the connection on which a probe was sent. It reports whether this member had sent that minion the probe.
func (p *Publisher) prove(minion wire.Minion, jid string) bool {
	now := p.store.Now()
	p.mu.Lock()
	pr, sent := p.probes[jid]
	sent = sent && pr.minion == minion
	appeared := sent && pr.sub.key == nil
	if appeared {
		p.adopt(pr, now)
	} else if sent {
		pr.sub.signed = pr.sub.signed && pr.signed
	}
	p.mu.Unlock()
	if appeared {
		p.jobs.Appeared(minion)
	}
	return sent
}

// adopt makes a probe's connection the one that gets its minion's jobs. The caller holds the lock.
func (p *Publisher) adopt(pr probe, now int64) {
	if earlier := p.proved[pr.minion]; len(earlier) >= maxProved {
		p.drop(earlier[0])
	}
	p.stopProbing(pr.sub)
	pr.sub.minion, pr.sub.key, pr.sub.since, pr.sub.signed = pr.minion, pr.key, now, pr.signed
	p.proved[pr.minion] = append(p.proved[pr.minion], pr.sub)
	p.history.note(pr.minion)
}
